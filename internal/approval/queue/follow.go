package queue

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

var errNoNews = errors.New("the status says so already")

// setWait notes that a caller waits so much longer, or with 0 that none does. It reports whether that is news.
func setWait(status *broker.Status, wait time.Duration) bool {
	until, was := time.Now().UTC().Add(wait), status.Waiting
	if wait <= 0 {
		status.Waiting, status.WaitsUntil = false, time.Time{}
		return was
	}
	if was && until.Before(status.WaitsUntil.Add(time.Second)) {
		return false
	}
	status.Waiting, status.WaitsUntil = true, until
	return true
}

// waitIsOver catches the caller whose machine could not say that it left.
func waitIsOver(status broker.Status) bool {
	return status.Waiting && time.Now().After(status.WaitsUntil)
}

func (q *Queue) noteWait(ctx context.Context, id string, wait time.Duration) (record, error) {
	stored, err := q.change(ctx, id, func(stored *record) error {
		if stored.Status.State != broker.Pending && wait > 0 || !setWait(&stored.Status, wait) {
			return errNoNews
		}
		return nil
	})
	if errors.Is(err, errNoNews) {
		return stored, nil
	} else if err == nil {
		q.publish(wire.Waiting+id, stored.Status)
	}
	return stored, err
}

// endStory gives a request that was not approved its outcome, and ends the wait for any that has one.
func endStory(status *broker.Status) {
	if status.State != broker.Pending && status.State != broker.Approved && status.Outcome == nil {
		reason := "it was " + string(status.State)
		if status.State == broker.Expired {
			reason = "it was not approved in time"
		}
		status.Outcome = &broker.Outcome{Fate: broker.NotRun, Reason: reason, Time: status.Updated}
	}
	if status.Outcome != nil {
		setWait(status, 0)
	}
}

// report takes a requester's word on what came of an approval.
func (q *Queue) report(ctx context.Context, id string, message *nats.Msg) (any, error) {
	var signed wire.SignedOutcome
	var outcome broker.Outcome
	if json.Unmarshal(message.Data, &signed) != nil || json.Unmarshal([]byte(signed.Outcome), &outcome) != nil ||
		len(signed.Outcome) > 2*broker.MaxReasonBytes || !slices.Contains([]broker.Fate{broker.Started, broker.Ran, broker.NotRun}, outcome.Fate) {
		return nil, wire.Refuse(wire.Invalid, "the report cannot be read")
	}
	stored, err := q.change(ctx, id, func(stored *record) error {
		status := &stored.Status
		switch {
		case !sshkey.Verify(stored.Request.Requester.Key, signed.SignedBytes(status.Digest), signed.Signature):
			return wire.Refuse(wire.Ineligible, "only the key that made request %s can report on it", id)
		case status.State != broker.Approved:
			return wire.Refuse(wire.Invalid, "request %s is %s, not approved", id, status.State)
		case status.Outcome.Final(), status.Outcome != nil && !outcome.Final():
			return errNoNews
		}
		status.Outcome = &outcome
		return nil
	})
	if err != nil && !errors.Is(err, errNoNews) {
		return nil, err
	}
	q.publish(wire.Outcome+id, stored.Status) // again after a repeat, since the first try may not have got this far
	return stored.Status, nil
}
