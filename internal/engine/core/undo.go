package core

import (
	"context"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/undo"
	"github.com/guardexec/guardexec/policy"
)

// informOfUndo tells the policy what could not be kept, and whose changes a guardexec undo would reach.
func informOfUndo(_ context.Context, view scope.View, input *policy.Input) error {
	store := undo.Open(view.Config)
	input.Request.Undo = policy.Undo{Unsaved: append([]policy.Unsaved{}, store.Unsaved(*input, view.Workspace)...), Foreign: store.Foreign(*input)}
	return nil
}

// keepFiles saves what a request may change, and reports what it did change.
type keepFiles struct{}

func (keepFiles) Before(ctx context.Context, j pipeline.Judged) error {
	// A node keeps its own, and the running request's snapshot covers an exec that needed nobody.
	if j.Place.Delegated || j.Within != nil && j.Decision.Verdict == policy.Allow {
		return nil
	}
	return undo.Open(j.Config).Begin(ctx, undo.Request{
		ID: j.ID, Input: j.Input, Workspace: j.Views[0].Workspace, Hooked: !j.Enforced, Warned: len(j.Input.Request.Undo.Unsaved) > 0,
	})
}

func (keepFiles) After(ctx context.Context, settings *config.Config, result *api.Result) {
	changes, err := undo.Open(settings).End(ctx, result.ID)
	if err != nil {
		result.Warn("what the command changed could not be noted, but guardexec changes may still show it: " + err.Error())
	} else if changes != nil {
		result.Changes = changes
	}
}
