package broker

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/approval/wire"
)

// Change says what an Update reports.
type Change string

// The changes.
const (
	// Listed gives the whole queue, in Update.Queue, in place of all that was
	// known. It comes first, after a reconnection, and now and then.
	Listed Change = "listed"
	// Requested, Voted and Resolved give one request, in Update.Entry.
	Requested Change = "requested"
	Voted     Change = "voted"
	Resolved  Change = "resolved"
	// WaitChanged gives a request, pending or approved, whose Status.Waiting has changed.
	WaitChanged Change = "waiting"
	// Followed gives a request that this watch saw approved, with a new Status.Outcome.
	Followed Change = "outcome"
	// Disconnected says, in Update.Err, why nothing will come until the next Listed.
	Disconnected Change = "disconnected"
)

// Update is a change to the queue.
type Update struct {
	Change Change
	Queue  []Entry
	Entry  Entry
	Err    error
}

const (
	// Announcements can be lost, so the queue is listed again this often.
	relistInterval = 30 * time.Second
	retryInterval  = time.Second
	watchBacklog   = 8192
)

// Watch reports the queue and each change to it, from one goroutine, until ctx
// ends (it then returns nil) or the connection is closed for good.
func (c *Client) Watch(ctx context.Context, report func(Update)) error {
	link := c.conn.StatusChanged(nats.CONNECTED, nats.RECONNECTING, nats.CLOSED)
	defer c.conn.RemoveStatusListener(link)
	// One channel keeps all kinds in the order in which they arrived.
	announcements := make(chan *nats.Msg, watchBacklog)
	for _, subject := range []string{wire.Requested, wire.Progress, wire.Resolved, wire.Waiting, wire.Outcome} {
		subscription, err := c.conn.ChanSubscribe(subject+"*", announcements)
		if err != nil {
			return err
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}
	watch := watcher{client: c, report: report, pending: map[string]Entry{}, approved: map[string]Entry{}}
	relist := time.NewTimer(0)
	defer relist.Stop()
	for !c.conn.IsClosed() {
		select {
		case <-ctx.Done():
			return nil
		case <-link:
			relist.Reset(watch.list(ctx))
		case <-relist.C:
			relist.Reset(watch.list(ctx))
		case message := <-announcements:
			watch.hear(message)
		}
	}
	return nats.ErrConnectionClosed
}

type watcher struct {
	client  *Client
	report  func(Update)
	pending map[string]Entry
	// approved holds the requests whose outcome is yet to come.
	approved map[string]Entry
	// listed and down say which of Listed and Disconnected was reported last.
	listed, down bool
}

// list returns how long to wait before the next time.
func (w *watcher) list(ctx context.Context) time.Duration {
	var queue []Entry
	err := errors.New("the connection to NATS is lost")
	if w.client.conn.IsConnected() {
		queue, err = w.client.Pending(ctx)
	}
	if err != nil {
		if !w.down && ctx.Err() == nil {
			w.report(Update{Change: Disconnected, Err: err})
		}
		w.listed, w.down = false, true
		return retryInterval
	}
	queue = slices.DeleteFunc(queue, func(entry Entry) bool { return !w.client.wants(entry.Request) })
	clear(w.pending)
	for _, entry := range queue {
		w.pending[entry.Request.ID] = entry
	}
	missed := w.down
	w.listed, w.down = true, false
	w.report(Update{Change: Listed, Queue: queue})
	for id, entry := range w.approved {
		if time.Since(entry.Request.Expires) > wire.Afterlife {
			delete(w.approved, id)
		} else if missed {
			if now, err := w.client.Get(ctx, id); err == nil {
				w.follow(entry, now.Status)
			}
		}
	}
	return relistInterval
}

// follow reports what is new in the status of an approved request.
func (w *watcher) follow(entry Entry, status Status) {
	was := entry.Status
	if status.Digest != was.Digest || status.State != Approved || status.Updated.Before(was.Updated) && !status.Outcome.Final() {
		return
	}
	entry.Status = status
	if w.approved[status.ID] = entry; status.Outcome.Final() {
		delete(w.approved, status.ID)
	}
	if status.Outcome.Final() || status.Outcome != nil && was.Outcome == nil {
		w.report(Update{Change: Followed, Entry: entry})
	} else if status.Waiting != was.Waiting {
		w.report(Update{Change: WaitChanged, Entry: entry})
	}
}

func (w *watcher) hear(message *nats.Msg) {
	switch {
	case !w.listed: // the coming list will have it
	case strings.HasPrefix(message.Subject, wire.Requested):
		w.requested(message)
	default:
		w.changed(message)
	}
}

func (w *watcher) requested(message *nats.Msg) {
	signature, _ := base64.StdEncoding.DecodeString(message.Header.Get(wire.SignatureHeader)) // Open refuses a bad one
	signed := Signed{Bytes: message.Data, Signature: signature}
	request, err := signed.Open()
	if err != nil || !w.client.wants(request) {
		return
	}
	if _, known := w.pending[request.ID]; known {
		return
	}
	entry := Entry{Signed: signed, Request: request, Status: Status{
		Version: wire.Version, ID: request.ID, Digest: signed.Digest(), State: Pending,
		By: []string{}, Votes: []Vote{}, Updated: request.Created,
	}}
	if wait, said := wire.WaitOf(message); said {
		entry.Status.Waiting, entry.Status.Progress = wait > 0, request.Progress(nil)
	}
	w.pending[request.ID] = entry
	w.report(Update{Change: Requested, Entry: entry})
}

func (w *watcher) changed(message *nats.Msg) {
	var status Status
	if json.Unmarshal(message.Data, &status) != nil {
		return
	}
	if entry, known := w.approved[status.ID]; known {
		w.follow(entry, status)
		return
	}
	entry, known := w.pending[status.ID]
	if !known || status.Digest != entry.Status.Digest {
		return
	}
	was := entry.Status
	entry.Status = status
	if status.State != Pending {
		delete(w.pending, status.ID)
		if status.State == Approved && !status.Outcome.Final() {
			w.approved[status.ID] = entry
		}
		w.report(Update{Change: Resolved, Entry: entry})
	} else if len(status.Votes) > len(was.Votes) {
		w.pending[status.ID] = entry
		w.report(Update{Change: Voted, Entry: entry})
	} else if len(status.Votes) == len(was.Votes) && status.Waiting != was.Waiting {
		w.pending[status.ID] = entry
		w.report(Update{Change: WaitChanged, Entry: entry})
	}
}
