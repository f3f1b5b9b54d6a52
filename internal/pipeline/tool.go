package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// ToolUse is the Action of an agent's tool that runs no command.
type ToolUse struct {
	parse.Footprint
	MCP policy.MCP
	// Arguments are shown to Rego and never recorded.
	Arguments map[string]any
	// Protected lists files that count as guardexec's own.
	Protected []string
}

// Tool returns the call for a use of a tool. People see it as its name and the subjects.
func (p *Pipeline) Tool(use ToolUse, subjects []string) Call {
	call := p.Command(api.Request{Argv: append([]string{use.Name}, subjects...), Cwd: p.Scope.Dir})
	call.Action, call.Quiet = use, true
	return call
}

// Write returns the call for a change that an agent's tool makes to files.
func (p *Pipeline) Write(write api.FileWrite) Call {
	footprint := parse.Footprint{Name: cmp.Or(write.Tool, "write"), Writes: write.Paths, Complete: true}
	return p.Tool(ToolUse{Footprint: footprint, Protected: write.Protected}, write.Paths)
}

// Read implements Action.
func (t ToolUse) Read(ctx context.Context, options parse.Options) (Reading, error) {
	options.Guard = slices.Concat(options.Guard, t.Protected)
	facts, err := parse.Of(ctx, t.Footprint, options)
	return Reading{Facts: facts, Tool: t}, err
}
