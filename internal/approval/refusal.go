package approval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/act"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

const (
	// mentionDenial is how long a denial is mentioned to approvers after it has stopped refusing.
	mentionDenial = time.Hour
	maxTitleBytes = 200
)

// deed is what a ticket keeps of its request in case it is denied.
type deed struct {
	act.Act
	// Workspace is a digest, and Title the start of the command as the audit log has it.
	Workspace string `json:"workspace"`
	Title     string `json:"title"`
}

func (c *claim) newDeed() *deed {
	request := c.Input.Request
	title := tokenmask.Inherited(c.Input.Facts.Inherited).Hider()(tokenmask.Text(request.Command))
	return &deed{act.Of(c.Subject, c.bound, c.Decision.Findings), c.bound.Pin(request.Workspace), cut(title, maxTitleBytes)}
}

// denials returns the tickets that were denied lately and not lifted, newest first.
func (rs Requests) denials() (denied []*ticket) {
	for _, id := range rs.ledger().ids("denied") {
		t, err := rs.ledger().load(id)
		switch {
		case err != nil || t.open() || t.Deed == nil:
		case t.Lifted || time.Since(t.Status.Updated) > time.Duration(rs.Config.Approvals.RememberDenial)+mentionDenial:
			_ = os.Remove(rs.ledger().path("denied", id)) // or the next time
		default:
			denied = append(denied, t)
		}
	}
	slices.SortFunc(denied, func(a, b *ticket) int { return b.Status.Updated.Compare(a.Status.Updated) })
	return denied
}

// refusal returns the denial that a claim repeats, or else the latest that it resembles.
func (rs Requests) refusal(c *claim) (repeated *ticket, near *broker.Refusal) {
	for _, t := range rs.denials() {
		asker, sameWorkspace := t.Request.Requester, t.Deed.Workspace == c.deed.Workspace
		// Callers that name no session have one for each workspace.
		sameSession := c.owns(t) && (asker.Session != "" || sameWorkspace)
		switch {
		case asker.Agent != c.Input.Request.Agent:
		case sameSession && rs.live(t) && c.deed.Repeats(t.Deed.Act):
			return t, nil
		case near == nil && (sameSession || sameWorkspace) && c.deed.Resembles(t.Deed.Act):
			near = &broker.Refusal{
				ID: t.Request.ID, Time: t.Status.Updated, By: strings.Join(t.Status.By, ", "), Reason: cut(t.Status.Reason, maxFindingBytes), Command: t.Deed.Title,
			}
		}
	}
	return nil, near
}

// Lift ends the denial of this machine's request whose id starts with prefix, so that a person is asked again. It allows nothing.
func (rs Requests) Lift(ctx context.Context, prefix string) (id string, err error) {
	denied, err := rs.find(prefix)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNotAskedHere, err)
	}
	return rs.lift(ctx, denied, identity.Account())
}

// ErrNotAskedHere is Lift's error for an id that names none of this machine's requests.
var ErrNotAskedHere = errors.New("there is no such denial on this machine")

// takeLift honours a lift that came over NATS, if it holds by this machine's roster.
func (rs Requests) takeLift(ctx context.Context, denied *ticket, lift broker.Vote) error {
	current, err := config.Load(rs.Config.Dirs)
	if err != nil {
		return err
	}
	by, err := identity.Roster(current).Lifter(denied.Entry, lift)
	if err == nil {
		_, err = rs.lift(ctx, denied, by.String())
	}
	return err
}

func (rs Requests) lift(ctx context.Context, denied *ticket, by string) (id string, err error) {
	unlock, err := rs.ledger().lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	id, asker := denied.Request.ID, denied.Request.Requester
	if denied.Status.State != broker.Denied {
		return "", fmt.Errorf("request %s is %s, so there is no denial to lift", id, denied.Status.State)
	} else if denied.Lifted {
		return id, nil
	}
	denied.Lifted = true
	if err := auditlog.Append(ctx, rs.Config, audit.Record{
		Event: audit.DenialLifted, RequestID: denied.RequestID, ApprovalID: id, Agent: asker.Agent, Session: asker.Session, By: []string{by},
	}); err != nil {
		return "", err
	}
	return id, rs.ledger().save(denied)
}
