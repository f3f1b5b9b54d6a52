package guardexec

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/ending"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/runner"
	"github.com/guardexec/guardexec/secrets"
)

// wiring connects a command to whoever runs it: the caller, or a job's process.
type wiring struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	foreground     bool
	// attended is set when a person is at the command's terminal.
	attended bool
	signals  <-chan os.Signal
	timeout  time.Duration
	emit     func(Event)
	// screen, if set, follows the output of a pseudo-terminal that nobody attends.
	screen *terminal.Headless
	jobID  string
}

// execute runs a plan that has been authorized, and completes its result.
func (g *Guard) execute(ctx context.Context, p *plan, values []secrets.Secret, w wiring, result Result) Result {
	command := p.command(w)
	streams := capture.Watch(w.stdout, w.stderr, masking(values), len(values) > 0 || p.request.Pty || command.IdleTimeout > 0)
	command.Stdout, command.Stderr = streams.Writers()
	if p.request.Pty {
		release, err := terminal.Connect(&command, w.attended, w.screen)
		if err != nil {
			result.warn("no pseudo-terminal could be had, so the command ran on pipes: " + err.Error())
		}
		defer release()
	}
	command.Env = secrets.Inject(p.runEnv(w.attended, command.Terminal != nil), values)

	intent := p.record(audit.ExecStarted)
	intent.Executables, intent.JobID = p.executables(), w.jobID
	if err := g.record(ctx, p.config, intent); err != nil {
		result, _ = p.failure(err)
		return result
	}
	exit := g.runOnSite(ctx, p, command, values, w.emit, &result)

	outcome := p.record(audit.ExecFinished)
	if outcome.JobID = w.jobID; !errors.Is(exit.OutputErr, runner.ErrStalled) {
		outcome.Stdout, outcome.Stderr = streams.Finish()
	}
	outcome.Status, outcome.ExitCode, outcome.DurationMs = string(result.Status), result.ExitCode, result.DurationMs
	outcome.Signal, outcome.Failure = result.Signal, result.Failure
	if err := g.record(ctx, p.config, outcome); err != nil {
		result.warn("the command ran, but its outcome is not in the audit log: " + err.Error())
	}
	return result
}

func (p *plan) command(w wiring) runner.Command {
	command := runner.Command{
		Argv: p.request.Argv, Dir: p.dir, Stdin: w.stdin, Foreground: w.foreground, Signals: w.signals, Mark: p.mark(),
		Timeout: w.timeout, IdleTimeout: milliseconds(p.request.IdleTimeoutMs), Grace: time.Duration(p.config.Run.Grace),
		Started: func(pid int) { w.emit(Event{Type: EventStarted, ID: p.id, PID: pid}) },
	}
	if len(command.Argv) == 0 {
		command.Argv = runner.Bash(p.request.Command)
	}
	return command
}

// runEnv is the judged environment, adjusted for the lack of a person.
func (p *plan) runEnv(attended, pty bool) []string {
	env := p.env
	if !attended {
		for name, value := range terminal.Unattended(pty) {
			if _, explicit := p.request.Env[name]; !explicit {
				env = env.With(name, value)
			}
		}
	}
	return env
}

// conclude fills in how the command ended.
func (p *plan) conclude(result *Result, exit runner.Exit, command runner.Command) {
	if len(p.request.Argv) == 0 {
		exit = ending.AsShellMeans(exit)
	}
	result.Status, result.ExitCode, result.DurationMs = StatusCompleted, &exit.Code, exit.Duration.Milliseconds()
	if exit.Failure == "" {
		result.ExitCodeMeaning = ending.Meaning(p.request.Command, p.input.Facts.Commands, exit.Code)
	} else {
		result.Status, result.Failure, result.Signal = StatusFailed, string(exit.Failure), ending.SignalName(exit)
		result.Reason = ending.Reason(exit, command.Timeout, command.IdleTimeout)
	}
	result.warn(p.allWarnings()...)
	result.warn(ending.Warnings(exit)...)
	if exit.OutputErr != nil && !errors.Is(exit.OutputErr, syscall.EPIPE) {
		result.warn("some output was lost: " + exit.OutputErr.Error())
	}
}
