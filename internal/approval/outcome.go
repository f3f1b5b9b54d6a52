package approval

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// An outcome is news for approvers and decides nothing, so no failure to keep one stops a command.

// keepOutcome puts an outcome into an approved ticket, from where the service sends it.
func (l ledger) keepOutcome(ctx context.Context, id string, outcome broker.Outcome) {
	unlock, err := l.lock(context.WithoutCancel(ctx))
	if err != nil {
		return
	}
	defer unlock()
	own, err := l.load(id)
	if err != nil || own.Status.Outcome.Final() {
		return
	}
	outcome.Time, outcome.Reason = time.Now().UTC(), cut(tokenmask.Text(outcome.Reason), maxValueBytes)
	if own.Status.Outcome = &outcome; l.save(own) == nil {
		_ = l.mark("unsent", id)
	}
}

// noteStart ties a ticket to the call that goes ahead on it, so that Follow finds it.
func (l ledger) noteStart(ctx context.Context, c *claim, own *ticket) {
	if call := c.Origin.RequestID; call != "" && own.Status.Outcome == nil {
		_ = l.mark(filepath.Join("runs", filepath.Base(call)), own.Request.ID)
		l.keepOutcome(ctx, own.Request.ID, broker.Outcome{Fate: broker.Started, AuditID: call})
	}
}

// Follow takes the end of an approved command from its audit record.
func Follow(ctx context.Context, settings *config.Config, record audit.Record) {
	if record.Event != audit.ExecFinished && record.Event != audit.CommandBlocked || record.RequestID == "" {
		return
	}
	l, run := ledgerOf(settings), filepath.Join("runs", filepath.Base(record.RequestID))
	for _, id := range l.ids(run) {
		outcome := broker.Outcome{Fate: broker.Ran, ExitCode: record.ExitCode, Reason: cmp.Or(record.Failure, record.Signal), AuditID: record.RequestID}
		if record.Event == audit.CommandBlocked {
			outcome.Fate, outcome.Reason = broker.NotRun, cmp.Or(record.Reason, "the policy stopped it")
		} else if record.ExitCode == nil && record.Reason != "" {
			outcome.Reason = record.Reason
		} else if own, err := l.load(id); err == nil && own.Midway && record.ExitCode != nil {
			outcome.ExitCode, outcome.Reason = nil, fmt.Sprintf("the command that it was part of ended with exit %d", *record.ExitCode)
		}
		l.keepOutcome(ctx, id, outcome)
		_ = os.Remove(l.path(run, id))
		_ = os.Remove(l.path(run, "")) // once it is empty
	}
}

// Settled gives a caller on this machine a moment to take up an approval, and adds what came of that to the entry.
func (rs Requests) Settled(ctx context.Context, entry broker.Entry) broker.Entry {
	for deadline := time.Now().Add(2 * time.Second); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		_, waits := rs.ledger().seats(entry.Request.ID)
		own, err := rs.ledger().load(entry.Request.ID)
		if err != nil || own.Status.Digest != entry.Status.Digest {
			break
		}
		if entry.Status.Outcome, entry.Status.Waiting = own.Status.Outcome, waits; own.Status.Outcome != nil || !waits {
			break
		}
	}
	return entry
}

// sendOutcome hands a ticket's outcome to the broker. An error means that it should be tried again.
func (rs Requests) sendOutcome(ctx context.Context, conn *nats.Conn, id string) error {
	l := rs.ledger()
	own, err := l.load(id)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (own.Status.Outcome == nil || time.Since(own.Request.Expires) > wire.Afterlife) {
		return os.Remove(l.path("unsent", id))
	} else if err != nil {
		return err
	}
	key, err := identity.RequesterKey(rs.Config)
	if err != nil {
		return err
	}
	text, _ := json.Marshal(own.Status.Outcome) // it was read from JSON
	signed := wire.SignedOutcome{Outcome: string(text)}
	signed.Signature = ed25519.Sign(key, signed.SignedBytes(own.Status.Digest))
	data, _ := json.Marshal(signed) // a string and bytes always encode
	_, err = wire.Try[broker.Status](ctx, conn, &nats.Msg{Subject: wire.Report + id, Data: data})
	if refusal, refused := errors.AsType[*wire.Refusal](err); err != nil && (!refused || refusal.Code == wire.Unavailable) {
		return err
	}
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if now, err := l.load(id); err == nil && now.Status.Outcome.Final() != own.Status.Outcome.Final() {
		return nil // the command has ended meanwhile, which is sent next
	}
	return os.Remove(l.path("unsent", id))
}

// passOn tells the broker of callers that were killed, and of outcomes. After a failure it pauses, for longer each time.
func (c *collector) passOn(ctx context.Context) {
	if time.Now().Before(c.resume) {
		return
	}
	var err error
	for _, id := range c.ledger().deserted() {
		if err == nil {
			err = c.tellLeft(ctx, c.conn, id)
		}
	}
	for _, id := range c.ledger().ids("unsent") {
		if err == nil {
			err = c.sendOutcome(ctx, c.conn, id)
		}
	}
	if err == nil {
		c.pause = 0
		return
	}
	c.pause = min(max(2*c.pause, collectInterval), time.Minute)
	c.resume = time.Now().Add(c.pause)
}
