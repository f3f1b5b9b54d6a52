package guardexec

import (
	"context"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
)

const defaultWait = 90 * time.Second

// approve settles a plan whose verdict is ask. If it is approved, the plan has
// been judged again, and is what must run.
func (g *Guard) approve(ctx context.Context, p *plan, options AuthorizeOptions) (Result, error) {
	wait := defaultWait
	if p.request.WaitMs != nil {
		wait = time.Duration(*p.request.WaitMs) * time.Millisecond
	}
	outcome, err := approval.Desk{Config: p.config}.Obtain(ctx, p.approvalCase(), approval.Options{
		Wait: wait, UnwatchedWait: options.UnwatchedWait, CallerAsks: options.CallerAsks,
		OnPending: func(pending approval.Outcome) {
			options.emit(Event{Type: EventPending, ID: p.id, Approval: approvalOf(pending), Message: pending.Prompt(p.config, p.decision)})
		},
		Rejudge: func(ctx context.Context) (approval.Case, error) {
			p.views = nil
			err := g.check(ctx, p)
			return p.approvalCase(), err
		},
	})
	if err != nil {
		return Result{}, err
	}
	for _, used := range outcome.Grants {
		p.grants = append(p.grants, used.ID())
	}
	outcome.Midway = p.caught != nil
	result := p.result(statusOf(outcome))
	result.Approval, result.Reason = approvalOf(outcome), outcome.Reason(p.config, p.decision)
	return result, nil
}

func (p *plan) approvalCase() approval.Case {
	return approval.Case{
		Subject: binding.Subject{Input: p.input, Argv: p.request.Argv, Stdin: p.request.Stdin},
		Config:  p.config, Decision: p.decision, Description: p.request.Description, StdinIsPipe: p.stdinIsPipe,
		Origin: p.judgedRecord(audit.ApprovalRequested),
	}
}

func statusOf(outcome approval.Outcome) Status {
	switch kind, state := outcome.Kind, outcome.Entry.Status.State; {
	case kind == approval.Approved, kind == approval.Granted:
		return StatusAuthorized
	case kind == approval.Overruled, state == broker.Denied, state == broker.Cancelled:
		return StatusDenied
	case state == broker.Expired:
		return StatusExpired
	}
	return StatusPending
}

func approvalOf(outcome approval.Outcome) *Approval {
	if outcome.Kind == approval.Granted {
		granted := &Approval{ID: outcome.Grants[0].ID(), State: "granted", ExpiresAt: outcome.Grants[0].Expires()}
		for _, used := range outcome.Grants {
			granted.By = withoutRepeats(append(granted.By, used.By.String()))
		}
		return granted
	}
	if outcome.Entry.Request == nil {
		return nil
	}
	status := outcome.Entry.Status
	summary := &Approval{ID: status.ID, State: string(status.State), By: status.By, Reason: status.Reason, ExpiresAt: outcome.Entry.Request.Expires}
	switch outcome.Kind {
	case approval.Spent:
		summary.State = "spent"
	case approval.Stale, approval.Overruled:
		summary.State, summary.Reason = "stale", outcome.Why
	}
	return summary
}

// waived lists the built-in rules that a person has suspended in the view's workspace.
func (v view) waived() []string { return grant.Store{Config: v.config}.Waived(v.workspace.Root) }

// keyFiles lists the keys and logins that lie outside guardexec's own directories.
func (v view) keyFiles() []string { return identity.Files(v.config) }
