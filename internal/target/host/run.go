package host

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/ending"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/runner"
	"github.com/guardexec/guardexec/secrets"
)

// Wrapper changes a command so that it runs in a sandbox or through a launcher.
type Wrapper func(*runner.Command) (Wrapping, error)

// Wrapping is a sandbox or launcher around one run.
type Wrapping interface {
	// OwnExecs is how many execs it takes to reach the command, that one included.
	OwnExecs() int
	// Finish makes exit the command's own, and returns warnings.
	Finish(exit *runner.Exit) []string
}

type unwrapped struct{}

func (unwrapped) OwnExecs() int                { return 1 }
func (unwrapped) Finish(*runner.Exit) []string { return nil }

// run is one command on this machine.
type run struct {
	target.Order
	request api.Request
	wrap    Wrapper
	command runner.Command
	output  capture.Watched
	release func()
	// reap waits for the helper, which exits while the end is recorded.
	reap    func()
	lastDir *lastDir
	// exit is set when the command has ended.
	exit *runner.Exit
}

// Prepare implements [target.Target].
func (t Target) Prepare(_ context.Context, order target.Order) (target.Run, error) {
	return t.Wrapped(order, func(*runner.Command) (Wrapping, error) { return unwrapped{}, nil }), nil
}

// Wrapped connects the command's streams and terminal, and gives it its environment.
func (t Target) Wrapped(order target.Order, wrap Wrapper) target.Run {
	request, w := t.Site.Request, order.Wiring
	r := &run{Order: order, request: request, wrap: wrap, release: func() {}, reap: func() {}}
	r.command = runner.Command{
		Argv: request.Argv, Dir: t.Where.Dir, Stdin: w.Stdin, Foreground: w.Foreground, Signals: w.Signals, Mark: order.Mark,
		Timeout: w.Timeout, IdleTimeout: api.Milliseconds(request.IdleTimeoutMs), Grace: time.Duration(t.Config().Run.Grace),
		Started: func(pid int) { w.Emit(api.Event{Type: api.EventStarted, ID: order.Result.ID, PID: pid}) },
		Later:   func(wait func()) { r.reap = wait },
	}
	if len(request.Argv) == 0 {
		text := request.Command
		// A command in the foreground keeps the caller's own descriptors, and a job's result has no reader.
		if t.ExtraFD != 0 && !w.Foreground && !request.Background && mayMove(order.Input.Facts) {
			if r.lastDir, text = watchDir(text, t.ExtraFD); r.lastDir != nil {
				r.command.ExtraFiles = []*os.File{r.lastDir.writer}
			}
		}
		r.command.Argv = runner.Bash(text)
	}
	r.output = capture.Watch(w.Stdout, w.Stderr, streams.Masking(order.Secrets), len(order.Secrets) > 0 || request.Pty || r.command.IdleTimeout > 0)
	r.command.Stdout, r.command.Stderr = r.output.Writers()
	if request.Pty {
		var err error
		if r.release, err = terminal.Connect(&r.command, w.Attended, w.Screen); err != nil {
			r.Result.Warn("no pseudo-terminal could be had, so the command ran on pipes: " + err.Error())
		}
	}
	env := t.Where.Env
	for name, value := range terminal.Unattended(r.command.Terminal != nil) {
		if _, explicit := request.Env[name]; !explicit && !w.Attended {
			env = env.With(name, value)
		}
	}
	r.command.Env = secrets.Inject(env, order.Secrets)
	return r
}

func (r *run) Close() {
	r.reap()
	r.release()
	r.lastDir.close()
}

func (r *run) Note(record *audit.Record) {
	record.JobID = r.Wiring.JobID
	if r.exit == nil {
		for _, command := range r.Input.Facts.Commands {
			if path := command.Executable.Path; path != "" {
				record.Executables = append(record.Executables, path)
			}
		}
		record.Executables = api.SortedSet(record.Executables)
	} else if !errors.Is(r.exit.OutputErr, runner.ErrStalled) {
		record.Stdout, record.Stderr = r.output.Finish()
	}
}

func (r *run) Do(ctx context.Context) api.Result {
	r.exit = &runner.Exit{}
	wrapping, err := r.wrap(&r.command)
	if err != nil {
		return r.Result.Failed(err)
	}
	if r.Gate == nil {
		*r.exit = runner.Run(ctx, r.command)
	} else {
		*r.exit = r.Gate.Run(ctx, r.command, wrapping.OwnExecs())
	}
	r.Result.Warn(wrapping.Finish(r.exit)...)
	if r.Gate != nil {
		r.Result.Warn(r.Gate.Close(r.exit)...)
	}
	if wrapping != (unwrapped{}) && r.exit.Failure == runner.SpawnError {
		return r.Result.Failed(r.exit.Err)
	}
	r.conclude(*r.exit)
	if r.Gate != nil {
		r.Gate.Conclude(&r.Result)
	}
	return r.Result
}

// conclude fills in how the command ended.
func (r *run) conclude(exit runner.Exit) {
	if len(r.request.Argv) == 0 {
		exit = ending.AsShellMeans(exit)
	}
	result := &r.Result
	result.Cwd = secrets.Redact(r.lastDir.read(), r.Secrets)
	result.Status, result.ExitCode, result.DurationMs = api.StatusCompleted, &exit.Code, exit.Duration.Milliseconds()
	if exit.Failure == "" {
		result.ExitCodeMeaning = ending.Meaning(r.request.Command, r.Input.Facts.Commands, exit.Code)
	} else {
		result.Status, result.Failure, result.Signal = api.StatusFailed, string(exit.Failure), ending.SignalName(exit)
		result.Reason = ending.Reason(exit, r.command.Timeout, r.command.IdleTimeout)
	}
	result.Warn(ending.Warnings(exit)...)
	if exit.OutputErr != nil && !errors.Is(exit.OutputErr, syscall.EPIPE) {
		result.Warn("some output was lost: " + exit.OutputErr.Error())
	}
}
