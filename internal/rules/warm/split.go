package warm

import (
	"context"

	"github.com/guardexec/guardexec/policy"
)

// Builtin returns the built-in rules alone. That is r itself if it has no others.
func (r *Rules) Builtin() (*Rules, error) {
	alone, err := new(Cache).Load(r.dirs, nil)
	if err == nil && alone.Digest() == r.Digest() {
		return r, nil
	}
	return alone, err
}

// EvaluateLayers is Evaluate for an input that the built-in rules are known to allow without a word.
func (r *Rules) EvaluateLayers(ctx context.Context, input policy.Input) (policy.Decision, error) {
	compiled, err := r.compile(ctx)
	if err != nil {
		return policy.Decision{Verdict: policy.Deny}, err
	}
	return compiled.Reevaluate(ctx, input, true)
}
