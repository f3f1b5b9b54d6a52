package queue

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

const (
	maxPageEntries = 200
	// maxPageBytes keeps a page, in base64 and with its votes, inside one message.
	maxPageBytes = broker.MaxRequestBytes
)

func (q *Queue) list(ctx context.Context, _ string, message *nats.Msg) (any, error) {
	var query wire.ListQuery
	if err := json.Unmarshal(message.Data, &query); len(message.Data) > 0 && err != nil {
		return nil, wire.Refuse(wire.Invalid, "the query cannot be read: %v", err)
	}
	if query.Limit < 1 || query.Limit > maxPageEntries {
		query.Limit = maxPageEntries
	}
	if err := q.index.refresh(ctx); err != nil {
		return nil, err
	}
	page := broker.Page{Entries: []broker.Entry{}, Total: q.index.pending()}
	candidates, more := q.index.page(query.After, query.Limit)
	size := 0
	for _, candidate := range candidates {
		entry, err := q.entryOf(ctx, candidate)
		if err != nil {
			return nil, err
		}
		if entry.Status.State == broker.Pending {
			if size += sizeOf(entry); size > min(maxPageBytes, int(q.conn.MaxPayload()/2)) && len(page.Entries) > 0 {
				return page, nil
			}
			page.Entries = append(page.Entries, entry)
		}
		page.Next = candidate.cursor
	}
	if !more {
		page.Next = ""
	}
	return page, nil
}

func (q *Queue) entryOf(ctx context.Context, request summary) (broker.Entry, error) {
	if request.entry != nil && time.Now().Before(request.expires) && !request.waitIsOver(time.Now()) {
		return *request.entry, nil
	}
	stored, err := q.current(ctx, request.id)
	if wire.Refused(err, wire.NotFound) {
		q.index.forget(request.id)
		return broker.Entry{}, nil
	}
	return stored.Entry, err
}

func sizeOf(entry broker.Entry) int {
	const perMessage = 512
	size := perMessage + len(entry.Signed.Bytes)
	for _, vote := range entry.Status.Votes {
		size += perMessage + 2*(len(vote.Scope)+len(vote.Reason))
	}
	return size
}

// get finds a request by the start of its id. Resolved requests count only if
// no pending one matches, since nobody can answer them.
func (q *Queue) get(ctx context.Context, prefix string, _ *nats.Msg) (any, error) {
	id := prefix
	if len(prefix) < wire.IDLength {
		if err := q.index.refresh(ctx); err != nil {
			return nil, err
		}
		matches := q.index.where(func(request summary) bool { return strings.HasPrefix(request.id, prefix) })
		if slices.ContainsFunc(matches, func(request summary) bool { return request.pending }) {
			matches = slices.DeleteFunc(matches, func(request summary) bool { return !request.pending })
		}
		if len(matches) > 1 {
			return nil, wire.Refuse(wire.Ambiguous, "%s is ambiguous: %d requests have an id that starts with it", prefix, len(matches))
		} else if len(matches) == 1 {
			id = matches[0].id
		}
	}
	stored, err := q.current(ctx, id)
	return stored.Entry, err
}
