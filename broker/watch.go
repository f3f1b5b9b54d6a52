package broker

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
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
	// One channel keeps the three kinds in the order in which they arrived.
	announcements := make(chan *nats.Msg, watchBacklog)
	for _, subject := range []string{wire.Requested, wire.Progress, wire.Resolved} {
		subscription, err := c.conn.ChanSubscribe(subject+"*", announcements)
		if err != nil {
			return err
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}
	watch := watcher{client: c, report: report, pending: map[string]Entry{}}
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
	clear(w.pending)
	for _, entry := range queue {
		w.pending[entry.Request.ID] = entry
	}
	w.listed, w.down = true, false
	w.report(Update{Change: Listed, Queue: queue})
	return relistInterval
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
	if err != nil {
		return
	}
	if _, known := w.pending[request.ID]; known {
		return
	}
	entry := Entry{Signed: signed, Request: request, Status: Status{
		Version: wire.Version, ID: request.ID, Digest: signed.Digest(), State: Pending,
		By: []string{}, Votes: []Vote{}, Updated: request.Created,
	}}
	w.pending[request.ID] = entry
	w.report(Update{Change: Requested, Entry: entry})
}

func (w *watcher) changed(message *nats.Msg) {
	var status Status
	if json.Unmarshal(message.Data, &status) != nil {
		return
	}
	entry, known := w.pending[status.ID]
	if !known || status.Digest != entry.Status.Digest {
		return
	}
	isNews := len(status.Votes) > len(entry.Status.Votes)
	entry.Status = status
	if status.State != Pending {
		delete(w.pending, status.ID)
		w.report(Update{Change: Resolved, Entry: entry})
	} else if isNews {
		w.pending[status.ID] = entry
		w.report(Update{Change: Voted, Entry: entry})
	}
}
