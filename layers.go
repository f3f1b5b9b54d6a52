package guardexec

import (
	"sync"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/layers"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/parse"
)

// policyCache keeps the policies that have been read.
type policyCache struct{ warm.Cache }

func (c *policyCache) load(v view) (*warm.Rules, error) {
	inForce, err := layers.InForce(v.config, v.project)
	if err != nil {
		return nil, err
	}
	if v.config.Locked {
		return c.LoadAlone(inForce)
	}
	return c.Load(v.config.Dirs, inForce)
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
