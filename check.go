package guardexec

import (
	"context"
	"fmt"

	"github.com/guardexec/guardexec/policy"
)

// CheckOptions adjust [Guard.Check].
type CheckOptions struct {
	// Enforced answers as Run would on this machine, counting on the exec gate
	// and the sandbox. Without it, the answer is for a caller that runs the
	// command itself.
	Enforced bool
}

// Explanation is a decision with all that it was based on.
type Explanation struct {
	Decision Decision
	// Input is what the policy saw.
	Input policy.Input
	// Notes are warnings about the configuration and the environment.
	Notes []string
}

// Check returns the policy's verdict. It runs nothing, asks nobody and records
// nothing, and it does not count grants or approvals. Like every method, it may
// first fetch and store the policy bundle that the configuration names.
func (g *Guard) Check(ctx context.Context, request Request, options CheckOptions) (Decision, error) {
	explanation, err := g.Explain(ctx, request, options)
	return explanation.Decision, err
}

// Explain is Check for callers that also show how the command was understood.
func (g *Guard) Explain(ctx context.Context, request Request, options CheckOptions) (Explanation, error) {
	p := g.newPlan(request, options.Enforced)
	if err := g.check(ctx, p); err != nil {
		return Explanation{Decision: Decision{Verdict: policy.Deny, Findings: []policy.Finding{}}}, err
	}
	return Explanation{Decision: p.decision, Input: p.input, Notes: p.warnings}, nil
}

// check completes the plan and judges it.
func (g *Guard) check(ctx context.Context, p *plan) (err error) {
	defer failClosed(&err)
	defer p.nameInherited()
	if p.caught != nil {
		return p.caught.judge(ctx, p)
	}
	if err := g.prepare(p); err != nil {
		return err
	}
	if p.prepared != nil {
		p.prepared()
	}
	if err := p.checkSite(ctx); err != nil {
		return err
	}
	return g.judge(ctx, p)
}

// failClosed, deferred, turns a panic into an error, which allows nothing.
func failClosed(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}
