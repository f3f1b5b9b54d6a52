// Package warm spares a short-lived process from compiling the policy, by having
// the running service evaluate its facts.
//
// The service answers only a caller that is of the very same build, and only
// if it reads the policy that the caller has read. In every other case, and after
// any error, the caller compiles and evaluates for itself.
package warm

import (
	"context"
	"sync"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/rules/warm/link"
	"github.com/guardexec/guardexec/policy"
)

const (
	maxKept = 8
	// maxDelegated is about where compiling becomes cheaper than asking again.
	maxDelegated = 16
)

// Cache keeps policies by digest. Their files are looked at for every request,
// so a stale policy is never used. The zero value is empty.
type Cache struct {
	mutex sync.Mutex
	kept  map[string]*Rules
}

// Rules is one policy, compiled when that is first needed.
type Rules struct {
	dirs   config.Dirs
	layers []rules.Layer
	source *rules.Source

	mutex     sync.Mutex
	compiled  *rules.Policy
	delegated int
}

// Load reads the layers. The service of dirs may be asked to evaluate them.
func (c *Cache) Load(dirs config.Dirs, layers []rules.Layer) (*Rules, error) {
	source, err := rules.Read(layers)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if rules := c.kept[source.Key]; rules != nil && (rules.dirs == dirs || rules.dirs == config.Dirs{}) {
		return rules, nil
	}
	if c.kept == nil || len(c.kept) >= maxKept {
		c.kept = map[string]*Rules{}
	}
	rules := &Rules{dirs: dirs, layers: layers, source: source}
	c.kept[source.Key] = rules
	return rules, nil
}

// LoadAlone is Load for a policy that the user must have no say in, and so neither the user's service.
func (c *Cache) LoadAlone(layers []rules.Layer) (*Rules, error) {
	return c.Load(config.Dirs{}, layers)
}

// Digest is the policy's.
func (r *Rules) Digest() string { return r.source.Digest() }

// Remembers is [rules.Source.Remembers].
func (r *Rules) Remembers() bool { return r.source.Remembers() }

// Evaluate is [rules.Policy.Evaluate], here or in the service.
func (r *Rules) Evaluate(ctx context.Context, input policy.Input) (policy.Decision, error) {
	listening := ruleset.PrinterOf(ctx) != nil && r.source.Prints()
	if !listening && r.worthAsking() {
		if decision, err := r.ask(ctx, input); err == nil {
			return decision, nil
		}
	}
	return r.evaluateHere(ctx, input)
}

func (r *Rules) ask(ctx context.Context, input policy.Input) (policy.Decision, error) {
	conn, err := link.Dial(r.dirs)
	if err != nil {
		return policy.Decision{}, err
	}
	defer conn.Close()
	return conn.Ask(ctx, link.Question{Key: r.source.Key, Layers: r.layers, Input: input})
}

func (r *Rules) worthAsking() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.delegated++
	return r.dirs != config.Dirs{} && r.compiled == nil && r.delegated <= maxDelegated
}

func (r *Rules) evaluateHere(ctx context.Context, input policy.Input) (policy.Decision, error) {
	compiled, err := r.compile(ctx)
	if err != nil {
		return policy.Decision{Verdict: policy.Deny}, err
	}
	return compiled.Evaluate(ctx, input)
}

func (r *Rules) compile(ctx context.Context) (_ *rules.Policy, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.compiled == nil {
		r.compiled, err = r.source.Compile(ctx)
	}
	return r.compiled, err
}
