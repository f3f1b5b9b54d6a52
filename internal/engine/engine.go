// Package engine fits the pipeline with its parts: the OPA evaluator, the broker,
// the targets, the exec gate and jobs. A new target is added here; informers and steps go in package core.
//
// It also holds the main functions of the processes that need a whole pipeline.
package engine

import (
	"context"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/engine/core"
	"github.com/guardexec/guardexec/internal/exec/gatejudge"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/layers"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/internal/target/launcher"
	"github.com/guardexec/guardexec/internal/target/node"
	"github.com/guardexec/guardexec/secrets"
)

// Engine is a pipeline with all its parts.
type Engine struct {
	*pipeline.Pipeline
	// shortLived is set in a process that handles one request, outside any guarded command.
	shortLived bool
}

// New returns the engine of this process.
func New(options scope.Options) (*Engine, error) {
	s, err := scope.New(options)
	if err != nil {
		return nil, err
	}
	e := In(s)
	// A service started from inside a guarded command would inherit its confinement.
	if e.shortLived = options.ShortLived && !s.Guarded; e.shortLived {
		e.Steps = append(e.Steps, keepWarm{})
	}
	return e, nil
}

// In returns the engine of a scope.
func In(s *scope.Scope) *Engine {
	p := core.New(s, &evaluator{guarded: s.Guarded})
	e := &Engine{Pipeline: p}
	p.Broker, p.Detach, p.Remember = broker{}, detach, e.remember
	p.Targets[config.BackendBwrap] = bwrap.Opener(e.connectionsOf)
	p.Targets[config.BackendLauncher] = launcher.Open
	p.Targets[target.Node] = node.Open
	p.Informers = append(p.Informers, e.informOfHosts)
	p.Gate = func(permit pipeline.Permit, values []secrets.Secret, emit func(api.Event)) target.Gate {
		return gatejudge.New(p, permit, values, emit)
	}
	return e
}

// evaluator is OPA, in this process or in the service.
type evaluator struct {
	cache   warm.Cache
	guarded bool
}

func (e *evaluator) Config(ctx context.Context, dirs config.Dirs) (*config.Config, error) {
	if e.guarded { // it can start no service to leave the asking to
		return bundle.LoadToJudge(ctx, dirs, nil)
	}
	return bundle.LoadToJudge(ctx, dirs, &service.Haste{})
}

func (e *evaluator) Policy(view scope.View) (pipeline.Policy, error) {
	inForce, err := layers.InForce(view.Config, view.Project)
	if err != nil {
		return nil, err
	}
	if view.Config.Locked {
		return e.cache.LoadAlone(inForce)
	}
	return e.cache.Load(view.Config.Dirs, inForce)
}

// broker is the one that the operator's configuration names.
type broker struct{}

func (broker) Obtain(ctx context.Context, asked approval.Case, options approval.Options) (approval.Outcome, error) {
	return approval.Requests{Config: asked.Config}.Obtain(ctx, asked, options)
}
