package queue

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

func (q *Queue) vote(ctx context.Context, id string, message *nats.Msg) (any, error) {
	var vote broker.Vote
	if err := json.Unmarshal(message.Data, &vote); err != nil {
		q.counters.refused.Add(1)
		return nil, wire.Refuse(wire.Invalid, "the vote cannot be read: %v", err)
	}
	roster, _, err := q.trust()
	if err != nil {
		return nil, err
	}
	if vote.Decision == broker.Lift {
		return q.lift(ctx, id, vote, roster)
	}
	stored, err := q.change(ctx, id, func(stored *record) error { return addVote(stored, vote, roster) })
	switch {
	case err == nil:
		q.counters.accepted.Add(1)
	case wire.Refused(err, wire.Duplicate) && isRetry(message):
		// The first try was stored, and its broker died or timed out before saying so.
	default:
		q.counters.refused.Add(1)
		return nil, err
	}
	q.publish(wire.Progress+id, stored.Status)
	q.announceEnd(stored.Status)
	return stored.Status, nil
}

func addVote(stored *record, vote broker.Vote, roster broker.Roster) error {
	status := &stored.Status
	if err := vote.Verify(status.Digest); err != nil {
		return wire.Refuse(wire.Invalid, "%v", err)
	}
	if slices.ContainsFunc(status.Votes, func(v broker.Vote) bool { return bytes.Equal(v.Signature, vote.Signature) }) {
		return wire.Refuse(wire.Duplicate, "this vote has already been counted, and request %s is %s", status.ID, status.State)
	}
	if status.State != broker.Pending {
		return closed(*status)
	}
	tally := roster.Tally(stored.Entry, append(slices.Clone(status.Votes), vote), time.Now())
	if last := len(tally.Votes) - 1; last < 0 || !bytes.Equal(tally.Votes[last].Signature, vote.Signature) {
		return wire.Refuse(wire.Ineligible, "%v", tally.Rejected[len(tally.Rejected)-1])
	}
	status.State, status.By, status.Votes = tally.State, tally.By, append(status.Votes, vote)
	if tally.State == broker.Denied {
		status.Reason = vote.Reason
	} else {
		status.Progress, status.Machine = tally.Progress, broker.ByMachine(tally.Votes)
	}
	return nil
}

func (q *Queue) cancel(ctx context.Context, id string, message *nats.Msg) (any, error) {
	var withdrawal wire.Withdrawal
	if err := json.Unmarshal(message.Data, &withdrawal); err != nil || len(withdrawal.Reason) > broker.MaxReasonBytes {
		return nil, wire.Refuse(wire.Invalid, "the cancellation cannot be read")
	}
	stored, err := q.change(ctx, id, func(stored *record) error {
		status, requester := &stored.Status, stored.Request.Requester
		if !sshkey.Verify(requester.Key, withdrawal.SignedBytes(status.Digest), withdrawal.Signature) {
			return wire.Refuse(wire.Ineligible, "only the key that made request %s can cancel it", id)
		}
		if status.State != broker.Pending {
			return closed(*status)
		}
		status.State, status.By, status.Reason = broker.Cancelled, []string{requester.User}, withdrawal.Reason
		return nil
	})
	if err != nil && (!wire.Refused(err, wire.Closed) || !isRetry(message) || stored.Status.State != broker.Cancelled) {
		return nil, err
	}
	q.announceEnd(stored.Status)
	return stored.Status, nil
}

func closed(status broker.Status) error {
	if len(status.By) == 0 {
		return wire.Refuse(wire.Closed, "request %s has already %s", status.ID, status.State)
	}
	return wire.Refuse(wire.Closed, "request %s was already %s by %s", status.ID, status.State, strings.Join(status.By, ", "))
}

// change applies edit to a request, starting again if another change gets in
// first. That is what makes the first outcome the only one.
func (q *Queue) change(ctx context.Context, id string, edit func(*record) error) (record, error) {
	for {
		stored, err := q.current(ctx, id)
		if err != nil {
			return stored, err
		}
		if err := edit(&stored); err != nil {
			return stored, err
		}
		if err := q.commit(ctx, &stored); !errors.Is(err, errConflict) {
			return stored, err
		}
	}
}

// current loads a request, and first ends it, or the wait for it, if its time is up.
func (q *Queue) current(ctx context.Context, id string) (record, error) {
	for {
		stored, err := q.store.load(ctx, id)
		subject := wire.Resolved
		switch {
		case err != nil:
			return stored, err
		case stored.Status.State == broker.Pending && !time.Now().Before(stored.Request.Expires):
			stored.Status.State, stored.Status.By = broker.Expired, []string{}
		case waitIsOver(stored.Status):
			subject = wire.Waiting
			setWait(&stored.Status, 0)
		default:
			return stored, nil
		}
		// After a change it is loaded again, for the sequence number that the next one must name.
		if err = q.commit(ctx, &stored); err == nil {
			q.publish(subject+id, stored.Status)
		} else if !errors.Is(err, errConflict) {
			return stored, err
		}
	}
}

func (q *Queue) commit(ctx context.Context, changed *record) error {
	changed.Status.Updated = time.Now().UTC()
	endStory(&changed.Status)
	if err := q.store.save(ctx, *changed); err != nil {
		return err
	}
	if counter := q.counters.byOutcome()[changed.Status.State]; counter != nil && changed.was == broker.Pending {
		counter.Add(1)
	}
	return nil
}

func (c *counters) byOutcome() map[broker.State]*atomic.Int64 {
	return map[broker.State]*atomic.Int64{
		broker.Approved: &c.approved, broker.Denied: &c.denied, broker.Expired: &c.expired, broker.Cancelled: &c.cancelled,
	}
}

func (q *Queue) announceEnd(status broker.Status) {
	if status.State != broker.Pending {
		q.publish(wire.Resolved+status.ID, status)
	}
}
