package approval

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// sit marks this call as waiting for a ticket, by a lock that also ends when the process is killed.
func (l ledger) sit(ctx context.Context, id string) (rise func()) {
	rise, err := statefile.Lock(ctx, l.path("waiting", id+"."+randomHex(wire.IDLength)), time.Second)
	if err != nil {
		return func() {} // the broker still ends the wait on time
	}
	return rise
}

// seats returns the marks of the calls that have left a ticket, and whether any other still waits.
func (l ledger) seats(id string) (empty []string, taken bool) {
	entries, _ := os.ReadDir(l.path("waiting", "")) // no directory, nobody waits
	for _, entry := range entries {
		if path := l.path("waiting", entry.Name()); seatOf(entry) != id {
			continue
		} else if isLocked(path) {
			taken = true
		} else {
			empty = append(empty, path)
		}
	}
	return empty, taken
}

func seatOf(entry os.DirEntry) string {
	return entry.Name()[:len(entry.Name())-len(filepath.Ext(entry.Name()))]
}

// deserted lists the tickets that a call has left without the broker having been told.
func (l ledger) deserted() (ids []string) {
	entries, _ := os.ReadDir(l.path("waiting", "")) // as above
	for _, entry := range entries {
		if !isLocked(l.path("waiting", entry.Name())) {
			ids = append(ids, seatOf(entry))
		}
	}
	return slices.Compact(ids)
}

func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	// A shared lock, so that two who look do not take each other for a waiter.
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// tellLeft tells the broker if the last caller has left an open ticket. After a failure the marks stay, for the service.
func (rs Requests) tellLeft(ctx context.Context, conn *nats.Conn, id string) error {
	empty, taken := rs.ledger().seats(id)
	if own, err := rs.ledger().load(id); err == nil && own.open() && !own.overdue() && !taken {
		if _, err := wire.Try[broker.Status](ctx, conn, wire.SetWait(own.submission(), 0)); err != nil {
			return err
		}
	}
	for _, path := range empty {
		_ = os.Remove(path) // one that stays is only told again
	}
	return nil
}

// announcement is the ticket's submission, with how long this call will wait.
func (w *waiter) announcement() *nats.Msg {
	left := time.Until(w.until)
	if left < time.Millisecond {
		return w.own.submission() // others may be waiting
	}
	return wire.SetWait(w.own.submission(), left)
}

// leave ends the wait, without holding the caller up for a broker that is away.
func (w *waiter) leave(ctx context.Context) {
	if w.rise == nil {
		return
	}
	w.rise()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), presenceDeadline)
	defer cancel()
	_ = w.tellLeft(ctx, w.conn, w.seat) // else the service does
	w.rise = nil
}
