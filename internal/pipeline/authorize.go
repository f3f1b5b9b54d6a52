package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/policy"
)

// Authorize gets a grant or a person's approval where the decision needs one,
// and records the call's fate, unless that can go with the intent to run. The permit is zero unless the status is authorized.
func (p *Pipeline) Authorize(ctx context.Context, judged Judged, options api.AuthorizeOptions) (Permit, api.Result) {
	answer, err := p.answer(ctx, judged, options)
	if err != nil {
		return Permit{}, p.Fail(ctx, judged, err)
	}
	authorized := answer.result.Status == api.StatusAuthorized
	routine := answer.Decision.Verdict == policy.Allow && judged.Decision.Verdict == policy.Allow && len(answer.Decision.Marks) == 0
	switch {
	case routine && judged.Quiet:
	case routine && judged.startsAtOnce():
		answer.held, err = answer.fate()
	default:
		err = p.recordFate(ctx, answer)
	}
	if err != nil && authorized {
		return Permit{}, answer.failure(err)
	} else if err != nil {
		answer.result.Warn(err.Error())
	}
	if !authorized {
		return Permit{}, answer.result
	}
	return newPermit(answer), answer.result
}

// answered is a call's fate. After an approval, it has been judged again.
type answered struct {
	Judged
	result api.Result
	// grants holds the ids of the grants that cover it.
	grants  []string
	takesUp string // see [approval.Outcome]
	// callerAsks is set when the caller's own prompt decides.
	callerAsks bool
	// held is the record of the fate, if that goes into the log with the intent, in one synced write.
	held []audit.Record
}

// startsAtOnce reports whether nothing but [Pipeline.Execute] or [Pipeline.Abandon] can follow the call's permit.
func (r Resolved) startsAtOnce() bool {
	return r.Enforced && r.Within == nil && !r.Place.Delegated && !r.Request.AsksForJob() && len(r.Request.SecretRefs) == 0
}

// answer turns the verdict into a status, and takes the steps that come before an action.
func (p *Pipeline) answer(ctx context.Context, judged Judged, options api.AuthorizeOptions) (answer answered, err error) {
	defer failClosed(&err)
	if err := p.announce(ctx, judged, options); err != nil {
		return answer, err
	}
	switch judged.Decision.Verdict {
	case policy.Allow:
		answer = answered{Judged: judged, result: judged.newResult(api.StatusAuthorized)}
	case policy.Ask:
		if answer, err = p.ask(ctx, judged, options); err != nil {
			return answer, err
		}
	default:
		answer = answered{Judged: judged, result: judged.newResult(api.StatusDenied)}
		answer.result.Reason = explain.Refusal(judged.Decision)
	}
	if answer.result.Status == api.StatusAuthorized || answer.callerAsks {
		for _, step := range p.Steps {
			if err := step.Before(ctx, answer.Judged); err != nil {
				return answer, err
			}
		}
		if stands := false; len(answer.Decision.Marks) > 0 {
			if answer.Judged, stands, err = p.Remember(ctx, answer.Judged); err == nil && !stands {
				return p.answer(ctx, answer.Judged, options)
			}
		}
	}
	return answer, err
}

// announce reports the decision, and spares a person from approving what could not run.
func (p *Pipeline) announce(ctx context.Context, j Judged, options api.AuthorizeOptions) error {
	if j.Within != nil {
		return nil // the running request has been through this
	}
	auditlog.NotePolicy(ctx, j.Config, j.Place.Workspace.Root, j.Decision.Policy)
	mayRun := j.Enforced && j.Decision.Verdict != policy.Deny
	if mayRun && !j.Place.Delegated {
		if err := secretconf.CheckExist(j.Config, p.Scope.Env, j.Request.SecretRefs); err != nil {
			return err
		}
	}
	options.Emit(api.Event{Type: api.EventDecision, ID: j.ID, Decision: &j.Decision})
	// On pipes a full-screen program gives up; on a pseudo-terminal it would wait for keys.
	if hint := j.Streams.FullScreenHint(j.Input.Facts); mayRun && hint != "" && j.Request.Pty {
		return errors.New(hint)
	} else if mayRun && hint != "" {
		options.Emit(api.Event{Type: api.EventWarning, ID: j.ID, Message: hint})
	}
	if mayRun && j.Decision.Verdict == policy.Ask {
		return j.Target.Reachable(ctx)
	}
	return nil
}

const defaultWait = 90 * time.Second

// ask puts the call to the broker, which has it judged again before it spends an approval.
func (p *Pipeline) ask(ctx context.Context, judged Judged, options api.AuthorizeOptions) (answered, error) {
	outcome, err := p.Broker.Obtain(ctx, judged.approvalCase(), approval.Options{
		Wait: cmp.Or(judged.Wait, judged.Request.Wait(defaultWait)), Env: p.Scope.Env, UnwatchedWait: options.UnwatchedWait, CallerAsks: options.CallerAsks,
		OnPending: func(pending approval.Outcome) {
			options.Emit(api.Event{Type: api.EventPending, ID: judged.ID, Approval: pending.Summary(), Message: pending.Prompt(judged.Config, judged.Decision)})
		},
		OnProgress: func(progress approval.Outcome) {
			options.Emit(api.Event{Type: api.EventProgress, ID: judged.ID, Approval: progress.Summary(), Message: progress.News()})
		},
		Rejudge: func(ctx context.Context) (_ approval.Case, err error) {
			judged.OnResolved = nil
			judged, err = p.Check(ctx, judged.Call)
			return judged.approvalCase(), err
		},
	})
	if err != nil {
		return answered{}, err
	}
	if outcome.Resolved() {
		options.Emit(api.Event{Type: api.EventResolved, ID: judged.ID, Approval: outcome.Summary(), Message: outcome.News()})
	}
	outcome.Midway = judged.Within != nil
	result := judged.newResult(outcome.Status())
	result.NoteApproval(outcome.Summary())
	result.Reason = outcome.Reason(judged.Config, judged.Decision)
	return answered{Judged: judged, result: result, grants: outcome.GrantIDs(), takesUp: outcome.TakesUp, callerAsks: outcome.Kind == approval.LeftToCaller}, nil
}

func (j Judged) approvalCase() approval.Case {
	return approval.Case{
		Subject: binding.Subject{Input: j.Input, Argv: j.Request.Argv, Stdin: j.Request.Stdin, Temp: j.Place.Temp},
		Config:  j.Config, Decision: j.Decision, Description: j.Request.Description, StdinIsPipe: j.Streams.StdinIsPipe,
		Origin: j.fullRecord(audit.ApprovalRequested), PartOf: j.PartOf,
	}
}
