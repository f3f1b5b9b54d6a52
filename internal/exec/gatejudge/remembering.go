package gatejudge

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/rules/gist"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/policy"
)

// fewExecs are judged in full before a run pays for what makes the others cheap.
const fewExecs = 8

// remembering is a policy that need not be asked twice about what it has allowed.
// The built-in rules are not asked twice about execs with the same gist.
type remembering struct {
	pipeline.Policy
	// evaluated counts the run's evaluations.
	evaluated *atomic.Int64
	allowed   Memo[policy.Decision]
	// whole is Policy, if that can be taken apart.
	whole   *warm.Rules
	builtin func() (*warm.Rules, error)
	gists   Memo[policy.Decision]
}

func remember(rules pipeline.Policy, evaluated *atomic.Int64) *remembering {
	r := &remembering{Policy: rules, evaluated: evaluated}
	if r.whole, _ = rules.(*warm.Rules); r.whole != nil {
		r.builtin = sync.OnceValues(r.whole.Builtin)
	}
	return r
}

func (r *remembering) Evaluate(ctx context.Context, input policy.Input) (policy.Decision, error) {
	if len(input.Facts.Commands)+len(input.Facts.Unknowns) == 0 { // the running request covers all of it
		return policy.Decision{Verdict: policy.Allow, Policy: r.Digest(), Findings: []policy.Finding{}}, nil
	}
	evaluate, large := r.Policy.Evaluate, gist.IsLarge(input)
	count := r.evaluated.Add(1)
	if count == fewExecs/2 {
		go gist.Load()
	}
	if count > fewExecs || large {
		if builtin, passes := r.passesBuiltin(ctx, input); passes && builtin.Policy == r.Digest() {
			return builtin, nil
		} else if passes {
			evaluate = func(ctx context.Context, input policy.Input) (policy.Decision, error) {
				decision, err := r.whole.EvaluateLayers(ctx, input)
				decision.Allowed = slices.Concat(decision.Allowed, builtin.Allowed)
				return decision, err
			}
		}
	}
	if large { // it will hardly come again
		return evaluate(ctx, input)
	}
	key, err := InputKey(input)
	if decision, known := r.allowed.Get(key); known || err != nil {
		return decision, err
	}
	decision, err := evaluate(ctx, input)
	if err == nil && decision.Verdict == policy.Allow {
		r.allowed.Put(key, decision)
	}
	return decision, err
}

// passesBuiltin reports whether the built-in rules allow an exec's gist without a word.
// In every other case, an error among them, the exec is judged in full.
func (r *remembering) passesBuiltin(ctx context.Context, input policy.Input) (policy.Decision, bool) {
	input, ok := gist.Of(input)
	if !ok || r.whole == nil {
		return policy.Decision{}, false
	}
	key, err := InputKey(input)
	if err != nil {
		return policy.Decision{}, false
	}
	decision, known := r.gists.Get(key)
	if !known {
		builtin, err := r.builtin()
		if err == nil {
			decision, err = builtin.Evaluate(ctx, input)
		}
		if err != nil {
			return policy.Decision{}, false
		}
		r.gists.Put(key, decision)
	}
	return decision, decision.Verdict == policy.Allow && len(decision.Warnings)+len(decision.Waived) == 0
}
