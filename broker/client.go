package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/approval/wire"
)

// ErrNoBroker reports that no broker could answer, even after several tries.
var ErrNoBroker = wire.ErrNoBroker

// Client is an approver's side of the protocol. It is safe for concurrent use.
// Its calls retry through a restart or an election, and give up within seconds.
type Client struct {
	conn *nats.Conn
	only func(*Request) bool
}

// NewClient uses a connection that has an approver's rights.
func NewClient(conn *nats.Conn) *Client { return &Client{conn: conn} }

// Page is a part of the queue, oldest first.
type Page struct {
	Entries []Entry `json:"entries"`
	// Next continues the list. It is empty on the last page.
	Next string `json:"next"`
	// Total counts all pending requests.
	Total int `json:"total"`
}

// List returns the pending requests that follow a page's Next, or the first
// ones for "". It leaves out any whose signature is not valid.
func (c *Client) List(ctx context.Context, after string) (Page, error) {
	query, err := json.Marshal(wire.ListQuery{After: after})
	if err != nil {
		return Page{}, err
	}
	page, err := wire.Call[Page](ctx, c.conn, &nats.Msg{Subject: wire.List, Data: query})
	if err != nil {
		return Page{}, err
	}
	if page.Next != "" && page.Next <= after {
		return Page{}, errors.New("the broker's list does not advance")
	}
	for i := range page.Entries {
		if page.Entries[i].Open() != nil {
			page.Entries[i].Request = nil
		}
	}
	page.Entries = slices.DeleteFunc(page.Entries, func(entry Entry) bool { return entry.Request == nil })
	return page, nil
}

// Pending returns every page of List.
func (c *Client) Pending(ctx context.Context) ([]Entry, error) {
	var entries []Entry
	for after := ""; ; {
		page, err := c.List(ctx, after)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page.Entries...)
		if after = page.Next; after == "" {
			return entries, nil
		}
	}
}

// Get returns the request whose id starts with prefix. It is an error if there
// are several. A request that has been resolved is kept for a while.
func (c *Client) Get(ctx context.Context, prefix string) (Entry, error) {
	prefix = strings.ToLower(prefix)
	if !wire.IsIDPrefix(prefix) {
		return Entry{}, fmt.Errorf("%.40q is not the id of a request: an id is up to %d hex digits", prefix, wire.IDLength)
	}
	entry, err := wire.Call[Entry](ctx, c.conn, &nats.Msg{Subject: wire.Get + prefix})
	if err != nil {
		return Entry{}, err
	}
	if err := entry.Open(); err != nil {
		return Entry{}, err
	}
	if !strings.HasPrefix(entry.Request.ID, prefix) {
		return Entry{}, fmt.Errorf("the broker answered with request %s when asked for %s", entry.Request.ID, prefix)
	}
	return entry, nil
}

// Vote sends a signed vote on the request with this id. When it returns nil the
// vote is stored; otherwise the error says why it was refused.
func (c *Client) Vote(ctx context.Context, id string, vote Vote) (Status, error) {
	if len(id) != wire.IDLength || !wire.IsIDPrefix(id) {
		return Status{}, fmt.Errorf("%.40q is not the whole id of a request", id)
	}
	if err := vote.Verify(vote.Digest); err != nil {
		return Status{}, err
	}
	data, err := json.Marshal(vote)
	if err != nil {
		return Status{}, err
	}
	return wire.Call[Status](ctx, c.conn, &nats.Msg{Subject: wire.Vote + id, Data: data})
}

// Attend tells callers who ask that a person is watching the queue, until stop
// is called. They then wait longer for an answer.
func (c *Client) Attend() (stop func(), err error) {
	subscription, err := c.conn.Subscribe(wire.Presence, func(question *nats.Msg) {
		var about Request
		if json.Unmarshal(question.Data, &about) == nil && !c.wants(&about) {
			return
		}
		// The asker picks the reply subject, and must not steer it elsewhere.
		if strings.HasPrefix(question.Reply, wire.Present) {
			_ = question.Respond([]byte("{}")) // a lost answer only shortens a wait
		}
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = subscription.Unsubscribe() }, nil
}
