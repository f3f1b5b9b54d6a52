package approval

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/team/follow"
)

// Unverified closes a ticket that a broker calls resolved, on votes that do
// not count on this machine.
const Unverified broker.State = "unverified"

// Requests handles the requests of one home.
type Requests struct{ Config *config.Config }

func (rs Requests) ledger() ledger { return ledgerOf(rs.Config) }

// Grants is the home's store of grants.
func (rs Requests) Grants() grant.Store { return grant.Store(rs) }

// accept takes in what a broker says of a request, if this machine made it: a
// final answer is recorded, and an allow-always becomes a grant.
func (rs Requests) accept(ctx context.Context, status broker.Status) (made []grant.Grant, err error) {
	own, err := rs.ledger().load(status.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		own, err = rs.settle(ctx, own, status, false)
	}
	if err == nil && status.Lift != nil {
		err = rs.takeLift(ctx, own, *status.Lift)
	}
	if err != nil {
		return nil, err
	}
	return grantsOf(own.Status), nil
}

func grantsOf(status broker.Status) (grants []grant.Grant) {
	for _, vote := range status.Votes {
		if made, err := grant.From(vote); err == nil && status.State == broker.Approved {
			grants = append(grants, made)
		}
	}
	return grants
}

// settle closes a ticket if the broker's word warrants it. Votes count by this
// machine's roster and clock, whatever state is claimed. A claim that they do
// not bear out is ignored unless it is the broker's answer to a direct question,
// and the team's newest list has been seen.
func (rs Requests) settle(ctx context.Context, own *ticket, claimed broker.Status, direct bool) (*ticket, error) {
	if !own.open() || claimed.Digest != own.Status.Digest || claimed.State == broker.Pending && len(claimed.Votes) == 0 {
		return own, nil
	}
	// A denial has an outcome too. Spent before it is closed, its ticket would not stop a retry from asking anew.
	if claimed.State == broker.Approved {
		if err := rs.ledger().spendIfReported(own, claimed); err != nil {
			return nil, err
		}
	}
	current, err := config.Load(rs.Config.Dirs) // approvers may have come or gone during the wait
	if err != nil {
		return nil, err
	}
	rs.Config = current
	tally := identity.Roster(current).Tally(own.Entry, claimed.Votes, time.Now())
	listIsAway := false
	if len(tally.Rejected) > 0 && follow.Follows(current) { // the voter may have only just joined
		rs.Config, err = follow.Insist(ctx, current)
		listIsAway = errors.Is(err, follow.ErrNoAnswer)
		tally = identity.Roster(rs.Config).Tally(own.Entry, claimed.Votes, time.Now())
	}
	verdict := broker.Status{State: tally.State, By: tally.By, Votes: tally.Votes}
	switch {
	case claimed.State == broker.Cancelled:
		verdict = broker.Status{State: broker.Cancelled, By: []string{own.Request.Requester.User}, Reason: cut(claimed.Reason, broker.MaxReasonBytes)}
	case tally.State == broker.Denied:
		verdict.Reason = tally.Votes[0].Reason
	case claimed.State == broker.Expired, own.overdue() && tally.State == broker.Pending:
		verdict = broker.Status{State: broker.Expired}
	case tally.State == broker.Approved && claimed.State != broker.Denied:
		verdict.Reason, verdict.Machine = notesOf(tally.Votes), broker.ByMachine(tally.Votes)
	case claimed.State == broker.Pending || !direct || listIsAway:
		return own, nil
	default:
		verdict = broker.Status{State: Unverified, Reason: fmt.Sprintf("the broker calls it %.20s, but %s", claimed.State, shortfall(tally))}
	}
	return rs.close(ctx, own, verdict)
}

// notesOf joins what the approvers said.
func notesOf(votes []broker.Vote) string {
	var notes []string
	for _, vote := range votes {
		if vote.Reason != "" {
			notes = append(notes, vote.Reason)
		}
	}
	return cut(strings.Join(notes, "; "), broker.MaxReasonBytes)
}

func shortfall(tally broker.Tally) string {
	if len(tally.Rejected) > 0 {
		return tally.Rejected[0].Error()
	}
	return "the votes do not bear that out"
}

// close gives a ticket its final status, unless another process has. Either
// way it returns the ticket as it now stands.
func (rs Requests) close(ctx context.Context, own *ticket, verdict broker.Status) (*ticket, error) {
	unlock, err := rs.ledger().lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if own, err = rs.ledger().load(own.Request.ID); err != nil || !own.open() {
		return own, err
	}
	verdict.Version, verdict.ID, verdict.Digest, verdict.Updated = wire.Version, own.Status.ID, own.Status.Digest, time.Now().UTC()
	own.Status = verdict
	origin := audit.Record{
		RequestID: own.RequestID, ApprovalID: verdict.ID, Agent: own.Request.Requester.Agent, Session: own.Request.Requester.Session,
	}
	if err := auditlog.Append(ctx, rs.Config, resolvedRecord(origin, own.Entry)); err != nil {
		return nil, err
	}
	for _, made := range grantsOf(verdict) {
		by, err := identity.Roster(rs.Config).Voter(made.Vote)
		if err == nil {
			err = rs.Grants().Add(ctx, made, by, origin)
		}
		if err != nil {
			return nil, err
		}
	}
	if verdict.State != broker.Denied {
		own.Deed = nil
	} else if err := rs.ledger().mark("denied", verdict.ID); err != nil {
		return nil, err
	}
	return own, rs.ledger().save(own)
}

func resolvedRecord(record audit.Record, entry broker.Entry) audit.Record {
	status := entry.Status
	record.Event, record.Digest, record.State = audit.ApprovalResolved, status.Digest, string(status.State)
	record.By, record.Reason, record.Machine = status.By, status.Reason, status.Machine
	for _, requirement := range entry.Request.Requirements {
		record.Requirements = append(record.Requirements, audit.Requirement(requirement))
	}
	for _, vote := range status.Votes {
		encoded, _ := json.Marshal(vote) // strings and numbers always encode
		record.Votes = append(record.Votes, encoded)
	}
	return record
}

// submission is the message that stores a request, or asks after it.
func (t *ticket) submission() *nats.Msg {
	return &nats.Msg{
		Subject: wire.Submit + t.Request.ID,
		Header:  nats.Header{wire.SignatureHeader: {base64.StdEncoding.EncodeToString(t.Signed.Signature)}},
		Data:    t.Signed.Bytes,
	}
}

// answered settles a ticket by the outcome of sending its submission. A request
// that the broker refuses to hold is closed, so that nothing waits for it.
func (rs Requests) answered(ctx context.Context, own *ticket, status broker.Status, err error) (*ticket, error) {
	refusal, refused := errors.AsType[*wire.Refusal](err)
	switch {
	case err == nil:
		return rs.settle(ctx, own, status, true)
	case refused && refusal.Code == wire.Closed:
		return rs.close(ctx, own, broker.Status{State: broker.Expired, Reason: refusal.Message})
	case refused && refusal.Code != wire.Unavailable:
		if _, err := rs.close(ctx, own, broker.Status{State: broker.Cancelled, Reason: "the broker refused it: " + refusal.Message}); err != nil {
			return nil, err
		}
		return nil, err
	}
	return own, fmt.Errorf("%w: %w", errUnanswered, err)
}

// errUnanswered marks a failure to hear from a broker, after which a ticket stands as it did.
var errUnanswered = errors.New("the broker is out of reach")
