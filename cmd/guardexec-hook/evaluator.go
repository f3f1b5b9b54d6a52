package main

import (
	"context"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/engine/core"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/rules/layers/local"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/warm/link"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/policy"
)

// open is [hooks.Options.Open].
func (c *call) open(options scope.Options) (*pipeline.Pipeline, error) {
	s, err := scope.New(options)
	c.handOverIf(err != nil || s.Guarded)
	// Some calls are recorded without being judged, so the settings are looked at here too.
	_, err = c.Config(context.Background(), s.Operator.Dirs)
	c.handOverIf(!c.service.SameBuild())
	return core.New(s, c), err
}

// needsFull reports whether settings are for guardexec alone. The user's service has no say
// in a locked policy, and a team's list, bundle and log need a connection to NATS.
func needsFull(settings *config.Config) bool {
	return settings.Locked || settings.Team != nil || settings.NATS.External() || settings.Policy.Bundled()
}

// Config implements [pipeline.Evaluator].
func (c *call) Config(_ context.Context, dirs config.Dirs) (*config.Config, error) {
	settings, err := config.Load(dirs)
	c.handOverIf(err != nil || needsFull(settings))
	return settings, nil //nolint:nilerr // after an error the call has been handed over
}

// Policy implements [pipeline.Evaluator].
func (c *call) Policy(view scope.View) (pipeline.Policy, error) {
	layers, err := local.InForce(view.Config, view.Project)
	c.handOverIf(err != nil)
	source, err := rulefiles.Load(layers)
	c.handOverIf(err != nil)
	return delegated{source, layers, c}, nil
}

// delegated is a policy that only the service evaluates.
type delegated struct {
	*rulefiles.Source
	layers []rulefiles.Layer
	call   *call
}

// Evaluate returns only a decision that is final. After a person's answer, or before
// a mark is stored, a call may be judged again, when it would be too late to hand it over.
func (d delegated) Evaluate(ctx context.Context, input policy.Input) (policy.Decision, error) {
	decision, err := d.call.service.Ask(ctx, link.Question{Key: d.Key, Layers: d.layers, Input: input})
	if ctx.Err() != nil {
		return policy.Decision{Verdict: policy.Deny}, context.Cause(ctx)
	}
	d.call.handOverIf(err != nil || decision.Verdict != policy.Allow && decision.Verdict != policy.Deny || len(decision.Marks) > 0)
	return decision, nil //nolint:nilerr // after an error the call has been handed over
}
