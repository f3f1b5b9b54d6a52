package queue

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/guardexec/guardexec/broker"
)

// maxCachedBytes is the largest request that the index keeps whole.
const maxCachedBytes = 8 << 10

// index is a broker's summary of the store. It is only a cache: refresh reads
// what any broker has written since, at a cost that follows the changes and
// not the length of the queue.
type index struct {
	store *store
	log   *slog.Logger
	// turn is held while refreshing. Unlike a mutex, it can be waited for with a deadline.
	turn chan struct{}
	seen uint64
	// asked numbers the calls of refresh, and served is the last one that a finished read began after.
	asked  atomic.Uint64
	served uint64

	mu   sync.Mutex
	byID map[string]summary
	// order holds the cursors of the pending requests, sorted.
	order []string
	// owned counts the pending requests of each owner.
	owned map[string]int
}

type summary struct {
	id, cursor, owner string
	seq               uint64
	pending           bool
	expires           time.Time
	// waitsUntil is zero if nobody waits.
	waitsUntil time.Time
	// entry is set for a small pending request.
	entry *broker.Entry
}

func (s summary) waitIsOver(now time.Time) bool {
	return !s.waitsUntil.IsZero() && now.After(s.waitsUntil)
}

func newIndex(store *store, log *slog.Logger) *index {
	return &index{store: store, log: log, turn: make(chan struct{}, 1), byID: map[string]summary{}, owned: map[string]int{}}
}

// ownerOf names the agent that a request counts against. The key is part of
// the name, so that no requester can use up another's share.
func ownerOf(request *broker.Request) string {
	return request.Requester.Key + " " + request.Requester.Agent
}

func cursorOf(request *broker.Request) string {
	return fmt.Sprintf("%019d-%s", max(0, request.Created.UnixNano()), request.ID)
}

func idAt(cursor string) string { return cursor[strings.IndexByte(cursor, '-')+1:] }

// refresh takes in every write that was acknowledged before it was called.
// Calls that wait share one read, or a crowd would time out in line for the store.
func (x *index) refresh(ctx context.Context) error {
	call := x.asked.Add(1)
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for x.served < call {
		asked := x.asked.Load()
		message, err := x.store.next(ctx, x.seen)
		if err != nil {
			return err
		} else if message == nil {
			x.served = asked
			break
		}
		x.seen = message.Sequence
		if stored, err := decode(message); err != nil {
			x.log.Warn("skipping a stored request", "subject", message.Subject, "error", err)
		} else {
			x.put(stored)
		}
	}
	return nil
}

func (x *index) put(stored record) {
	request := stored.Request
	next := summary{
		id: request.ID, cursor: cursorOf(request), owner: ownerOf(request),
		seq: stored.seq, pending: stored.Status.State == broker.Pending, expires: request.Expires, waitsUntil: stored.Status.WaitsUntil,
	}
	if next.pending && len(stored.Signed.Bytes) <= maxCachedBytes {
		next.entry = &broker.Entry{Signed: stored.Signed, Status: stored.Status}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(request.ID)
	x.byID[request.ID] = next
	if next.pending {
		at, _ := slices.BinarySearch(x.order, next.cursor)
		x.order = slices.Insert(x.order, at, next.cursor)
		x.owned[next.owner]++
	}
}

func (x *index) forget(id string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(id)
}

func (x *index) remove(id string) {
	old := x.byID[id]
	delete(x.byID, id)
	if !old.pending {
		return
	}
	if at, found := slices.BinarySearch(x.order, old.cursor); found {
		x.order = slices.Delete(x.order, at, at+1)
	}
	if x.owned[old.owner]--; x.owned[old.owner] == 0 {
		delete(x.owned, old.owner)
	}
}

// page returns up to limit pending requests that follow a cursor, and whether more do.
func (x *index) page(after string, limit int) (page []summary, more bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	start, found := slices.BinarySearch(x.order, after)
	if found {
		start++
	}
	end := min(start+limit, len(x.order))
	for _, cursor := range x.order[start:end] {
		page = append(page, x.byID[idAt(cursor)])
	}
	return page, end < len(x.order)
}

// where returns the requests, pending or not, that match.
func (x *index) where(match func(summary) bool) (found []summary) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, request := range x.byID {
		if match(request) {
			found = append(found, request)
		}
	}
	return found
}

// size counts the requests, pending or not.
func (x *index) size() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.byID)
}

func (x *index) pending() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.order)
}

func (x *index) pendingOf(owner string) int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.owned[owner]
}
