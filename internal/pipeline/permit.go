package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// Permit is leave to carry out one action, once. The zero value refuses.
type Permit struct {
	answer *answered
	spent  *atomic.Bool
}

var errNoPermit = errors.New("internal error: the command has no permit to run")

func newPermit(answer answered) Permit { return Permit{answer: &answer, spent: new(atomic.Bool)} }

// Valid reports whether the action may still be carried out.
func (p Permit) Valid() bool { return p.answer != nil && !p.spent.Load() }

// runnable is false for what others carry out: the caller's own command, or an exec that the gate lets go.
func (p Permit) runnable() bool { return p.Valid() && p.answer.Enforced && p.answer.Within == nil }

// Judged returns what was permitted. It must not be called on the zero value, and nor must Grants.
func (p Permit) Judged() Judged { return p.answer.Judged }

// Grants returns the ids of the grants that the permit rests on.
func (p Permit) Grants() []string { return p.answer.grants }

// Transfer carries a permit to a process of this one's own making: a job's, or
// the one that judges for a daemon. Taking one over resolves no secret and
// skips no gate, so starting such a process by hand gains nothing.
type Transfer struct {
	Scope   *scope.Scope
	Request api.Request
	Streams streams.Traits
	Dir     string
	Input   policy.Exact
	Result  api.Result
	Grants  []string
	Secrets secrets.Exact
}

// Transfer packs a permit with the secrets of its run.
func (p *Pipeline) Transfer(permit Permit, values []secrets.Secret) Transfer {
	a := permit.answer
	return Transfer{
		Scope: p.Scope, Request: a.Request, Streams: a.Streams, Dir: a.Place.Dir, Input: policy.Exact(a.Input),
		Result: a.result, Grants: a.grants, Secrets: values,
	}
}

// TakeOver returns the permit of a transfer, unless the place has changed since it was judged.
func (p *Pipeline) TakeOver(ctx context.Context, t Transfer) (Permit, error) {
	if t.Result.Status != api.StatusAuthorized || t.Result.Decision == nil {
		return Permit{}, errNoPermit
	}
	call := p.Command(t.Request)
	call.ID, call.Enforced, call.Streams = t.Result.ID, true, t.Streams
	r, err := p.Resolve(ctx, call)
	if err != nil {
		return Permit{}, err
	}
	then, now := t.Input.Request, r.describe(r.Views[0], Reading{})
	switch {
	case r.Place.Dir != t.Dir:
		return Permit{}, fmt.Errorf("the working directory %s has moved since the command was judged", t.Dir)
	case now.Target != then.Target || now.Enforced.Sandbox != then.Enforced.Sandbox:
		return Permit{}, errors.New("the sandbox settings have changed since the command was judged")
	}
	r.Online = then.Enforced.Sandbox && !then.Enforced.Offline
	judged := Judged{Resolved: r, Input: policy.Input(t.Input), Decision: *t.Result.Decision}
	return newPermit(answered{Judged: judged, result: t.Result, grants: t.Grants}), nil
}
