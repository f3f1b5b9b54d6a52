package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

// Task is the broker as a part of the service.
func Task() service.Task { return service.Task{Name: "broker", Run: run} }

func run(ctx context.Context, instance *service.Instance) error {
	cfg := instance.Config
	if !service.IsBroker(cfg) {
		return nil
	}
	conn, err := instance.Connect(ctx, service.Broker)
	if err != nil {
		return err
	}
	if cfg.NATS.External() && instance.OnDemand {
		standBy(ctx, conn)
	}
	opened := func() {}
	// On a shared NATS, a broker that is not ready leaves the calls to those that are.
	if !cfg.NATS.External() {
		if opened, err = askForPatience(conn); err != nil {
			return err
		}
	}
	queue, err := Open(ctx, conn, Options{
		Replicas: cfg.NATS.Replicas,
		Log:      instance.Log,
		Trust: func() (broker.Roster, []string, error) {
			current, err := config.Load(cfg.Dirs)
			if err != nil {
				return broker.Roster{}, nil, err
			}
			return identity.Roster(current), current.Approvals.RevokedKeys, nil
		},
	})
	opened()
	if err != nil {
		return err
	}
	// Nothing but a running broker erases a request on time.
	instance.StayWhile(func() bool { return queue.index.size() > 0 })
	instance.Check(queue.index.refresh)
	instance.Export(queue.metrics()...)
	return queue.Serve(ctx)
}

// standBy returns once no broker answers. A service that started by itself
// keeps out of a team's queue group, where its list of approvers might differ.
func standBy(ctx context.Context, conn *nats.Conn) {
	for {
		_, err := wire.Try[broker.Entry](ctx, conn, &nats.Msg{Subject: wire.Get + "00000000"})
		if errors.Is(err, nats.ErrNoResponders) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
	}
}

// askForPatience answers every call with "unavailable" until stop is called.
// Opening the store can take long on a busy disk, and callers soon give up on silence.
func askForPatience(conn *nats.Conn) (stop func(), err error) {
	excuse, err := json.Marshal(wire.Reply[any]{
		Version: wire.Version, Error: &wire.Refusal{Code: wire.Unavailable, Message: "the broker is still opening its store"},
	})
	if err != nil {
		return nil, err
	}
	var subscriptions []*nats.Subscription
	for subject := range handlers {
		subscription, err := conn.QueueSubscribe(subject, queueGroup, func(message *nats.Msg) {
			if wire.MayAnswer(message) {
				_ = message.Respond(excuse) // the caller asks again
			}
		})
		if err != nil {
			return nil, err
		}
		subscriptions = append(subscriptions, subscription)
	}
	return func() {
		for _, subscription := range subscriptions {
			_ = subscription.Drain() // it fails only once the connection is closed
		}
	}, nil
}

func (q *Queue) metrics() []service.Metric {
	counter := func(name, help, labels string, count *atomic.Int64) service.Metric {
		return service.Metric{Name: name, Help: help, Labels: labels, Value: func() float64 { return float64(count.Load()) }}
	}
	const votesHelp = "Votes that this broker has handled."
	metrics := []service.Metric{
		{Name: "guardexec_approvals_pending", Help: "Requests that await an answer.", Value: func() float64 { return float64(q.index.pending()) }},
		counter("guardexec_approvals_requested_total", "Requests that this broker has stored.", "", &q.counters.requested),
		counter("guardexec_votes_total", votesHelp, `result="accepted"`, &q.counters.accepted),
		counter("guardexec_votes_total", votesHelp, `result="refused"`, &q.counters.refused),
	}
	for state, count := range q.counters.byOutcome() {
		metrics = append(metrics, counter("guardexec_approvals_resolved_total", "Requests that this broker has resolved.", fmt.Sprintf("state=%q", state), count))
	}
	return metrics
}
