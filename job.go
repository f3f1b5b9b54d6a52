package guardexec

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/joblink"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/runner"
	"github.com/guardexec/guardexec/secrets"
)

// The types for working with background jobs.
type (
	// Jobs is a session's table of jobs. Its methods are List, Get, Read,
	// TailOffset, Follow, Wait, WaitFor, Send and Kill.
	Jobs = jobs.Control
	// Job is a command that runs, or ran, in the background.
	Job = jobs.Job
	// JobInput is text and keys to send to a job.
	JobInput = jobs.Input
	// JobOutput is a stretch of a job's log.
	JobOutput = jobs.Output
)

// Jobs returns the jobs of the operator's session, here and on nodes.
func (g *Guard) Jobs() (*Jobs, error) {
	settings, err := config.Load(g.operator.Dirs)
	if err != nil {
		return nil, err
	}
	return &Jobs{Store: g.nodeCaller(settings).Jobs(jobs.Open(settings, g.operator.Agent, g.operator.Session))}, nil
}

// mayBecomeJob is false where the timeout would come first.
func (p *plan) mayBecomeJob(options RunOptions) bool {
	after, timeout := p.request.backgroundAfter(), p.timeout(options.Bounded)
	return p.request.Background || after > 0 && (timeout == 0 || after < timeout)
}

func (r Request) backgroundAfter() time.Duration {
	return milliseconds(*cmp.Or(r.AutoBackgroundMs, new(int64)))
}

// runAsJob runs the plan in a detached process from its first byte, and relays
// its output until it ends or is left to run in the background.
func (g *Guard) runAsJob(ctx context.Context, p *plan, values []secrets.Secret, out *output, authorized Result) Result {
	relay := joblink.Relay[Event]{Stdout: out.stdout, Stderr: out.stderr, Emit: out.emit, Signals: out.options.Signals}
	if !p.request.Background {
		relay.LetGo = time.After(p.request.backgroundAfter())
	}
	result, err := joblink.Run[Result](ctx, g.orderFor(p, values, authorized), relay)
	switch {
	case errors.Is(err, joblink.ErrDeclined) && !p.request.Background:
		authorized.warn("the command ran in the foreground, since " + err.Error())
		return g.execute(ctx, p, values, out.foreground(p), authorized)
	case errors.Is(err, joblink.ErrLost):
		result = authorized
		result.Status, result.Failure = StatusFailed, string(runner.Aborted)
		result.Reason = err.Error() + ", which ends the command. Part of its work may be done."
	case err != nil:
		result, _ = g.neverStarted(ctx, p, err)
	}
	return result
}
