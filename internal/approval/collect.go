package approval

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	collectInterval = time.Second
	// Each open ticket is asked after this often, in case its answer was lost.
	askAfterInterval = 4 * time.Minute
	pruneInterval    = 10 * time.Minute
	// ticketAfterlife is how long a ticket outlives its expiry and any remembered denial.
	ticketAfterlife = 24 * time.Hour
)

// Task takes in the answers to this machine's requests while no command waits
// for them, so that each is recorded when it happens and a grant holds at once.
func Task() service.Task {
	return service.Task{Name: "answers", Run: func(ctx context.Context, instance *service.Instance) error {
		if !service.Requester.Configured(instance.Config.NATS) {
			return nil
		}
		conn, err := instance.Connect(ctx, service.Requester)
		if err != nil {
			return err
		}
		c := &collector{Requests: Requests{Config: instance.Config}, conn: conn, log: instance.Log, due: map[string]time.Time{}}
		c.closed.ledger = c.ledger()
		instance.StayWhile(c.waiting.Load)
		return c.run(ctx)
	}}
}

type collector struct {
	Requests
	conn *nats.Conn
	log  *slog.Logger
	// due says when each open ticket next needs attention.
	due     map[string]time.Time
	closed  forgetter
	waiting atomic.Bool
	// pause and resume hold passOn back after a failure.
	pause  time.Duration
	resume time.Time
	// followed is the last audit record that followKilled has seen.
	followed uint64
}

func (c *collector) run(ctx context.Context) error {
	link := c.conn.StatusChanged(nats.CONNECTED)
	_, err := c.conn.Subscribe(wire.Resolved+"*", func(message *nats.Msg) {
		var status broker.Status
		if json.Unmarshal(message.Data, &status) == nil {
			_, err := c.accept(ctx, status)
			c.report(ctx, err)
		}
	})
	if err != nil {
		return err
	}
	tend, prune := time.NewTicker(collectInterval), time.NewTimer(0)
	defer tend.Stop()
	defer prune.Stop()
	for missed := true; ; {
		c.tend(ctx, missed)
		c.followKilled(ctx)
		c.passOn(ctx)
		missed = false
		select {
		case <-ctx.Done():
			return nil
		case <-link:
			missed, c.resume = true, time.Time{}
		case <-tend.C:
		case <-prune.C:
			c.report(ctx, c.ledger().prune(ctx, ticketAfterlife+time.Duration(c.Config.Approvals.RememberDenial)))
			prune.Reset(pruneInterval)
		}
	}
}

// tend looks after the open tickets that are due, or all if answers may have been missed.
func (c *collector) tend(ctx context.Context, missed bool) {
	ids, open := c.ledger().ids("open"), map[string]bool{}
	holdsText, err := c.closed.sweep(ctx)
	c.report(ctx, err)
	// A denial can be lifted from another machine only while this one listens.
	c.waiting.Store(len(ids) > 0 || holdsText || c.Config.NATS.External() && slices.ContainsFunc(c.denials(), c.live))
	reachable := true
	for _, id := range ids {
		open[id] = true
		due, known := c.due[id]
		if known && !missed && time.Now().Before(due) || ctx.Err() != nil {
			continue
		}
		own, err := c.ledger().load(id)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !own.open() {
			_ = os.Remove(c.ledger().path("open", id)) // left by a crash, or damaged
			continue
		}
		c.due[id] = time.Now().Add(askAfterInterval)
		if err == nil {
			// A ticket that has just appeared is being submitted by its maker.
			err = c.lookAfter(ctx, own, reachable && (known || missed))
		}
		if errors.Is(err, errUnanswered) {
			reachable = false
		} else {
			c.report(ctx, err)
		}
	}
	maps.DeleteFunc(c.due, func(id string, _ time.Time) bool { return !open[id] })
}

func (c *collector) lookAfter(ctx context.Context, own *ticket, ask bool) (err error) {
	id, expires := own.Request.ID, own.Request.Expires
	if ask {
		status, callErr := wire.Call[broker.Status](ctx, c.conn, own.submission())
		if own, err = c.answered(ctx, own, status, callErr); own == nil {
			return err
		}
		if err == nil && own.open() && c.ledger().wasRestored(own) { // nobody should approve it in vain
			if own, err = c.withdraw(ctx, c.conn, own, "the machine that asked was restored from a backup"); own == nil {
				return err
			}
		}
	}
	if !ask || err != nil {
		c.due[id] = time.Now().Add(askAfterInterval / 4)
	}
	if expires.Before(c.due[id]) {
		c.due[id] = expires
	}
	if own.open() && own.overdue() {
		_, closeErr := c.close(ctx, own, broker.Status{State: broker.Expired})
		c.report(ctx, closeErr)
	}
	return err
}

func (c *collector) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		c.log.Warn("cannot take in an answer", "error", err)
	}
}
