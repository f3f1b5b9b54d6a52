package queue

import (
	"context"
	"encoding/base64"
	"errors"
	"hash/crc32"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
)

// MaxPending is how many requests one agent may have pending.
const MaxPending = 100

// submit stores a request and announces it. Sent again, it only returns the
// status, which is how a requester joins a request and checks on it.
func (q *Queue) submit(ctx context.Context, id string, message *nats.Msg) (any, error) {
	signature, _ := base64.StdEncoding.DecodeString(message.Header.Get(wire.SignatureHeader)) // Open refuses a bad one
	signed := broker.Signed{Bytes: message.Data, Signature: signature}
	request, err := signed.Open()
	if err != nil {
		return nil, wire.Refuse(wire.Invalid, "%v", err)
	}
	if request.ID != id {
		return nil, wire.Refuse(wire.Invalid, "request %s was sent on the subject of %s", request.ID, id)
	}
	wait, saysWait := wire.WaitOf(message)
	for {
		stored, err := q.current(ctx, id)
		switch {
		case wire.Refused(err, wire.NotFound):
			if stored, err = q.add(ctx, signed, request, wait); errors.Is(err, errConflict) {
				continue
			}
		case err != nil:
		case stored.Status.Digest != signed.Digest():
			err = wire.Refuse(wire.Taken, "the id %s belongs to another request", id)
		case isRetry(message) && stored.Status.State == broker.Pending:
			q.announceRequest(stored)
		}
		if status := stored.Status; err == nil && saysWait && setWait(&status, wait) {
			stored, err = q.noteWait(ctx, id, wait)
		}
		return stored.Status, err
	}
}

func (q *Queue) add(ctx context.Context, signed broker.Signed, request *broker.Request, wait time.Duration) (record, error) {
	_, revoked, err := q.trust()
	now := time.Now()
	switch {
	case err != nil:
		return record{}, err
	case slices.Contains(revoked, request.Requester.Key):
		return record{}, wire.Refuse(wire.Ineligible, "the requester's key is revoked")
	case !now.Before(request.Expires):
		return record{}, wire.Refuse(wire.Closed, "the request has expired by the broker's clock")
	case request.Expires.After(now.Add(config.MaxExpiry + time.Hour)):
		return record{}, wire.Refuse(wire.Invalid, "the request expires more than 7 days from now by the broker's clock")
	}
	owner := ownerOf(request)
	admitting := &q.admitting[int(crc32.ChecksumIEEE([]byte(owner)))%len(q.admitting)]
	admitting.Lock()
	defer admitting.Unlock()
	if err := q.index.refresh(ctx); err != nil {
		return record{}, err
	}
	if q.index.pendingOf(owner) >= MaxPending {
		if _, err := q.store.load(ctx, request.ID); err == nil {
			return record{}, errConflict // an identical call has just taken the last place
		}
		return record{}, wire.Refuse(wire.Limit,
			"this agent is at the limit of %d pending requests; wait for answers, or withdraw some with `guardexec cancel ID`", MaxPending)
	}
	added := record{Entry: broker.Entry{Signed: signed, Request: request, Status: broker.Status{
		Version: wire.Version, ID: request.ID, Digest: signed.Digest(), State: broker.Pending,
		By: []string{}, Votes: []broker.Vote{}, Updated: now.UTC(), Progress: request.Progress(nil),
	}}}
	setWait(&added.Status, wait)
	if err := q.store.save(ctx, added); err != nil {
		return record{}, err
	}
	q.counters.requested.Add(1)
	q.announceRequest(added)
	return added, nil
}

func (q *Queue) announceRequest(stored record) {
	err := q.conn.PublishMsg(wire.SetWait(&nats.Msg{
		Subject: wire.Requested + stored.Request.ID,
		Header:  nats.Header{wire.SignatureHeader: {base64.StdEncoding.EncodeToString(stored.Signed.Signature)}},
		Data:    stored.Signed.Bytes,
	}, time.Until(stored.Status.WaitsUntil)))
	if err != nil {
		q.Log.Warn("cannot announce a request", "id", stored.Request.ID, "error", err)
	}
}

func isRetry(message *nats.Msg) bool { return message.Header.Get(wire.RetryHeader) != "" }
