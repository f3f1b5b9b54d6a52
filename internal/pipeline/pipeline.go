// Package pipeline is the security path. All that guardexec lets happen passes
// these four steps, a file each, and each step returns what the next one needs:
//
//	Call ─resolve─▶ Resolved ─judge─▶ Judged ─authorize─▶ Permit ─run─▶ Result
//
// A command, an exec that the gate caught and a file write differ only in the
// [Action] of their Call. Only [Pipeline.Authorize] grants a [Permit];
// [Pipeline.TakeOver] carries one into a job's or a keeper's process.
//
// The package passes no judgement of its own, and reaches the evaluator, the
// broker and the targets through the fields of [Pipeline], which package engine sets.
package pipeline

import (
	"context"
	"fmt"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// Pipeline holds the parts that the steps use. It is safe for concurrent use.
type Pipeline struct {
	Scope     *scope.Scope
	Evaluator Evaluator
	Broker    Broker
	Targets   target.Table
	// Informers add what the policy should know besides the action's own facts.
	Informers []Informer
	Steps     []Step
	// Remember stores a call's marks, unless its leave no longer stands by the marks
	// that others have stored since. It returns the call as it was judged last.
	Remember func(context.Context, Judged) (now Judged, stands bool, err error)
	// Made gives the test for what a session has made, as [parse.Options] takes it.
	Made func(settings *config.Config, agent, session string) func(path string) bool
	// Recorded is told of each record of a call, even one that the log could not take.
	Recorded func(context.Context, *config.Config, audit.Record)
	// Gate makes the judge of the execs of one run.
	Gate func(Permit, []secrets.Secret, func(api.Event)) target.Gate
	// Detach has another process run a transferred permit as a job. With an error, nothing has run.
	Detach func(context.Context, Transfer, *streams.Output) (api.Result, error)

	specs scope.SpecCache
}

// Evaluator reads configuration and policy. After an error nothing is allowed.
type Evaluator interface {
	// Config first brings the policy bundle up to date, since that can name people.
	Config(context.Context, config.Dirs) (*config.Config, error)
	Policy(scope.View) (Policy, error)
}

// Policy is the rules of one view.
type Policy interface {
	Digest() string
	Remembers() bool // whether any rule sets a mark
	Evaluate(context.Context, policy.Input) (policy.Decision, error)
}

// Broker gets leave for what the policy asks about, from a grant or a person.
type Broker interface {
	Obtain(context.Context, approval.Case, approval.Options) (approval.Outcome, error)
}

// Informer adds facts to the input of one view. It must change nothing, since check calls it too.
type Informer func(context.Context, scope.View, *policy.Input) error

// Step is work around an action, whoever carries it out: Run, a job or the caller.
type Step interface {
	// Before is called when the action is authorized, or left to the caller's
	// own prompt, and has not started. An error refuses it. Of a run's execs, which
	// have Within set, it sees only those that are recorded.
	Before(context.Context, Judged) error
	// After may add to the result of the request with result.ID. It can be called
	// in another process than Before, and under a hook it may never be.
	After(ctx context.Context, settings *config.Config, result *api.Result)
}

// Check resolves and judges a call. With an error, it returns as much as is known, for the record.
func (p *Pipeline) Check(ctx context.Context, call Call) (judged Judged, err error) {
	defer failClosed(&err)
	judged.Call = call
	if judged.Resolved, err = p.Resolve(ctx, call); err != nil {
		return judged, err
	}
	return p.Judge(ctx, judged.Resolved)
}

// Decide checks and authorizes a call.
func (p *Pipeline) Decide(ctx context.Context, call Call, options api.AuthorizeOptions) (Permit, api.Result) {
	judged, err := p.Check(ctx, call)
	if err != nil {
		return Permit{}, p.Fail(ctx, judged, err)
	}
	return p.Authorize(ctx, judged, options)
}

// failClosed, deferred, turns a panic into an error, which allows nothing.
func failClosed(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}
