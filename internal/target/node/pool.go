package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/service"
)

const (
	// A survey ends when all known members have answered and none has for
	// surveyLull, or else at surveyDeadline.
	surveyLull     = 300 * time.Millisecond
	surveyDeadline = 2 * time.Second
)

// Listing is a member as `guardexec nodes` shows it.
type Listing struct {
	Contact
	// Online is set if it has just answered.
	Online   bool     `json:"online"`
	Standing Standing `json:"standing"`
}

// Survey lists the members that answer now, and those heard from in the last week.
func (c Caller) Survey(ctx context.Context) ([]Listing, error) {
	known, err := c.book().read()
	if err != nil {
		return nil, err
	}
	answered, err := c.callRoll(ctx, known.Contacts)
	if err != nil && !errors.Is(err, errNotThere) {
		return nil, err
	}
	meetAll := func(p *pages) {
		for _, member := range answered {
			p.meet(member)
		}
	}
	if meetAll(&known); len(answered) > 0 {
		c.book().update(ctx, meetAll)
	}
	listings := []Listing{}
	for _, contact := range known.Contacts {
		listings = append(listings, Listing{contact, slices.ContainsFunc(answered, contact.is), standingOf(c.Config, contact.Member)})
	}
	slices.SortFunc(listings, func(a, b Listing) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return listings, nil
}

// surveyor returns a role that this machine has a login for. Every role but the auditor may survey.
func (c Caller) surveyor() service.Role {
	for _, role := range service.Roles() {
		if role.Configured(c.Config.NATS) {
			return role
		}
	}
	return service.Requester
}

func (c Caller) callRoll(ctx context.Context, expected []Contact) (answered []Member, err error) {
	conn, err := c.connect(ctx, c.surveyor())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	inbox, replies := conn.NewInbox(), make(chan *nats.Msg, maxEntries)
	if _, err := conn.ChanSubscribe(inbox, replies); err != nil {
		return nil, err
	}
	if err := conn.PublishRequest(surveySubject, inbox, nil); err != nil {
		return nil, err
	}
	missing := func(contact Contact) bool { return !slices.ContainsFunc(answered, contact.is) }
	deadline := time.After(surveyDeadline)
	for lull := deadline; ; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-deadline:
			return answered, conn.LastError()
		case <-lull:
			return answered, conn.LastError()
		case reply := <-replies:
			if noResponders(reply) {
				return nil, errNotThere
			}
			if hello, err := openGreeting(inbox, reply.Data); err == nil {
				answered = append(answered, hello.Member)
			}
			if !slices.ContainsFunc(expected, missing) {
				lull = time.After(surveyLull)
			}
		}
	}
}

// members returns the members of a node that answer now and may be given orders.
func (c Caller) members(ctx context.Context, name string) (found []note, err error) {
	listings, err := c.Survey(ctx)
	for _, listing := range listings {
		if listing.Name == name && listing.Online && listing.Standing != Refused {
			found = append(found, note{Node: name, Member: listing.ID})
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("node %s cannot be reached: %w", name, cmp.Or(err, errNotThere))
	}
	return found, nil
}

// DialFor connects to the member that has asked for approval of a subject, which
// alone can redeem it. If none has, or that one is gone, any member will do.
func (c Caller) DialFor(ctx context.Context, name, subject string) (*Client, error) {
	if asked := c.book().notes(func(n note) bool { return n.Node == name && n.Subject == subject }); len(asked) > 0 {
		if client, err := c.Dial(ctx, name, asked[0].Member); err == nil {
			return client, nil
		}
	}
	return c.dialAny(ctx, name)
}

// dialAny lets NATS choose the member. If that one is unfit, the rest of the pool is tried.
func (c Caller) dialAny(ctx context.Context, name string) (*Client, error) {
	client, err := c.Dial(ctx, name, "")
	if _, unfit := errors.AsType[unfitError](err); !unfit {
		return client, err
	}
	others, _ := c.members(ctx, name) // with none, the first error says more
	for _, other := range others {
		if client, err := c.Dial(ctx, name, other.Member); err == nil {
			return client, nil
		}
	}
	return nil, err
}

// Withdraw cancels a request for approval that a node made for this machine, and
// returns its id. found is false if no such request is known here.
func (c Caller) Withdraw(ctx context.Context, prefix string) (id string, found bool, err error) {
	asked := c.book().notes(func(n note) bool { return prefix != "" && strings.HasPrefix(n.Approval, strings.ToLower(prefix)) })
	if len(asked) == 0 {
		return "", false, nil
	}
	if slices.ContainsFunc(asked, func(n note) bool { return n.Approval != asked[0].Approval }) {
		return "", true, fmt.Errorf("%s is ambiguous: several requests have an id that starts with it", prefix)
	}
	client, err := c.Dial(ctx, asked[0].Node, asked[0].Member)
	if err != nil {
		return "", true, err
	}
	defer client.Close()
	reply, err := client.call(order{Op: opWithdraw, ID: asked[0].Approval})
	return reply.ID, true, err
}
