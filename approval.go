package guardexec

import (
	"context"

	"github.com/guardexec/guardexec/internal/explain"
)

// approve settles a plan whose verdict is ask.
func (g *Guard) approve(_ context.Context, p *plan, _ AuthorizeOptions) (Result, error) {
	result := p.result(StatusPending)
	result.Reason = explain.Refusal(p.decision)
	return result, nil
}
