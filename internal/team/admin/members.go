package admin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/team"
)

// MaxValidity is the longest that a token lasts.
const MaxValidity = 30 * 24 * time.Hour

// Invite offers a seat, in place of any earlier offer of that name. Without roles
// it is a requester's and an approver's.
func Invite(ctx context.Context, cfg *config.Config, seat team.Seat, validity time.Duration) (team.Token, error) {
	if validity <= 0 || validity > MaxValidity {
		return team.Token{}, errors.New("a token must last longer than 0 and at most 30d")
	}
	secret, err := nkeys.CreateUser()
	if err != nil {
		return team.Token{}, err
	}
	invitation := team.Invitation{Expires: time.Now().Add(validity).UTC()}
	seed, err := secret.Seed()
	if err == nil {
		invitation.Key, err = secret.PublicKey()
	}
	if err != nil {
		return team.Token{}, err
	}
	m, err := change(ctx, cfg, func(m *team.Membership) (string, error) {
		document := m.Document
		document.Invitations = slices.DeleteFunc(document.Invitations, func(i team.Invitation) bool { return i.Name == seat.Name && !i.Used })
		invitation.Seat = complete(document, seat)
		if err := checkSeat(document, invitation.Seat); err != nil {
			return "", err
		}
		document.Invitations = append(document.Invitations, invitation)
		return "invited " + invitation.Describe(), checkRoom(cfg.Dirs.TeamDir(), document, document.Invitations)
	})
	if err != nil {
		return team.Token{}, err
	}
	return team.Token{Server: m.Document.Server, Key: m.Key, Secret: string(seed), Expires: invitation.Expires}, nil
}

// complete fills in a seat's defaults. A person's further machine has that person's groups.
func complete(document *team.Document, seat team.Seat) team.Seat {
	if len(seat.Roles) == 0 {
		seat.Roles = []team.Role{team.Requester, team.Approver}
	}
	if seat.Has(team.Approver) && seat.Person == "" {
		seat.Person = seat.Name
	}
	if seat.Has(team.Approver) && len(seat.Groups) == 0 {
		for _, other := range seatsOf(document) {
			if other.Person == seat.Person {
				seat.Groups = append(seat.Groups, other.Groups...)
			}
		}
	}
	seat.Groups = slices.Compact(slices.Sorted(slices.Values(seat.Groups)))
	return seat
}

// seatsOf lists the seats that are taken or on offer.
func seatsOf(document *team.Document) (seats []team.Seat) {
	for _, member := range document.Members {
		if member.Active() {
			seats = append(seats, member.Seat)
		}
	}
	for _, invitation := range document.Invitations {
		if invitation.Open() {
			seats = append(seats, invitation.Seat)
		}
	}
	return seats
}

func checkSeat(document *team.Document, seat team.Seat) error {
	if valid, _ := regexp.MatchString(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`, seat.Name); !valid {
		return fmt.Errorf("%.80q is not a member's name: use up to 64 ASCII letters, digits and . _ - @", seat.Name)
	}
	for _, role := range seat.Roles {
		if !slices.Contains(team.Roles(), role) {
			return fmt.Errorf("there is no role %.40q; the roles are %s", role, team.Seat{Roles: team.Roles()}.RoleNames())
		}
	}
	for _, name := range namesOf(seat) {
		if err := config.CheckName(name); err != nil {
			return err
		}
		if strings.EqualFold(name, "owner") {
			return errors.New(`"owner" stands for the person behind a request, so nobody and no group can have that name`)
		}
	}
	switch {
	case seat.Has(team.Delegate) && (len(seat.Groups) == 0 || seat.Has(team.Approver)):
		return errors.New("a delegate needs a group to speak for, and cannot be an approver too")
	case seat.Has(team.Reviewer) && seat.Has(team.Approver, team.Delegate):
		return errors.New("a reviewer votes as a machine, so it cannot be an approver or a delegate too")
	case len(seat.Groups) > 0 && !seat.Has(team.Approver, team.Delegate):
		return errors.New("only an approver or a delegate has groups")
	case seat.Has(team.Node) && config.CheckNodeName(seat.Name) != nil:
		return config.CheckNodeName(seat.Name)
	}
	for _, other := range seatsOf(document) {
		if strings.EqualFold(other.Host(), seat.Host()) {
			return fmt.Errorf("the team has %s already; remove that member first, or invite a further machine under another name with --person", other.Name)
		}
		// Two spellings of one person would count twice in a quorum.
		for _, theirs := range namesOf(other) {
			if slices.ContainsFunc(namesOf(seat), func(name string) bool { return name != theirs && strings.EqualFold(name, theirs) }) {
				return fmt.Errorf("the team spells that name %s", theirs)
			}
		}
	}
	return nil
}

func namesOf(seat team.Seat) []string {
	names := append([]string{seat.Name}, seat.Groups...)
	if seat.Person != "" {
		names = append(names, seat.Person)
	}
	return names
}

// Admit answers the holder of an invitation. Its refusals are [wire.Refusal]s.
func Admit(ctx context.Context, cfg *config.Config, key string, application team.Application) (admission team.Admission, err error) {
	holder, err := nkeys.FromPublicKey(key)
	if err != nil || holder.Verify(application.SignedBytes(), application.Signature) != nil {
		return admission, wire.Refuse(wire.Invalid, "the application is not signed with the token")
	}
	keys := application.Keys
	m, err := change(ctx, cfg, func(m *team.Membership) (string, error) {
		invitation := m.Document.Invitation(key)
		switch {
		case invitation == nil || !m.Key.Equal(application.Team):
			return "", wire.Refuse(wire.NotFound, "the token was withdrawn, has expired or is another team's; ask the admin for a new one")
		case invitation.Used:
			return "", wire.Refuse(wire.Taken, "the token has already been used; if not by you, tell the admin, who can remove %s and invite you again", invitation.Name)
		}
		if admission.Seat = invitation.Seat; keys == (team.Keys{}) {
			return "", nil
		}
		if err := checkKeys(m.Document, invitation.Seat, keys); err != nil {
			return "", wire.Refuse(wire.Invalid, "%v", err)
		}
		invitation.Used = true
		m.Document.Members = append(m.Document.Members, team.Member{Seat: invitation.Seat, Keys: keys, Joined: time.Now().UTC()})
		// The limit may be lower than it was at the invitation.
		if err := checkRoom(cfg.Dirs.TeamDir(), m.Document, nil); err != nil {
			return "", wire.Refuse(wire.Limit, "%v", err)
		}
		return fmt.Sprintf("%s joined, with the login %s", invitation.Describe(), keys.Login), nil
	})
	if err == nil && keys != (team.Keys{}) {
		admission.List = m.Signed.Pack()
	}
	return admission, err
}

// checkKeys wants the keys that the seat needs and no others, each new to the team.
func checkKeys(document *team.Document, seat team.Seat, keys team.Keys) error {
	fits := func(key string, needed bool) bool {
		canonical, err := sshkey.Canonical(key)
		return needed && err == nil && canonical == key || !needed && key == ""
	}
	calloutFits := keys.Callout == team.Callout{}
	if seat.Has(team.Broker) {
		calloutFits = nkeys.IsValidPublicAccountKey(keys.Callout.Issuer) && nkeys.IsValidPublicUserKey(keys.Callout.Responder) && nkeys.IsValidPublicUserKey(keys.Callout.System)
	}
	_, known := document.Member(keys.Login)
	if !nkeys.IsValidPublicUserKey(keys.Login) || known || document.Invitation(keys.Login) != nil || !calloutFits ||
		!fits(keys.RequestKey, seat.Has(team.Requester, team.Node)) || !fits(keys.VoteKey, seat.Has(team.Approver, team.Delegate, team.Reviewer)) ||
		keys.VoteKey != "" && keys.VoteKey == keys.RequestKey {
		return errors.New("the keys do not fit the invitation")
	}
	for _, member := range document.Members {
		shared := func(key string) bool { return key != "" && (key == member.RequestKey || key == member.VoteKey) }
		if member.Active() && (shared(keys.RequestKey) || shared(keys.VoteKey)) {
			return fmt.Errorf("this machine's keys belong to the member %s, whom the admin must remove first", member.Name)
		}
	}
	return nil
}

// Remove takes out the member or invitation of that name and, unless only is set, every other
// of the person of that name. It returns them; none, if they were removed before.
func Remove(ctx context.Context, cfg *config.Config, name string, only bool) (removed []team.Seat, err error) {
	meant := func(seat team.Seat) bool {
		return name != "" && (strings.EqualFold(seat.Name, name) || !only && strings.EqualFold(seat.Person, name))
	}
	_, err = change(ctx, cfg, func(m *team.Membership) (string, error) {
		document, known := m.Document, false
		if meant(m.Self.Seat) {
			return "", errors.New("the admin cannot be removed; once the others are, `guardexec team leave` ends the team")
		}
		var names []string
		for i, member := range document.Members {
			if known = known || meant(member.Seat); meant(member.Seat) && member.Active() {
				document.Members[i].Removed = time.Now().UTC()
				removed, names = append(removed, member.Seat), append(names, member.Name)
			}
		}
		document.Invitations = slices.DeleteFunc(document.Invitations, func(i team.Invitation) bool {
			withdrawn := meant(i.Seat) && !i.Used
			if withdrawn {
				removed, names = append(removed, i.Seat), append(names, "the invitation of "+i.Name)
			}
			return withdrawn
		})
		switch {
		case len(names) > 0:
			return "removed " + strings.Join(names, ", "), nil
		case !known:
			return "", fmt.Errorf("the team has no member or invitation %.80q; `guardexec team list` shows them", name)
		}
		return "", nil
	})
	return removed, err
}
