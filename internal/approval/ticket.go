package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	ticketVersion = 1
	lockDeadline  = 20 * time.Second
)

// ticket is this machine's record of a request that it made.
type ticket struct {
	Version int `json:"v"`
	// Entry's status is this machine's own conclusion, not a broker's word.
	broker.Entry
	// Remains takes the place of the signed request once that is of no more use.
	Remains *broker.Request `json:"remains,omitempty"`
	Series  string          `json:"series"`
	// RequestID is that of the command which first asked, in the audit log.
	RequestID string `json:"requestId"`
	// Midway is set for an exec that the gate caught.
	Midway bool `json:"midway,omitempty"`
	// Deed recognises the act again after a denial, unless a person has Lifted that.
	Deed   *deed `json:"deed,omitempty"`
	Lifted bool  `json:"lifted,omitempty"`
	// Anchor is the change time of unspent/ID, in nanoseconds.
	Anchor int64 `json:"anchor,omitempty"`
}

func (t *ticket) open() bool { return t.Status.State == broker.Pending }

func (t *ticket) overdue() bool { return !time.Now().Before(t.Request.Expires) }

// ledger is the directory of tickets:
//
//	open/ID       a ticket that awaits its answer
//	closed/ID     a ticket that has one
//	spent/NONCE   exists once the approval has been used
//	unspent/ID    exists until then, and tells the directory from a copy of it
//	series/HASH   the ids of the live tickets for one command
//
// and of empty files that point to tickets:
//
//	denied/ID     it was denied lately
//	waiting/ID.*  locked by a call that waits for it
//	runs/CALL/ID  that call went ahead on it, and has not ended
//	unsent/ID     the broker has yet to hear its outcome
type ledger string

func ledgerOf(cfg *config.Config) ledger { return ledger(filepath.Join(cfg.Dirs.State, "approvals")) }

func (l ledger) path(kind, name string) string { return filepath.Join(string(l), kind, name) }

func (l ledger) mark(kind, id string) error {
	if err := os.MkdirAll(l.path(kind, ""), 0o700); err != nil {
		return err
	}
	return os.WriteFile(l.path(kind, id), nil, 0o600)
}

// lock guards every change but spending. It is never held across the network.
func (l ledger) lock(ctx context.Context) (unlock func(), err error) {
	return statefile.Lock(ctx, l.path("", "lock"), lockDeadline)
}

// load returns fs.ErrNotExist for an id that this machine has no ticket for.
func (l ledger) load(id string) (*ticket, error) {
	if len(id) != wire.IDLength || !wire.IsIDPrefix(id) {
		return nil, fs.ErrNotExist
	}
	// In this order, a ticket that is being closed is found in one place or the other.
	data, err := os.ReadFile(l.path("open", id))
	if closed, closedErr := os.ReadFile(l.path("closed", id)); !errors.Is(closedErr, fs.ErrNotExist) {
		data, err = closed, closedErr
	}
	if err != nil {
		return nil, err
	}
	var loaded ticket
	err = json.Unmarshal(data, &loaded)
	if loaded.Version > ticketVersion {
		return nil, fmt.Errorf("the ticket of request %s has version %d, and this build of guardexec reads version %d", id, loaded.Version, ticketVersion)
	}
	if loaded.Remains != nil && !loaded.open() {
		loaded.Request = loaded.Remains
	} else if err == nil {
		err = loaded.Open()
	}
	if err != nil || loaded.Request.ID != id {
		return nil, fmt.Errorf("the ticket of request %s is damaged, so it counts as one that %w", id, fs.ErrNotExist)
	}
	return &loaded, nil
}

func (l ledger) save(saved *ticket) error {
	if !saved.needsText() {
		saved = saved.withoutText()
	}
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	id := saved.Request.ID
	if saved.open() {
		return statefile.Create(l.path("open", id), data, 0o600)
	}
	if err := statefile.Replace(l.path("closed", id), data, 0o600); err != nil {
		return err
	}
	_ = os.Remove(l.path("open", id)) // load prefers the closed one
	return nil
}

// ids lists the open or the closed tickets.
func (l ledger) ids(kind string) []string {
	entries, _ := os.ReadDir(l.path(kind, "")) // no directory, no tickets
	ids := make([]string, 0, len(entries))
	for _, entry := range entries {
		if wire.IsIDPrefix(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// series returns the tickets that were live when one was last added for a command.
func (l ledger) series(hash string) ([]*ticket, error) {
	data, err := os.ReadFile(l.path("series", hash))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var tickets []*ticket
	for id := range strings.FieldsSeq(string(data)) {
		if loaded, err := l.load(id); err == nil {
			tickets = append(tickets, loaded)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return tickets, nil
}

func (l ledger) saveSeries(hash string, tickets []*ticket) error {
	var ids []string
	for _, member := range tickets {
		ids = append(ids, member.Request.ID)
	}
	return statefile.Replace(l.path("series", hash), []byte(strings.Join(ids, "\n")+"\n"), 0o600)
}

func (l ledger) noncePath(t *ticket) string { return l.path("spent", filepath.Base(t.Request.Nonce)) }

var errSpent = errors.New("the approval has been used")

// spend uses up a ticket's nonce. Of any number of callers, one succeeds.
func (l ledger) spend(t *ticket) error {
	if l.wasRestored(t) {
		return errSpent
	}
	path := l.noncePath(t)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	marker, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errSpent
	} else if err != nil {
		return err
	}
	return errors.Join(marker.Sync(), marker.Close(), statefile.SyncDir(filepath.Dir(path)), l.dropAnchor(t))
}

// spent is also true of a ticket from a backup, which may have been used since.
func (l ledger) spent(t *ticket) bool {
	_, err := os.Lstat(l.noncePath(t))
	return !errors.Is(err, fs.ErrNotExist) || l.wasRestored(t)
}

// prune deletes the closed tickets that can no longer matter. A spent nonce
// goes only after its ticket, and long after the ticket could be redeemed.
func (l ledger) prune(ctx context.Context, keep time.Duration) error {
	for _, id := range l.ids("closed") {
		if info, err := os.Stat(l.path("closed", id)); err != nil || time.Since(info.ModTime()) < keep {
			continue
		}
		if old, err := l.load(id); err == nil && time.Since(old.Request.Expires) > keep {
			if err := l.remove(ctx, old); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l ledger) remove(ctx context.Context, old *ticket) error {
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	paths := []string{l.path("open", old.Request.ID), l.path("closed", old.Request.ID), l.noncePath(old), l.anchorPath(old), l.path("denied", old.Request.ID)}
	if outcome := old.Status.Outcome; outcome != nil && outcome.AuditID != "" {
		_ = os.RemoveAll(l.path("runs", filepath.Base(outcome.AuditID))) // left by a run whose end was never reported
	}
	series := filepath.Base(old.Series)
	if members, err := l.series(series); err == nil && !slices.ContainsFunc(members, func(t *ticket) bool { return t.Request.ID != old.Request.ID }) {
		paths = append(paths, l.path("series", series))
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
