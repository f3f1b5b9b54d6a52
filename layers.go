package guardexec

import (
	"context"
	"sync"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/layers"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// policyCache keeps compiled policies by digest. The files are read for every
// request, so a stale policy is never used.
type policyCache struct {
	mutex    sync.Mutex
	compiled map[string]*policy.Policy
}

func (c *policyCache) load(ctx context.Context, v view) (*policy.Policy, error) {
	const maxKept = 8
	inForce, err := layers.InForce(v.config, v.project)
	if err != nil {
		return nil, err
	}
	source, err := policy.Read(inForce)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if rules := c.compiled[source.Digest()]; rules != nil {
		return rules, nil
	}
	rules, err := source.Compile(ctx)
	if err != nil {
		return nil, err
	}
	if c.compiled == nil || len(c.compiled) >= maxKept {
		c.compiled = map[string]*policy.Policy{}
	}
	c.compiled[source.Digest()] = rules
	return rules, nil
}

// specCache keeps the last set of specs, and with it those already decoded.
type specCache struct {
	mutex sync.Mutex
	last  *parse.Specs
}

func (c *specCache) load(settings *config.Config) (*parse.Specs, error) {
	specs, err := parse.LoadSpecs(layers.SpecDirs(settings)...)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.last == nil || c.last.Digest() != specs.Digest() {
		c.last = specs
	}
	return c.last, nil
}
