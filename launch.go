package guardexec

import (
	"context"
	"errors"

	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/runner"
	"github.com/guardexec/guardexec/secrets"
)

// wrapping is a sandbox or launcher around one run.
type wrapping interface {
	// Finish makes exit the command's own, and returns warnings.
	Finish(exit *runner.Exit) []string
}

// runOnSite runs a command where, and under what, it was judged to run.
func (g *Guard) runOnSite(ctx context.Context, p *plan, command runner.Command, values []secrets.Secret, emit func(Event), result *Result) runner.Exit {
	var output bwrap.Watcher
	if p.site.sandbox != nil {
		command.Stdout, command.Stderr = output.Watch(command.Stdout, command.Stderr)
	}
	wrapped, err := p.wrap(&command)
	if err != nil {
		*result, _ = p.failure(err)
		return runner.Exit{}
	}
	judge := g.newExecJudge(p, values, emit)
	exit, supervisor := judge.run(ctx, command)
	if wrapped != nil {
		result.warn(wrapped.Finish(&exit)...)
	}
	if supervisor != nil {
		result.warn(judge.handOver(supervisor, len(exit.Detached) > 0))
	}
	halted := supervisor != nil && supervisor.Halted()
	if halted {
		exit.Detached, exit.Ended = nil, nil // the gate has ended them all
	}
	if wrapped != nil && exit.Failure == runner.SpawnError {
		*result, _ = p.failure(exit.Err)
		return exit
	}
	p.conclude(result, exit, command)
	if p.site.sandbox != nil && exit.Code != 0 {
		result.warn(output.Hints(p.site.sandbox.Network)...)
	}
	judge.conclude(result, halted)
	return exit
}

func (p *plan) wrap(command *runner.Command) (wrapping, error) {
	judged := p.input.Request
	switch {
	case judged.Target != p.site.target || judged.Enforced.Sandbox != p.enforcement(p.views[0]).Sandbox:
		return nil, errors.New("the sandbox settings have changed since the command was judged")
	case p.site.sandbox != nil:
		if judged.Enforced.Sandbox {
			p.site.sandbox.Network = !judged.Enforced.Offline
		}
		return p.site.sandbox.Wrap(command)
	case p.site.launcher != nil:
		command.Dir = p.site.across(command.Dir)
		return p.site.launcher.Wrap(command, len(p.request.Argv) == 0)
	}
	return nil, nil
}

// run is runner.Run under the gate, if the plan was judged to have one.
func (j *execJudge) run(ctx context.Context, command runner.Command) (runner.Exit, *gate.Supervisor) {
	if !j.plan.input.Request.Enforced.Gate {
		return runner.Run(ctx, command), nil
	}
	own := 1
	if j.plan.site.sandbox != nil {
		own = bwrap.OwnExecs
	}
	supervisor, err := gate.Supervise(ctx, j, own)
	if err != nil {
		return runner.Exit{Code: ExitError, Failure: runner.SpawnError, Err: err}, nil
	}
	command.Gate = supervisor.Link()
	return runner.Run(ctx, command), supervisor
}
