package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// ErrRemoved explains a team's refusal of a member's login. A broken auth callout looks the same.
var ErrRemoved = errors.New("this machine may have been removed from its team (a person can `guardexec join` with a new token, or `guardexec team leave`)")

// OnRemoval has a member's connection tell, once, that the team no longer lets it in.
func OnRemoval(tell func(error)) nats.Option {
	var once sync.Once
	return nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrAuthorization) {
			once.Do(func() { tell(ErrRemoved) })
		}
	})
}

// refusal is a spell in which a team turns this machine's service away.
type refusal struct {
	mu    sync.Mutex
	since time.Time
}

// begin reports whether the spell is new.
func (r *refusal) begin() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.since.IsZero() {
		return false
	}
	r.since = time.Now()
	return true
}

func (r *refusal) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.since = time.Time{}
}

// pause is how long to stay away. It grows with the spell, so that a removed machine costs its
// team little, while a member is soon back after a short fault of the callout.
func (r *refusal) pause() time.Duration {
	const longest = 10 * time.Minute
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.since.IsZero() {
		return 0
	}
	return min(time.Second+time.Since(r.since)/4, longest)
}

// connectToTeam is connect for a member, which may be removed at any time.
func (in *Instance) connectToTeam(ctx context.Context, role Role, options []nats.Option) (*nats.Conn, error) {
	refused := func() {
		if in.refusal.begin() {
			in.Log.Error("the team refuses this machine's login; it will ask less and less often", "error", ErrRemoved)
		}
	}
	conn, err := in.connect(ctx, role, append([]nats.Option{
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrAuthorization) {
				refused()
			} else {
				in.logProblem(role, err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { in.refusal.end() }),
		nats.CustomReconnectDelay(func(round int) time.Duration { return max(teamReconnectDelay(round), in.refusal.pause()) }),
	}, options...))
	if err == nil {
		in.refusal.end()
	} else if errors.Is(err, ErrRefused) {
		refused()
		select {
		case <-ctx.Done():
		case <-time.After(in.refusal.pause()):
		}
	}
	return conn, err
}
