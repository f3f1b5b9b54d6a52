package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

// remoteRun is the caller's side of one run on a node.
type remoteRun struct {
	nodeTarget
	permitted target.Order
	client    *Client
	order     *Order
	// end is what the record of the end has to add.
	end audit.Record
}

// Prepare reaches a member and is admitted by it, unless a signal comes first.
func (r nodeTarget) Prepare(ctx context.Context, permitted target.Order) (target.Run, error) {
	run := &remoteRun{nodeTarget: r, permitted: permitted}
	var err error
	signalled := streams.UnlessSignalled(ctx, permitted.Wiring.Signals, func(ctx context.Context) {
		if run.client, err = r.dial(ctx); err == nil {
			run.order, err = run.client.Begin()
		}
	})
	if err := cmp.Or(signalled, err, context.Cause(ctx)); err != nil {
		run.Close()
		return nil, fmt.Errorf("nothing ran: %w", err)
	}
	return run, nil
}

func (r *remoteRun) Close() {
	if r.client != nil {
		r.client.Close()
	}
}

func (r *remoteRun) Note(record *audit.Record) {
	record.Target, record.Node, record.Member = target.Node, r.client.Member.Name, r.client.Member.ID
	record.Stdout, record.Stderr, record.JobID, record.NodeRequestID = r.end.Stdout, r.end.Stderr, r.end.JobID, r.end.NodeRequestID
}

// Do hands the command to the node, once.
func (r *remoteRun) Do(ctx context.Context) api.Result {
	authorized := r.permitted.Result
	result := r.read(r.send(ctx))
	if result.JobID != "" {
		r.client.NoteJob(ctx, result.JobID)
	}
	r.end.JobID, r.end.NodeRequestID = result.JobID, result.ID
	result.ID, result.Approval = authorized.ID, cmp.Or(result.Approval, authorized.Approval)
	result.Approvals = slices.Concat(authorized.Approvals, result.Approvals)
	if result.Decision == nil || result.Decision.Verdict == policy.Allow {
		result.Decision = authorized.Decision
	}
	result.Warn(slices.Concat(authorized.Warnings, []string{r.client.Warning(), r.order.Warning()})...)
	return result
}

func (r *remoteRun) send(ctx context.Context) (json.RawMessage, error) {
	request, w := r.Request, r.permitted.Wiring
	request.Target, request.Node, request.Stdin, request.Agent, request.Session = "", "", "", "", ""
	// Where it took this to leave the caller's own sandbox, it does not also leave the node's.
	request.Elevated = request.Elevated && r.Settings.Sandbox.Backend == config.BackendNone
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	watched := capture.Watch(w.Stdout, w.Stderr, streams.Masking(nil), true)
	link := Streams{Stdin: w.Stdin, Signals: w.Signals, Event: func(event json.RawMessage) { r.pass(ctx, event) }}
	link.Stdout, link.Stderr = watched.Writers()
	answer, err := r.order.Run(ctx, Run{
		Request: encoded, Stdin: []byte(r.Request.Stdin), Piped: r.Streams.HasInput,
		Merged: link.Stdout == link.Stderr, Captured: w.Captured, Bounded: w.Bounded, Marks: r.Views[0].Session,
	}, link)
	if err == nil {
		r.end.Stdout, r.end.Stderr = watched.Finish()
	}
	return answer, err
}

// pass makes one of the node's events the caller's.
func (r *remoteRun) pass(ctx context.Context, encoded json.RawMessage) {
	var event api.Event
	if json.Unmarshal(encoded, &event) != nil || event.Decision != nil && event.Decision.Verdict == policy.Allow {
		return
	}
	if event.Type == api.EventPending && event.Approval != nil {
		r.client.NoteApproval(ctx, r.subject(), event.Approval.ID)
	}
	// A process id of another machine's would only mislead.
	event.ID, event.PID, event.Message = r.permitted.Result.ID, 0, r.attribute(event.Message)
	r.permitted.Wiring.Emit(event)
}

func (r *remoteRun) attribute(words string) string {
	if words == "" {
		return ""
	}
	return "on node " + r.client.Member.Name + ": " + words
}

// read decodes the node's answer, or stands in for one that never came. It leaves
// out a warning that is among the caller's own.
func (r *remoteRun) read(answer json.RawMessage, err error) api.Result {
	if err != nil && !errors.Is(err, ErrLost) {
		return api.ErrorResult(err)
	}
	result := api.NewResult("", api.StatusFailed)
	if err == nil {
		err = json.Unmarshal(answer, &result)
	}
	if err != nil {
		result = api.NewResult("", api.StatusFailed)
		result.Failure = string(runner.Aborted)
		result.Reason = err.Error() + ". The command may have run, wholly or in part, and was not sent again; the node's audit log says whether it started."
		return result
	}
	result.Reason = r.attribute(result.Reason)
	result.Warnings = slices.DeleteFunc(result.Warnings, func(warning string) bool { return slices.Contains(r.permitted.Result.Warnings, warning) })
	for i, warning := range result.Warnings {
		result.Warnings[i] = r.attribute(warning)
	}
	return result
}
