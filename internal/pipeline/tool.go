package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/parse"
)

// Write returns the call for a change that an agent's tool makes to files.
func (p *Pipeline) Write(write api.FileWrite) Call {
	call := p.Command(api.Request{Argv: append([]string{cmp.Or(write.Tool, "write")}, write.Paths...), Cwd: p.Scope.Dir})
	call.Action, call.Quiet = toolUse{parse.Footprint{Name: call.Request.Argv[0], Writes: write.Paths, Complete: true}, write.Protected}, true
	return call
}

// toolUse is the Action of a tool that runs no command.
type toolUse struct {
	footprint parse.Footprint
	// protected lists files that count as guardexec's own.
	protected []string
}

func (t toolUse) Read(ctx context.Context, options parse.Options) (Reading, error) {
	options.Guard = slices.Concat(options.Guard, t.protected)
	facts, err := parse.Of(ctx, t.footprint, options)
	return Reading{Facts: facts, Tool: t.footprint.Name}, err
}
