package guardexec

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/node"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

// nodeRun is the caller's side of one run on a node.
type nodeRun struct {
	plan   *plan
	client *node.Client
	emit   func(Event)
	// subject is the same for a request and its retries.
	subject string
}

// runOnNode hands an authorized plan to its node, once.
func (g *Guard) runOnNode(ctx context.Context, p *plan, out *output, authorized Result) Result {
	run := &nodeRun{plan: p, emit: out.emit, subject: p.nodeSubject()}
	order, err := run.begin(ctx, out.options.Signals)
	if run.client != nil {
		defer run.client.Close()
	}
	if err != nil {
		result, _ := g.neverStarted(ctx, p, fmt.Errorf("nothing ran: %w", err))
		return result
	}
	if err := g.record(ctx, p.config, run.record(audit.ExecStarted)); err != nil {
		result, _ := p.failure(err)
		return result
	}
	outcome := run.record(audit.ExecFinished)
	answer, err := run.send(ctx, order, out, &outcome)
	result := run.result(answer, err, authorized.Warnings)
	if result.Status == StatusRunning {
		run.client.NoteJob(ctx, result.JobID)
	}
	outcome.Status, outcome.ExitCode, outcome.DurationMs, outcome.JobID = string(result.Status), result.ExitCode, result.DurationMs, result.JobID
	outcome.Signal, outcome.Failure, outcome.NodeRequestID = result.Signal, result.Failure, result.ID
	if err := g.record(ctx, p.config, outcome); err != nil {
		result.warn("the node's answer is not in the audit log: " + err.Error())
	}
	result.ID, result.Approval = p.id, cmp.Or(result.Approval, authorized.Approval)
	if result.Decision == nil || result.Decision.Verdict == policy.Allow {
		result.Decision = &p.decision
	}
	result.warn(append(authorized.Warnings, run.client.Warning(), order.Warning())...)
	return result
}

// begin reaches a member and is admitted by it, unless a signal comes first.
func (r *nodeRun) begin(ctx context.Context, signals <-chan os.Signal) (order *node.Order, err error) {
	signalled := unlessSignalled(ctx, signals, func(ctx context.Context) {
		if r.client, err = r.plan.dialNode(ctx); err == nil {
			order, err = r.client.Begin()
		}
	})
	return order, cmp.Or(signalled, err, context.Cause(ctx))
}

func (p *plan) dialNode(ctx context.Context) (*node.Client, error) {
	caller := node.Caller{Config: p.config, Agent: p.request.Agent, Session: p.request.Session}
	return caller.DialFor(ctx, p.request.Node, p.nodeSubject())
}

// checkNodeIsThere spares a person the approval of a run that no node would take.
func (p *plan) checkNodeIsThere(ctx context.Context) error {
	if !p.enforced || !p.onNode() {
		return nil
	}
	client, err := p.dialNode(ctx)
	if err != nil {
		return fmt.Errorf("nothing ran, and nobody was asked: %w", err)
	}
	client.Close()
	return nil
}

// nodeSubject hashes the parts of a request that an approval is bound to.
func (p *plan) nodeSubject() string {
	r := p.request
	bound, _ := json.Marshal(Request{ // strings always encode
		Command: r.Command, Argv: r.Argv, Cwd: r.Cwd, Workspace: r.Workspace, Env: r.Env, Stdin: r.Stdin,
		SecretRefs: r.SecretRefs, Elevated: r.Elevated, Agent: r.Agent,
	})
	sum := sha256.Sum256(bound)
	return hex.EncodeToString(sum[:])
}

func (r *nodeRun) record(event audit.Event) audit.Record {
	record := r.plan.record(event)
	record.Target, record.Node, record.Member = target.Node, r.client.Member.Name, r.client.Member.ID
	return record
}

// send gives the order, and describes in outcome the output that came back.
func (r *nodeRun) send(ctx context.Context, order *node.Order, out *output, outcome *audit.Record) (json.RawMessage, error) {
	request, options := r.plan.request, out.options
	request.Target, request.Node, request.Stdin, request.Agent, request.Session = "", "", "", "", ""
	// Where it took this to leave the caller's own sandbox, it does not also leave the node's.
	request.Elevated = request.Elevated && r.plan.site.settings.Sandbox.Backend == config.BackendNone
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	watched := capture.Watch(out.stdout, out.stderr, masking(nil), true)
	streams := node.Streams{Stdin: options.Stdin, Signals: options.Signals, Event: func(event json.RawMessage) { r.pass(ctx, event) }}
	streams.Stdout, streams.Stderr = watched.Writers()
	answer, err := order.Run(ctx, node.Run{
		Request: encoded, Stdin: []byte(r.plan.request.Stdin), Piped: hasInput(r.plan.request, options),
		Merged: streams.Stdout == streams.Stderr, Captured: out.captured != nil, Bounded: options.Bounded,
	}, streams)
	if err == nil {
		outcome.Stdout, outcome.Stderr = watched.Finish()
	}
	return answer, err
}

// pass makes one of the node's events the caller's.
func (r *nodeRun) pass(ctx context.Context, encoded json.RawMessage) {
	var event Event
	if json.Unmarshal(encoded, &event) != nil || event.Decision != nil && event.Decision.Verdict == policy.Allow {
		return
	}
	if event.Type == EventPending && event.Approval != nil {
		r.client.NoteApproval(ctx, r.subject, event.Approval.ID)
	}
	// A process id of another machine's would only mislead.
	event.ID, event.PID, event.Message = r.plan.id, 0, r.attribute(event.Message)
	r.emit(event)
}

func (r *nodeRun) attribute(words string) string {
	if words == "" {
		return ""
	}
	return "on node " + r.client.Member.Name + ": " + words
}

// result reads the node's answer, or stands in for one that never came.
// It leaves out a warning that is among the caller's own.
func (r *nodeRun) result(answer json.RawMessage, err error, own []string) Result {
	result := newResult("", StatusFailed)
	if err != nil && !errors.Is(err, node.ErrLost) {
		return ErrorResult(err)
	}
	if err == nil {
		err = json.Unmarshal(answer, &result)
	}
	if err != nil {
		result = newResult("", StatusFailed)
		result.Failure = string(runner.Aborted)
		result.Reason = err.Error() + ". The command may have run, wholly or in part, and was not sent again; the node's audit log says whether it started."
		return result
	}
	result.Reason = r.attribute(result.Reason)
	result.Warnings = slices.DeleteFunc(result.Warnings, func(warning string) bool { return slices.Contains(own, warning) })
	for i, warning := range result.Warnings {
		result.Warnings[i] = r.attribute(warning)
	}
	return result
}
