package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/joblink"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/runner"
	"github.com/guardexec/guardexec/secrets"
)

// detach runs a permit in a detached process from its first byte, and relays
// its output until it ends or is left to run in the background.
func detach(ctx context.Context, transfer pipeline.Transfer, out *streams.Output) (api.Result, error) {
	w := out.Foreground()
	relay := joblink.Relay[api.Event]{Stdout: w.Stdout, Stderr: w.Stderr, Emit: w.Emit, Signals: w.Signals}
	if !transfer.Request.Background {
		relay.LetGo = time.After(transfer.Request.BackgroundAfter())
	}
	result, err := joblink.Run[api.Result](ctx, transfer, relay)
	if errors.Is(err, joblink.ErrLost) {
		result = transfer.Result
		result.Status, result.Failure = api.StatusFailed, string(runner.Aborted)
		result.Reason = err.Error() + ", which ends the command. Part of its work may be done."
		return result, nil
	}
	return result, err
}

// jobProcess is the process that runs one job.
type jobProcess struct {
	*Engine
	caller *joblink.Caller[api.Event, api.Result]
	host   *jobs.Owner
}

// serveJob is the main function of a job's process.
func serveJob() (exitCode int) {
	var transfer pipeline.Transfer
	caller, err := joblink.Accept[api.Event, api.Result](&transfer)
	if err != nil || transfer.Scope == nil {
		return api.ExitError
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	job := jobProcess{Engine: In(transfer.Scope), caller: caller}
	permit, err := job.TakeOver(ctx, transfer)
	if err == nil {
		job.host, err = jobs.Create(ctx, permit.Judged().Config, tableEntry(permit.Judged()), transfer.Request.Watch)
	}
	if err != nil {
		caller.Decline(err)
		return 0
	}
	result := job.run(ctx, permit, transfer.Secrets, transfer.Result)
	// A caller that still waits gets the result itself, and must not find a job.
	if caller.Keep() {
		job.host.Drop()
		caller.Answer(result)
	} else {
		job.host.Finish(storedOutcome(result))
	}
	return 0
}

func (j jobProcess) run(ctx context.Context, permit pipeline.Permit, values []secrets.Secret, running api.Result) api.Result {
	judged, host := permit.Judged(), j.host
	request := judged.Request
	running.Status, running.JobID = api.StatusRunning, host.ID()
	running.Reason = fmt.Sprintf("the command runs as job %s. Follow it with logs or wait, and end it with kill.", host.ID())

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go j.caller.Listen(running, host.Signals, cancel)
	go func() {
		<-host.Killed
		cancel(errors.New("the job was killed"))
	}()

	log := maskedLog(host, secretconf.Masks(judged.Config, j.Scope.Env, values)(), len(values) > 0)
	defer log.Close()
	w := streams.Wiring{
		Stdout: log, Stderr: log, // one pipe keeps the order in which the command wrote
		Signals: host.Signals, Timeout: api.Milliseconds(request.TimeoutMs), Screen: host.Screen, JobID: host.ID(),
		Emit: func(event api.Event) {
			j.caller.Emit(event)
			if event.Type == api.EventStarted {
				if host.Started(event.PID); request.Background {
					j.caller.LetGo(running)
				}
			}
		},
	}
	if !request.Background {
		w.Stdout, w.Stderr = j.caller.Tee(log)
	}
	// With neither, the input is /dev/null: ripgrep would search an empty pipe in place of the files.
	if inputStaysOpen(request) {
		w.Stdin = io.MultiReader(strings.NewReader(request.Stdin), host.Stdin)
	} else if request.Stdin != "" {
		w.Stdin = strings.NewReader(request.Stdin)
	}
	return j.Execute(ctx, permit, values, w)
}

// maskedLog returns the writer for a job's log, which is read as captured output is.
func maskedLog(log io.Writer, masker *secrets.Masker, hasSecrets bool) io.WriteCloser {
	if hasSecrets {
		// Readers clean the log without knowing the secrets, so it must be clean already.
		return capture.NewLive(log, masker.Writer)
	}
	return masker.Writer(log)
}

// inputStaysOpen is false for a command that may end in the foreground, unless it has a terminal.
func inputStaysOpen(request api.Request) bool {
	return request.Pty || request.Background && request.Stdin == ""
}

func tableEntry(judged pipeline.Judged) jobs.Job {
	request := judged.Request
	masker := tokenmask.New(request.Text())
	return jobs.Job{
		RequestID: judged.ID, Agent: request.Agent, Session: request.Session, Cwd: judged.Place.Dir, Pty: request.Pty,
		Command: masker.Command(), Description: masker.Value(request.Description), InputOpen: inputStaysOpen(request),
	}
}

// storedOutcome is the part of a result that a job keeps on disk.
func storedOutcome(result api.Result) jobs.Outcome {
	outcome := jobs.Outcome{
		Status: string(result.Status), ExitCode: result.ExitCode, ExitCodeMeaning: result.ExitCodeMeaning,
		Signal: result.Signal, Failure: result.Failure, Reason: result.Reason, Warnings: result.Warnings,
	}
	for _, refusal := range result.Intercepted {
		masker := tokenmask.New(refusal.Command)
		outcome.Intercepted = append(outcome.Intercepted,
			jobs.Interception{Command: masker.Command(), Status: string(refusal.Status), Reason: masker.Value(refusal.Reason)})
	}
	return outcome
}
