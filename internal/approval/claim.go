package approval

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog"
)

// claim is a case with all that is needed to ask about it.
type claim struct {
	Case
	key          ed25519.PrivateKey
	bound        binding.Binding
	addressed    addressing
	requirements []broker.Requirement
	offer        grant.Offer
	// noGrant says why there is no offer.
	noGrant error
	similar grant.Similar
	// deed and near are set once no grant covers it.
	deed *deed
	near *broker.Refusal
	// stakes and recent are set before a new request is made, since that happens under a lock.
	stakes []broker.Stake
	recent []broker.Earlier
}

func newClaim(ctx context.Context, judged Case) (_ *claim, err error) {
	c := &claim{Case: judged, addressed: address(judged)}
	if c.key, err = identity.RequesterKey(judged.Config); err != nil {
		return nil, err
	}
	secret := sha256.Sum256(append([]byte("guardexec binding key\n"), c.key.Seed()...))
	if c.bound, err = binding.Take(ctx, judged.Subject, secret[:]); err != nil {
		return nil, err
	}
	publicKey := sshkey.Of(c.key)
	c.requirements = requirements(c.addressed.routed(), identity.Behind(judged.Config, publicKey, judged.Input.Request.Agent))
	c.offer, c.noGrant = grant.OfferFor(withSecretsKnown(judged.Subject), c.bound, c.addressed.findings, publicKey)
	if c.noGrant == nil {
		c.noGrant = grant.Store{Config: judged.Config}.Forbids(&c.offer.Scope)
	}
	c.similar = grant.Store{Config: judged.Config}.Permitted(grant.SimilarTo(judged.Input, c.bound, c.addressed.findings, publicKey))
	return c, nil
}

// OfferFor works out the grant that would cover a case, or says why none can.
func OfferFor(ctx context.Context, judged Case) (grant.Offer, error) {
	c, err := newClaim(ctx, judged)
	if err != nil {
		return grant.Offer{}, err
	}
	if c.noGrant != nil {
		return grant.Offer{}, fmt.Errorf("there can be no grant for this command: %w", c.noGrant)
	}
	return c.offer, nil
}

// asksTheSame reports whether a ticket was made under the rules that apply now.
func (c *claim) asksTheSame(t *ticket) bool {
	return reflect.DeepEqual(t.Request.Requirements, c.requirements)
}

// owns reports whether a ticket is the claim's session's. The session is in the signed
// request beside the binding, so a ticket of any age names it.
func (c *claim) owns(t *ticket) bool { return t.Request.Requester.Session == c.Input.Request.Session }

// live reports whether a ticket still decides the fate of an identical request.
func (rs Requests) live(t *ticket) bool {
	switch t.Status.State {
	case broker.Pending:
		return !t.overdue() && !rs.ledger().spent(t)
	case broker.Approved:
		return !t.overdue() && !rs.ledger().spent(t) && !rs.lapsed(t)
	case broker.Denied:
		return !t.Lifted && time.Since(t.Status.Updated) < time.Duration(rs.Config.Approvals.RememberDenial)
	}
	return false
}

// lapsed reports whether a ticket was approved with a grant that has since
// ended. Revoking a grant would otherwise leave one more run behind.
func (rs Requests) lapsed(t *ticket) bool {
	return slices.ContainsFunc(t.Status.Votes, func(vote broker.Vote) bool {
		return vote.Decision.Grants() && !rs.Grants().Stands(vote)
	})
}

// lookUp returns the live ticket for a claim, if there is one, and the other
// live tickets for the same command.
func (rs Requests) lookUp(c *claim) (match *ticket, others []*ticket, err error) {
	tickets, err := rs.ledger().series(c.bound.Series)
	for _, t := range tickets {
		denied := t.Status.State == broker.Denied
		switch {
		case !rs.live(t):
		case c.owns(t) && t.Request.Binding == c.bound.Digest && (denied || match == nil && c.asksTheSame(t)):
			match = t
		default:
			others = append(others, t)
		}
	}
	return match, others, err
}

// errGrantedMeanwhile is join's reason for making no ticket. The caller starts again.
var errGrantedMeanwhile = errors.New("the grants changed as the request was being made; run the command again")

// join returns the claim's ticket, which it makes unless an identical request
// has. It also returns the pending tickets that a new one makes pointless.
func (rs Requests) join(ctx context.Context, c *claim) (own *ticket, outdated []*ticket, err error) {
	unlock, err := rs.ledger().lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	own, others, err := rs.lookUp(c)
	if own != nil || err != nil {
		return own, nil, err
	}
	// Answers are taken in under this lock, and one may have come since the caller looked.
	if denied, _ := rs.refusal(c); denied != nil {
		return denied, nil, nil
	}
	if _, covered := rs.granted(c); covered {
		return nil, nil, errGrantedMeanwhile
	}
	if own, err = rs.newTicket(c); err != nil {
		return nil, nil, err
	}
	if err := rs.ledger().anchor(own); err != nil {
		return nil, nil, err
	}
	record := c.Origin
	record.Event, record.ApprovalID, record.Digest, record.Expires = audit.ApprovalRequested, own.Request.ID, own.Status.Digest, own.Request.Expires
	if err := auditlog.Append(ctx, rs.Config, record); err != nil {
		return nil, nil, err
	}
	if err := rs.ledger().saveSeries(c.bound.Series, append(others, own)); err != nil {
		return nil, nil, err
	}
	return own, slices.DeleteFunc(others, func(t *ticket) bool {
		return t.Status.State == broker.Denied || t.Request.Binding == c.bound.Digest || !c.owns(t)
	}), rs.ledger().save(own)
}

func (rs Requests) newTicket(c *claim) (*ticket, error) {
	request := c.newRequest()
	for {
		if _, err := rs.ledger().load(request.ID); errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		request.ID = randomHex(wire.IDLength)
	}
	signed, err := seal(request, c.key)
	if err != nil {
		return nil, err
	}
	made := &ticket{Version: ticketVersion, Series: c.bound.Series, RequestID: c.Origin.RequestID, Midway: c.Input.Request.Intercepted, Deed: c.deed, Entry: broker.Entry{
		Signed: signed,
		Status: broker.Status{Version: wire.Version, ID: request.ID, Digest: signed.Digest(), State: broker.Pending, Updated: request.Created},
	}}
	return made, made.Open()
}
