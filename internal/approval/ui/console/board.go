package console

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog/story"
)

// maxEnded bounds the requests that are kept after their end, to tell what came of them.
const maxEnded = 30

// gone is the state of a request that left the queue unheard, until the broker says how.
const gone broker.State = "ended"

// boardItem is a request as it was last heard of. It is replaced, never changed.
type boardItem struct {
	broker.Entry
	// place is its turn in the order of arrival, and revision the board's version when it last changed.
	place, revision int
	// words is what a search looks in besides the ids, in lower case.
	words string
}

// board is the queue, and the requests that left it last. Unlike [approver.Queue]
// it outlasts an outage, so that a person keeps their place. It is safe for concurrent use.
type board struct {
	mutex   sync.Mutex
	byID    map[string]*boardItem
	pending []*boardItem // by place
	ended   []*boardItem // newest first
	arrived int
	// unwatched and unanswered say why the watch, or the last probe of the broker, failed.
	unwatched, unanswered error
	version               int
	changed               chan struct{}
}

func newBoard() *board {
	return &board{byID: map[string]*boardItem{}, unwatched: approver.ErrConnecting, changed: make(chan struct{})}
}

// boardSnapshot is a board at one moment.
type boardSnapshot struct {
	pending, ended []*boardItem
	problem        error
	version        int
	// changed is closed when there is a newer one.
	changed <-chan struct{}
}

func (b *board) snapshot() boardSnapshot {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	// The text of a request is not kept for longer than the broker keeps it.
	b.dropEnded(func(old *boardItem) bool { return time.Since(old.Request.Expires) > wire.Afterlife })
	return boardSnapshot{slices.Clone(b.pending), slices.Clone(b.ended), cmp.Or(b.unwatched, b.unanswered), b.version, b.changed}
}

// find returns nil for a request that is not on the board.
func (b *board) find(id string) *boardItem {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.byID[id]
}

// apply takes in an update from [broker.Client.Watch].
func (b *board) apply(update broker.Update) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch update.Change {
	case broker.Disconnected:
		b.unwatched = update.Err
	case broker.Listed:
		b.unwatched, b.unanswered = nil, nil
		listed := map[string]bool{}
		for _, entry := range update.Queue {
			listed[entry.Request.ID] = true
			b.put(entry)
		}
		for _, old := range slices.Clone(b.pending) {
			if entry := old.Entry; !listed[entry.Request.ID] {
				entry.Status.State = gone
				b.put(entry)
			}
		}
	default:
		b.put(update.Entry)
	}
	b.announce()
}

// learn takes in a status that did not come through the watch.
func (b *board) learn(entry broker.Entry) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.put(entry) {
		b.announce()
	}
}

// probed notes whether the broker answers.
func (b *board) probed(err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if (err == nil) != (b.unanswered == nil) {
		b.unanswered = err
		b.announce()
	}
}

func (b *board) announce() {
	b.version++
	close(b.changed)
	b.changed = make(chan struct{})
}

// put reports whether the entry was news.
func (b *board) put(entry broker.Entry) bool {
	id := entry.Request.ID
	old, next := b.byID[id], &boardItem{Entry: entry, revision: b.version + 1}
	if old != nil && old.Status.Digest == entry.Status.Digest {
		if !isNews(old.Status, entry.Status) {
			return false
		}
		next.place, next.words = old.place, old.words
	} else {
		b.arrived++
		next.place, next.words = b.arrived, wordsOf(entry.Request)
	}
	if old != nil {
		if at, found := placeIn(b.pending, old.place); found {
			b.pending = slices.Delete(b.pending, at, at+1)
		}
	}
	if at := slices.Index(b.ended, old); at >= 0 && entry.Status.State != broker.Pending {
		b.ended[at], b.byID[id] = next, next
		return true
	}
	b.dropEnded(func(one *boardItem) bool { return one == old })
	if b.byID[id] = next; entry.Status.State == broker.Pending {
		at, _ := placeIn(b.pending, next.place)
		b.pending = slices.Insert(b.pending, at, next)
	} else if b.ended = slices.Insert(b.ended, 0, next); len(b.ended) > maxEnded {
		oldest := b.ended[maxEnded]
		b.dropEnded(func(one *boardItem) bool { return one == oldest })
	}
	return true
}

func (b *board) dropEnded(drop func(*boardItem) bool) {
	b.ended = slices.DeleteFunc(b.ended, func(one *boardItem) bool {
		if !drop(one) {
			return false
		}
		delete(b.byID, one.Request.ID)
		return true
	})
}

func placeIn(items []*boardItem, place int) (at int, found bool) {
	return slices.BinarySearchFunc(items, place, func(one *boardItem, place int) int { return one.place - place })
}

// isNews keeps a story from running backwards, since the reply to a vote races
// the watch. It does not go by Updated, which comes from several clocks.
func isNews(was, now broker.Status) bool {
	if was.State == gone {
		return now.State != gone
	}
	order := cmp.Or(stageOf(now)-stageOf(was), len(now.Votes)-len(was.Votes))
	return order > 0 || order == 0 && now.Waiting != was.Waiting
}

func stageOf(status broker.Status) int {
	switch {
	case status.Outcome.Final():
		return 3
	case status.Outcome != nil:
		return 2
	case status.State != broker.Pending:
		return 1
	}
	return 0
}

// has reports whether a search finds a word, which is in lower case.
func (one *boardItem) has(word string) bool {
	return strings.Contains(one.words, word) || story.NamesID(word, one.Request.ID, one.Request.AuditID, one.Request.Requester.Session)
}

func wordsOf(request *broker.Request) string {
	who := request.Requester
	words := []string{request.Command, request.PartOf, request.Description, request.Cwd, request.Node, who.Agent, who.User, who.Host}
	for _, finding := range request.Findings {
		words = append(words, finding.Rule)
	}
	return strings.ToLower(strings.Join(words, "\n"))
}
