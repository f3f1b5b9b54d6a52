package guardexec

import (
	"context"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/binding"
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
// nothing, and no grant or approval changes the verdict. Like every method, it may
// first fetch and store the policy bundle that the configuration names.
func (g *Guard) Check(ctx context.Context, request Request, options CheckOptions) (Decision, error) {
	explanation, err := g.Explain(ctx, request, options)
	return explanation.Decision, err
}

// Explain is Check for callers that also show how the command was understood.
func (g *Guard) Explain(ctx context.Context, request Request, options CheckOptions) (Explanation, error) {
	call := g.engine.Command(api.Request(request))
	call.Enforced = options.Enforced
	judged, err := g.engine.Check(ctx, call)
	if err != nil {
		return Explanation{Decision: Decision{Verdict: policy.Deny, Findings: []policy.Finding{}}}, err
	}
	if judged.Decision.Verdict == policy.Ask {
		subject := binding.Subject{Input: judged.Input, Argv: request.Argv, Stdin: request.Stdin}
		judged.Decision.Granted = approval.GrantsFor(ctx, approval.Case{Subject: subject, Config: judged.Config, Decision: judged.Decision})
	}
	return Explanation{Decision: judged.Decision, Input: judged.Input, Notes: judged.Warnings}, nil
}
