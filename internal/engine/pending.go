package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/joblink"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
	"github.com/guardexec/guardexec/secrets"
)

// unapproved is a background request that needs a person. It carries no permit and
// no secret: the job's process judges it, asks, and redeems the approval as any caller does.
type unapproved struct {
	Scope   *scope.Scope
	ID      string
	Request api.Request
	Streams streams.Traits
}

func waitsAsJob(judged pipeline.Judged) bool {
	return judged.Request.Background && judged.Decision.Verdict == policy.Ask && !judged.Place.Delegated
}

// detachUnapproved returns once the job waits for a person, has started, or has been refused.
func (e *Engine) detachUnapproved(ctx context.Context, judged pipeline.Judged, emit func(api.Event)) api.Result {
	order := jobOrder{Unapproved: &unapproved{Scope: e.Scope, ID: judged.ID, Request: judged.Request, Streams: judged.Streams}}
	result, err := joblink.Run[api.Result](ctx, order, joblink.Relay[api.Event]{Emit: emit})
	switch {
	case errors.Is(err, joblink.ErrLost):
		return lost(api.NewResult(judged.ID, api.StatusFailed), err)
	case err != nil:
		return e.Fail(ctx, judged, err)
	}
	return result
}

// serveUnapproved takes a request from the policy's question to the job's end.
func serveUnapproved(ctx context.Context, caller *jobCaller, order *unapproved) {
	// Whoever wrote the order, the runs above this process still hold.
	within, err := order.Scope.Under(runner.Marks())
	if err != nil {
		caller.Decline(err)
		return
	}
	// This process may be the one to start the service, whose notifiers need the caller's PATH and display.
	for _, entry := range within.Env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // a malformed name is of no use to anyone
	}
	j := newJobProcess(ctx, within, caller)
	defer j.cancel(nil)
	// The caller of a background request does not ask to go, and cancels in place of a signal.
	go caller.Listen(func() {}, func(os.Signal) {}, j.cancel)

	call := j.Command(order.Request)
	call.ID, call.Enforced, call.Streams, call.Wait = order.ID, true, order.Streams, config.MaxExpiry
	judged, err := j.Check(j.ctx, call)
	if err != nil {
		j.end(j.Fail(j.ctx, judged, err))
		return
	}
	permit, result := j.Authorize(j.ctx, judged, api.AuthorizeOptions{OnEvent: func(event api.Event) {
		if j.emit(event); event.Type == api.EventPending {
			j.await(judged, event)
		}
	}})
	if permit.Valid() {
		result = j.start(permit, result)
	}
	j.end(result)
}

// await enters the job in the table as pending, and lets the caller go.
func (j *jobProcess) await(judged pipeline.Judged, asked api.Event) {
	waiting := api.NewResult(judged.ID, api.StatusPending)
	waiting.Decision = &judged.Decision
	waiting.NoteApproval(asked.Approval)
	waiting.Warn(judged.Warnings...)
	waiting.Warn(judged.Decision.WarningTexts()...)

	err := j.enter(judged, asked.Approval)
	if twin, exists := errors.AsType[jobs.AwaitedError](err); exists {
		waiting.JobID = twin.JobID
	} else if err == nil {
		waiting.JobID = j.host.ID()
	}
	waiting.Reason = fmt.Sprintf("%s\nNothing ran yet. Job %s starts by itself once request %s is approved, so do not send the command again. %s",
		asked.Message, waiting.JobID, asked.Approval.ID, api.PendingJobAdvice)
	if waiting.JobID == "" {
		waiting.Reason = fmt.Sprintf("%s\nNothing ran, and no job waits for the answer: %v. Once it is approved, run the same command again.", asked.Message, err)
	}
	if j.caller.LetGo(waiting); err != nil {
		j.cancel(err) // with no job, this process leaves the request to others
	}
}

// start runs what has been approved, and only now reads its secrets.
func (j *jobProcess) start(permit pipeline.Permit, authorized api.Result) api.Result {
	var values []secrets.Secret
	err := context.Cause(j.ctx)
	if err == nil && j.host == nil { // a grant or an earlier approval spared the wait
		err = j.enter(permit.Judged(), nil)
	}
	if err == nil {
		values, err = j.ResolveSecrets(j.ctx, permit)
	}
	if err != nil {
		return j.Abandon(j.ctx, permit, err)
	}
	return j.run(permit, values, authorized)
}
