package guardexec

import (
	"context"
	"time"

	"github.com/guardexec/guardexec/internal/api"
)

// AuthorizeOptions adjust [Guard.Authorize].
type AuthorizeOptions struct {
	// OnEvent, if set, is told of each step. Calls never overlap, and none is
	// made after the method has returned.
	OnEvent func(Event)
	// UnwatchedWait, if set, ends the wait for an approval after this long unless
	// an approver is watching the queue.
	UnwatchedWait time.Duration
	// CallerAsks is for a caller with a prompt of its own. A command that would
	// need a new approval then gives [StatusPending] with no Approval, and nobody
	// is asked, unless a finding names its approvers or needs a quorum.
	CallerAsks bool
	// Withdraw has a request that is still pending withdrawn when the context
	// ends. Otherwise it stays, for the same command to pick up later.
	Withdraw bool
}

// Authorize decides whether the caller may run a command itself: by policy,
// then by a grant or a person's approval, which it spends. The request is in
// the audit log before it returns.
//
// Only [StatusAuthorized] permits the run. The error is not nil exactly when
// the status is [StatusError].
func (g *Guard) Authorize(ctx context.Context, request Request, options AuthorizeOptions) (Result, error) {
	result := g.engine.Permit(ctx, api.Request(request), api.AuthorizeOptions{
		OnEvent: listener(options.OnEvent), UnwatchedWait: options.UnwatchedWait, CallerAsks: options.CallerAsks, Withdraw: options.Withdraw,
	})
	return resultOf(result), result.Err()
}

// Withdraw ends the pending request with this [Approval] id, so that nobody can approve it any more.
func (g *Guard) Withdraw(ctx context.Context, id string) error { return g.engine.Withdraw(ctx, id) }

// FileWrite is a change that an agent's tool makes to files, without a command.
type FileWrite struct {
	// Tool names the tool in the audit log.
	Tool string
	// Paths are the files, absolute or relative to the launch directory.
	Paths []string
	// Protected lists absolute paths to refuse besides guardexec's own, such as
	// the settings that make the agent ask guardexec.
	Protected []string
}

// AuthorizeWrite is Authorize, with CallerAsks, for a change to files. By default it denies one to
// guardexec's configuration, policy, state or binary, and leaves one to a file that other
// programs execute to the caller's prompt. What the policy allows is not recorded.
func (g *Guard) AuthorizeWrite(ctx context.Context, write FileWrite) (Result, error) {
	_, result := g.engine.Decide(ctx, g.engine.Write(api.FileWrite(write)), api.AuthorizeOptions{CallerAsks: true})
	return resultOf(result), result.Err()
}

// Outcome is how a command ended that the caller ran itself.
type Outcome struct {
	// ID is that of the Result that authorized the command.
	ID string
	// Request is recorded in place of an ID that the caller does not have.
	Request Request
	// ExitCode is nil if it is not known.
	ExitCode *int
	// Aborted is set if the command was interrupted.
	Aborted  bool
	Duration time.Duration
}

// Report adds an outcome to the audit records of its request. The record says
// that it is the caller's word.
func (g *Guard) Report(ctx context.Context, outcome Outcome) error {
	return g.engine.Report(ctx, api.Outcome{
		ID: outcome.ID, Request: api.Request(outcome.Request), ExitCode: outcome.ExitCode, Aborted: outcome.Aborted, Duration: outcome.Duration,
	}).Err()
}

// RecordUnreadable audits a request that could not even be decoded, for a front
// door that refuses one itself. It returns cause, joined with any failure to record it.
func (g *Guard) RecordUnreadable(ctx context.Context, cause error) error {
	return g.engine.Unreadable(ctx, cause)
}
