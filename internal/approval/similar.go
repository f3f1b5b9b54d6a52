package approval

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// SimilarTo works out the kinds of action of a case that asks, whatever is granted already.
// Its Offer is what allow-similar would grant, and [Requests.Grant] grants it.
func SimilarTo(ctx context.Context, judged Case) (grant.Similar, error) {
	c, err := newClaim(ctx, judged)
	if err != nil {
		return grant.Similar{}, err
	}
	return c.similar, nil
}

// Grant signs, records and stores offers, as the person whose key it is.
func (rs Requests) Grant(ctx context.Context, key ed25519.PrivateKey, term time.Duration, offers ...grant.Offer) (made []grant.Grant, err error) {
	person, err := rs.Approver(key)
	if err != nil {
		return nil, err
	}
	for _, offer := range offers {
		if err := rs.Grants().Forbids(&offer.Scope); err != nil {
			return nil, err
		}
		if finding, beyond := offer.Beyond(person); beyond {
			return nil, fmt.Errorf("the rule %s is for %s to approve, and %s is not among them", finding.Rule, strings.Join(finding.Approvers, " or "), person)
		}
	}
	for _, offer := range offers {
		issued, err := grant.Issue(offer.Scope, term, key)
		if err != nil {
			return made, err
		}
		if err := rs.Grants().Add(ctx, issued, person, audit.Record{}); err != nil {
			return made, err
		}
		made = append(made, rs.Grants().Capped(issued))
	}
	return made, nil
}

// granted looks for grants that cover all that asks: by its kind, or else exactly.
// It leaves in the claim the kinds that are still to be offered.
func (rs Requests) granted(c *claim) (Outcome, bool) {
	if c.noGrant == nil {
		if exact := rs.Grants().Covering(c.offer); len(exact) > 0 {
			return Outcome{Kind: Granted, Grants: exact}, true
		}
	}
	used, rest := rs.Grants().CoveringKinds(c.similar)
	if c.similar = rest; len(used) == 0 || len(rest.Findings()) == 0 {
		return Outcome{Kind: Granted, Grants: used}, len(used) > 0
	}
	offer, err := grant.OfferFor(withSecretsKnown(c.Subject), c.bound, rest.Findings(), sshkey.Of(c.key))
	if err != nil {
		return Outcome{}, false
	}
	exact := rs.Grants().Covering(offer)
	return Outcome{Kind: Granted, Grants: append(used, exact...)}, len(exact) > 0
}

// offerSimilar puts the claim's kinds into a request.
func (c *claim) offerSimilar(request *broker.Request) {
	offer, err := c.similar.Offer()
	if err != nil {
		request.NoSimilar = err.Error()
		return
	}
	request.Similar = offer.Text()
	if session := c.Input.Request.Session; session != "" {
		request.SimilarInSession = offer.InSession(session).Text()
	}
}

// similarLines offer allow-similar in a prompt.
func similarLines(request *broker.Request, operator words) (lines []string) {
	scope, err := broker.ParseScope(request.Similar)
	if err != nil {
		return nil
	}
	lines = append(lines, "  guardexec approve "+request.ID+" allow-similar"+operator.flags)
	for _, sentence := range grant.Sentences(scope) {
		lines = append(lines, "      from now on: "+safetext.Line(sentence))
	}
	return lines
}

// similarRecourse gives the line with which a person grants the claim's kinds, if it has any.
// The offer is kept under an id, so the line is short however long the command is.
func (rs Requests) similarRecourse(c *claim, operator words) string {
	offer, err := c.similar.Offer()
	if err != nil || c.Config.Locked {
		return ""
	}
	id, err := rs.Grants().Keep(offer.InSession(c.Input.Request.Session))
	if err != nil {
		return "" // the host's prompt still decides
	}
	return fmt.Sprintf("\nTo allow from now on \"%s\", a person runs, in their own terminal:\n  guardexec allow --similar --offer %s%s",
		safetext.Line(strings.Join(grant.Sentences(&offer.Scope), `" and "`)), id, operator.flags)
}
