package approval

// A backup holds approvals as they were, and not the spending that came after it.
// Two things keep a restore from bringing them back to life. Each ticket names the
// change time of a file, which no copy can have. A snapshot of the whole disk keeps
// even that, so a broker that has heard of a run has a veto.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
)

func (l ledger) anchorPath(t *ticket) string { return l.path("unspent", t.Request.ID) }

func changeTime(path string) (int64, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return 0, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return stat.Ctim.Nano(), nil
}

// anchor ties a new ticket to this very directory.
func (l ledger) anchor(t *ticket) (err error) {
	if err := statefile.Replace(l.anchorPath(t), nil, 0o600); err != nil {
		return err
	}
	t.Anchor, err = changeTime(l.anchorPath(t))
	return err
}

// wasRestored reports whether a ticket's anchor is gone, or a copy. An older build made none.
func (l ledger) wasRestored(t *ticket) bool {
	changed, err := changeTime(l.anchorPath(t))
	return t.Anchor != 0 && (err != nil || changed != t.Anchor)
}

// dropAnchor is part of spending, since a restore may leave alone a file that has not changed.
func (l ledger) dropAnchor(t *ticket) error {
	if t.Anchor == 0 {
		return nil
	}
	if err := os.Remove(l.anchorPath(t)); err != nil {
		return err
	}
	return statefile.SyncDir(filepath.Dir(l.anchorPath(t)))
}

// spendIfReported spends a ticket on which, by the broker's word, this machine has already reported.
func (l ledger) spendIfReported(t *ticket, claimed broker.Status) error {
	if claimed.Outcome == nil || claimed.Digest != t.Status.Digest {
		return nil
	}
	if err := l.spend(t); !errors.Is(err, errSpent) {
		return err
	}
	return nil
}

// consult asks a shared broker about an approval that has lain on the disk. An
// embedded one lies on the same disk, and so knows no better.
func (rs Requests) consult(ctx context.Context, own *ticket) error {
	if !rs.Config.NATS.External() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*wire.TryDeadline)
	defer cancel()
	conn, err := service.Connect(ctx, rs.Config, service.Requester)
	if errors.Is(err, service.ErrLogin) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w: %w", errUnanswered, err)
	}
	defer conn.Close()
	status, err := wire.Call[broker.Status](ctx, conn, own.submission())
	if refusal, refused := errors.AsType[*wire.Refusal](err); err != nil && (!refused || refusal.Code == wire.Unavailable) {
		return fmt.Errorf("%w: %w", errUnanswered, err)
	}
	if status.State == broker.Pending { // JetStream had lost the request, and has just taken it again
		_, _ = rs.sendWithdrawal(ctx, conn, own, "it was approved before") // else it expires
	}
	return rs.ledger().spendIfReported(own, status)
}
