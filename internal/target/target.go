// Package target says where a command runs. Each place is a [Target] in a
// package below this one, and an entry in a [Table].
package target

import (
	"context"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
	"github.com/guardexec/guardexec/secrets"
)

// Target is the place of one request.
type Target interface {
	// Place is where the command starts, and with which environment.
	Place() Place
	// Look makes the parser see the machine as the command will.
	Look(*parse.Options)
	// Describe does the same for Rego, and says what will be enforced for that view.
	Describe(scope.View, *policy.Request)
	// Available says why what Describe promises is not to be had. Nothing then runs, here or elsewhere.
	Available(context.Context) error
	// Reachable is the costlier check that is worth making before a person is asked.
	Reachable(context.Context) error
	// Gate reports whether these commands will run under the exec gate. It is an
	// error if they cannot and the configuration requires it.
	Gate(parse.Facts) (gated bool, warnings []string, err error)
	// Prepare readies a run. It must not start the command, whose intent is not yet on record.
	Prepare(context.Context, Order) (Run, error)
}

// Site is what a Target is made from.
type Site struct {
	Scope   *scope.Scope
	Views   []scope.View
	Request api.Request
	// Forwarded names the request's env entries that only repeat an inherited value.
	Forwarded []string
	// Enforced is false if the caller runs the command itself.
	Enforced bool
	Streams  streams.Traits
	// Name is Host, Sandbox or Node, and Settings the configuration that chose it. Open sets both.
	Name     string
	Settings *config.Config
}

// Place is where, and with what, a command starts.
type Place struct {
	// Target is Host, Sandbox or Node.
	Target string
	// Views are the site's, and that of the request's own workspace if it has one.
	Views     []scope.View
	Workspace workspace.Workspace
	Dir       string
	// Env is the command's environment, without secrets. Withheld names the inherited variables that it lacks.
	Env      environ.List
	Withheld []string
	Warnings []string
	// OutputDir, if set, is where output that is too long for a result must be saved for the next command to read it.
	OutputDir string
	// Temp, if set, is the directory that the command sees as /tmp.
	Temp string
	// Delegated is set where another guardexec runs the command, with its own secrets and jobs.
	Delegated bool
}

// Order is a permitted command.
type Order struct {
	// Input is what the policy saw. The target must enforce all that it promised there.
	Input policy.Input
	// Mark tells any guardexec that the command starts what it must obey.
	Mark    string
	Secrets []secrets.Secret
	Wiring  streams.Wiring
	// Gate is nil unless the command was judged to run under one.
	Gate Gate
	// Result is that of the authorization, for the run to complete.
	Result api.Result
}

// Run is a command that is ready to start.
type Run interface {
	// Note adds what the target knows to the record of the start, and after Do to that of the end.
	Note(*audit.Record)
	Do(context.Context) api.Result
	Close()
}

// Gate judges the execs of one run.
type Gate interface {
	// Run is runner.Run under the gate. The first own execs are the target's, and pass.
	Run(ctx context.Context, command runner.Command, own int) runner.Exit
	// Close leaves the processes that live on to a keeper, and returns warnings.
	Close(*runner.Exit) []string
	// Conclude adds the gate's refusals to the result.
	Conclude(*api.Result)
}
