package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/session"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Call is one thing to decide on.
type Call struct {
	// ID names the request in results and in the audit log.
	ID string
	// Request has the operator's agent and session, and only explicit env entries.
	Request api.Request
	// Forwarded names the entries that were left out of it for being inherited.
	Forwarded []string
	Action    Action
	// Enforced is set when guardexec itself carries the action out.
	Enforced bool
	Streams  streams.Traits
	// Quiet leaves an action that the policy allows out of the audit log.
	Quiet bool
	// Within is set for a part of a running request, such as an exec that the gate
	// caught. It stands in for Resolve, and returns that request's settings as they are now.
	Within func(context.Context) (Resolved, error)
	// PartOf is then that request's command.
	PartOf string
	// Wait, if set, is how long to wait for a person, whatever the request says.
	Wait time.Duration
	// Ahead holds the marks that the running request stored for this part and later ones.
	Ahead session.Batch
	// OnResolved, if set, is called once the place is known, before any policy is read.
	OnResolved func(Resolved)
}

// Action is what a call would do.
type Action interface {
	// Read finds the facts as one view sees the machine. What it cannot
	// understand is among the facts, as unknown; an error refuses the call.
	Read(context.Context, parse.Options) (Reading, error)
}

// Reading is an action's facts, with what is particular to its kind.
type Reading struct {
	Facts parse.Facts
	// Tool is set for an action that is no command.
	Tool ToolUse
	// Parents names the programs that led to an exec, outermost first.
	Parents []string
	// Settle, if set, drops the asks that the running request's approval has answered.
	Settle func(policy.Decision) policy.Decision
}

// Command returns the call for a request's command.
func (p *Pipeline) Command(request api.Request) Call {
	var id [8]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	call := Call{ID: hex.EncodeToString(id[:]), Request: request}
	call.Request.Agent = cmp.Or(p.Scope.Operator.Agent, request.Agent)
	call.Request.Session = cmp.Or(p.Scope.Operator.Session, request.Session)
	call.Request.SecretRefs = api.SortedSet(request.SecretRefs)
	call.Request.Env, call.Forwarded = scope.ExplicitEnv(call.Request, p.Scope.Env)
	call.Action = command(call.Request)
	return call
}

// command is the Action of text for bash, or of an argv.
type command api.Request

func (c command) Read(ctx context.Context, options parse.Options) (reading Reading, err error) {
	if len(c.Argv) > 0 {
		reading.Facts, err = parse.Argv(ctx, c.Argv, options)
	} else {
		reading.Facts, err = parse.Text(ctx, c.Command, options)
	}
	reading.Facts.Typed(c.Env)
	return reading, err
}
