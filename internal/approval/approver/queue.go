package approver

import (
	"errors"
	"slices"
	"sync"

	"github.com/guardexec/guardexec/broker"
)

// Queue is the pending requests as a watch has reported them, oldest first.
// It is safe for concurrent use.
type Queue struct {
	mutex   sync.Mutex
	entries []broker.Entry
	problem error
	changed chan struct{}
}

// NewQueue returns a queue that is not live until its first update.
func NewQueue() *Queue {
	return &Queue{problem: ErrConnecting, changed: make(chan struct{})}
}

// ErrConnecting is a queue's problem until it has been listed once.
var ErrConnecting = errors.New("still connecting")

// Apply takes in an update from [broker.Client.Watch].
func (q *Queue) Apply(update broker.Update) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	isSubject := func(entry broker.Entry) bool { return entry.Status.ID == update.Entry.Status.ID }
	switch update.Change {
	case broker.Listed:
		q.entries, q.problem = slices.Clone(update.Queue), nil
	case broker.Disconnected:
		q.entries, q.problem = nil, update.Err
	case broker.Requested:
		q.entries = append(q.entries, update.Entry)
	case broker.Voted, broker.WaitChanged:
		if at := slices.IndexFunc(q.entries, isSubject); at >= 0 {
			q.entries[at] = update.Entry
		}
	case broker.Resolved:
		q.entries = slices.DeleteFunc(q.entries, isSubject)
	}
	close(q.changed)
	q.changed = make(chan struct{})
}

// Snapshot is a queue at one moment.
type Snapshot struct {
	Entries []broker.Entry
	// Problem says why the queue is not live.
	Problem error
	// Changed is closed when there is a newer snapshot.
	Changed <-chan struct{}
}

// Snapshot returns the queue as it is now.
func (q *Queue) Snapshot() Snapshot {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return Snapshot{Entries: slices.Clone(q.entries), Problem: q.problem, Changed: q.changed}
}

// Find returns the pending request with this id.
func (s Snapshot) Find(id string) (broker.Entry, bool) {
	at := slices.IndexFunc(s.Entries, func(entry broker.Entry) bool { return entry.Request.ID == id })
	if at < 0 {
		return broker.Entry{}, false
	}
	return s.Entries[at], true
}
