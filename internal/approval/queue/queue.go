// Package queue is the broker: it stores requests, takes votes and announces both.
//
// All its state is in JetStream, and each change is a compare-and-swap, so any
// number of brokers can serve one queue and any of them can die at any moment.
package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

const (
	queueGroup = "guardexec-brokers"
	// storeDeadline leaves time to say "unavailable" before the caller gives up.
	storeDeadline = wire.TryDeadline - 500*time.Millisecond
	openDeadline  = 5 * time.Second
	maxHandlers   = 64
)

// Options configure a Queue.
type Options struct {
	Replicas int
	// Trust returns the roster and the revoked keys. It is called for each
	// request and vote, so that a change holds at once.
	Trust func() (roster broker.Roster, revoked []string, err error)
	Log   *slog.Logger
}

// Queue is one broker.
type Queue struct {
	Options
	conn  *nats.Conn
	store *store
	index *index
	// admitting makes counting an owner's requests and adding one a single step.
	admitting [64]sync.Mutex
	counters  counters
}

type counters struct {
	requested, accepted, refused         atomic.Int64
	approved, denied, expired, cancelled atomic.Int64
}

// Open prepares a broker on a connection that has a broker's rights.
func Open(ctx context.Context, conn *nats.Conn, options Options) (*Queue, error) {
	opening, cancel := context.WithTimeout(ctx, openDeadline)
	defer cancel()
	store, err := openStore(opening, conn, options.Replicas)
	if err != nil {
		return nil, err
	}
	return &Queue{Options: options, conn: conn, store: store, index: newIndex(store, options.Log)}, nil
}

// handler answers one message. id is the last word of its subject.
type handler func(q *Queue, ctx context.Context, id string, message *nats.Msg) (any, error)

var handlers = map[string]handler{
	wire.Submit + "*": (*Queue).submit, wire.Vote + "*": (*Queue).vote, wire.Cancel + "*": (*Queue).cancel,
	wire.Get + "*": (*Queue).get, wire.List: (*Queue).list, wire.Report + "*": (*Queue).report,
}

// Serve answers until ctx ends.
func (q *Queue) Serve(ctx context.Context) error {
	slots := make(chan struct{}, maxHandlers)
	for subject, handle := range handlers {
		subscription, err := q.conn.QueueSubscribe(subject, queueGroup, func(message *nats.Msg) {
			slots <- struct{}{}
			go func() {
				defer func() { <-slots }()
				q.answer(ctx, message, handle)
			}()
		})
		if err != nil {
			return err
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}
	return q.sweepUntilDone(ctx)
}

func (q *Queue) answer(ctx context.Context, message *nats.Msg, handle handler) {
	if !wire.MayAnswer(message) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	result, err := q.guarded(ctx, message, handle)
	if _, refused := errors.AsType[*wire.Refusal](err); err != nil && !refused {
		q.Log.Warn("cannot answer", "subject", message.Subject, "error", err)
		err = fmt.Errorf("the broker cannot use JetStream: %w", err)
	}
	if err := wire.Respond(q.conn, message, result, err); err != nil {
		q.Log.Warn("cannot answer", "subject", message.Subject, "error", err)
	}
}

// guarded keeps one bad message from ending the service.
func (q *Queue) guarded(ctx context.Context, message *nats.Msg, handle handler) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = wire.Refuse(wire.Invalid, "internal error: %v", cause)
		}
	}()
	id := message.Subject[strings.LastIndexByte(message.Subject, '.')+1:]
	if message.Subject != wire.List && !wire.IsIDPrefix(id) {
		return nil, wire.Refuse(wire.Invalid, "%.40q is not the id of a request", id)
	}
	return handle(q, ctx, id, message)
}

// publish only logs a failure: callers ask again, and UIs list again.
func (q *Queue) publish(subject string, value any) {
	data, err := json.Marshal(value)
	if err == nil {
		err = q.conn.Publish(subject, data)
	}
	if err != nil {
		q.Log.Warn("cannot publish", "subject", subject, "error", err)
	}
}

func (q *Queue) trust() (broker.Roster, []string, error) {
	roster, revoked, err := q.Trust()
	if err != nil {
		return broker.Roster{}, nil, &wire.Refusal{Code: wire.Invalid, Message: fmt.Sprintf("the broker's configuration is broken: %v", err)}
	}
	return roster, revoked, nil
}
