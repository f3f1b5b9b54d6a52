package guardexec

import (
	"context"
	"errors"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/policy"
)

// AuthorizeOptions adjust [Guard.Authorize].
type AuthorizeOptions struct {
	// OnEvent, if set, is told of each step. Calls never overlap, and none is
	// made after the method has returned.
	OnEvent func(Event)
	// UnwatchedWait, if set, ends the wait for an approval after this long unless
	// an approver is watching the queue.
	UnwatchedWait time.Duration
	// CallerAsks is for a caller with a prompt of its own. A command that would
	// need a new approval then gives [StatusPending] with no Approval, and nobody
	// is asked, unless a finding names its approvers or needs a quorum.
	CallerAsks bool
}

// Authorize decides whether the caller may run a command itself: by policy,
// then by a grant or a person's approval, which it spends. The request is in
// the audit log before it returns.
//
// Only [StatusAuthorized] permits the run. The error is not nil exactly when
// the status is [StatusError].
func (g *Guard) Authorize(ctx context.Context, request Request, options AuthorizeOptions) (Result, error) {
	return g.authorize(ctx, g.newPlan(request, false), options)
}

func (g *Guard) authorize(ctx context.Context, p *plan, options AuthorizeOptions) (Result, error) {
	result, err := g.decide(ctx, p, options)
	if err != nil {
		result, err = p.failure(err)
	}
	if recordErr := g.recordFate(ctx, p, result); recordErr != nil {
		if result.Status == StatusAuthorized || err != nil {
			return p.failure(errors.Join(err, recordErr))
		}
		result.Warnings = append(result.Warnings, recordErr.Error())
	}
	if err == nil && g.keepWarm {
		warm.NoteUse(ctx, p.config)
	}
	return result, err
}

func (g *Guard) decide(ctx context.Context, p *plan, options AuthorizeOptions) (result Result, err error) {
	defer failClosed(&err)
	if err := g.check(ctx, p); err != nil {
		return Result{}, err
	}
	auditlog.NotePolicy(ctx, p.config, p.workspace.Root, p.decision.Policy)
	if p.decision.Verdict != policy.Deny {
		if err := g.checkSecretsExist(p); err != nil {
			return Result{}, err
		}
	}
	options.emit(Event{Type: EventDecision, ID: p.id, Decision: &p.decision})
	if p.decision.Verdict != policy.Deny {
		if err := p.checkScreen(options.emit); err != nil {
			return Result{}, err
		}
	}
	switch p.decision.Verdict {
	case policy.Allow:
		return p.result(StatusAuthorized), nil
	case policy.Ask:
		if err := p.checkNodeIsThere(ctx); err != nil {
			return Result{}, err
		}
		return g.approve(ctx, p, options)
	}
	result = p.result(StatusDenied)
	result.Reason = explain.Refusal(p.decision)
	return result, nil
}

func (o AuthorizeOptions) emit(event Event) {
	if o.OnEvent != nil {
		o.OnEvent(event)
	}
}
