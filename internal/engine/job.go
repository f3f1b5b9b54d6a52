package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
	"github.com/guardexec/guardexec/internal/scope"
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
	result, err := joblink.Run[api.Result](ctx, jobOrder{Permitted: &transfer}, relay)
	if errors.Is(err, joblink.ErrLost) {
		return lost(transfer.Result, err), nil
	}
	return result, err
}

// lost is the result of a command whose process gave none.
func lost(result api.Result, cause error) api.Result {
	result.Status, result.Failure = api.StatusFailed, string(runner.Aborted)
	result.Reason = cause.Error() + ", which ends the command. Part of its work may be done."
	return result
}

// jobOrder is what a job's process is to do. One field is set.
type jobOrder struct {
	Permitted  *pipeline.Transfer
	Unapproved *unapproved
}

type jobCaller = joblink.Caller[api.Event, api.Result]

// jobProcess is the process that runs one job.
type jobProcess struct {
	*Engine
	caller *jobCaller
	// ctx ends when the job is killed, or its caller cancels it.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// host is nil until the job is in the table, and command is then its text.
	host    *jobs.Owner
	command string
	asked   questions
}

func newJobProcess(ctx context.Context, within *scope.Scope, caller *jobCaller) *jobProcess {
	j := &jobProcess{Engine: In(within), caller: caller}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	return j
}

// serveJob is the main function of a job's process.
func serveJob() (exitCode int) {
	var order jobOrder
	caller, err := joblink.Accept[api.Event, api.Result](&order)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	switch {
	case err == nil && order.Permitted != nil && order.Permitted.Scope != nil:
		servePermitted(ctx, caller, *order.Permitted)
	case err == nil && order.Unapproved != nil && order.Unapproved.Scope != nil:
		serveUnapproved(ctx, caller, order.Unapproved)
	default:
		return api.ExitError
	}
	return 0
}

func servePermitted(ctx context.Context, caller *jobCaller, transfer pipeline.Transfer) {
	j := newJobProcess(ctx, transfer.Scope, caller)
	defer j.cancel(nil)
	permit, err := j.TakeOver(ctx, transfer)
	if err == nil {
		err = j.enter(permit.Judged(), nil)
	}
	if err != nil {
		caller.Decline(err)
		return
	}
	go caller.Listen(func() { caller.LetGo(j.running(transfer.Result)) }, func(received os.Signal) { j.host.Signals <- received }, j.cancel)
	j.end(j.run(permit, transfer.Secrets, transfer.Result))
}

// enter puts the job in the table, as pending if it awaits an approval.
func (j *jobProcess) enter(judged pipeline.Judged, awaited *api.Approval) error {
	entry := tableEntry(judged)
	entry.Approval = awaited
	host, err := jobs.Create(j.ctx, judged.Config, entry, judged.Request.Watch)
	if err != nil {
		return err
	}
	j.host, j.command = host, judged.Request.Text()
	go func() {
		<-host.Killed
		j.cancel(errors.New("the job was killed"))
	}()
	return nil
}

func (j *jobProcess) emit(event api.Event) {
	j.asked.note(event)
	if event.Approval != nil && j.host != nil {
		j.host.Heard(*event.Approval)
	}
	j.caller.Emit(event)
}

// end gives the result to a caller that still waits, who must not find a job, or else to the table.
func (j *jobProcess) end(result api.Result) {
	if j.caller.Keep() {
		if j.host != nil {
			j.host.Drop()
		}
		j.caller.Answer(result)
		return
	}
	if j.host == nil {
		return
	}
	if j.ctx.Err() != nil {
		j.withdrawAll(j.ctx, &j.asked, &result, j.emit)
	}
	if result.Status == api.StatusPending { // its approval is spent or stale, and the job waits for no other
		result.Status = api.StatusExpired
	}
	result.Reason = tokenmask.New(j.command).Value(result.Reason)
	j.host.Finish(storedOutcome(result))
}

// running is the result that lets the caller go.
func (j *jobProcess) running(result api.Result) api.Result {
	result.Status, result.JobID = api.StatusRunning, j.host.ID()
	result.Reason = fmt.Sprintf("the command runs as job %s. Follow it with logs or wait, and end it with kill.", result.JobID)
	return result
}

func (j *jobProcess) run(permit pipeline.Permit, values []secrets.Secret, authorized api.Result) api.Result {
	judged, host := permit.Judged(), j.host
	request := judged.Request
	host.Starting()
	log := maskedLog(host, secretconf.Masks(judged.Config, j.Scope.Env, values)(), len(values) > 0)
	defer log.Close()
	w := streams.Wiring{
		Stdout: log, Stderr: log, // one pipe keeps the order in which the command wrote
		Signals: host.Signals, Timeout: api.Milliseconds(request.TimeoutMs), Screen: host.Screen, JobID: host.ID(),
		Emit: func(event api.Event) {
			j.emit(event)
			if event.Type == api.EventStarted {
				if host.Started(event.PID); request.Background {
					j.caller.LetGo(j.running(authorized))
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
	return j.Execute(j.ctx, permit, values, w)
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
		Changes: result.Changes,
	}
	for _, refusal := range result.Intercepted {
		masker := tokenmask.New(refusal.Command)
		outcome.Intercepted = append(outcome.Intercepted,
			jobs.Interception{Command: masker.Command(), Status: string(refusal.Status), Reason: masker.Value(refusal.Reason)})
	}
	return outcome
}
