package approver

import (
	"slices"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// Standing is what an approver can do about a pending request, by this machine's list.
type Standing struct {
	CanApprove bool `json:"canApprove"`
	CanDeny    bool `json:"canDeny"`
	// Note explains, escaped, anything but the right to do both.
	Note string `json:"note"`
}

// Seat is an approver's place in a roster.
type Seat struct {
	Roster broker.Roster
	// Key is the approver's public key.
	Key string
	// Shared is set if the broker is on another machine, whose list may be longer.
	Shared bool
}

// Seat returns the approver's as it is now.
func (s *Session) Seat() Seat {
	return Seat{Roster: s.Roster(), Key: sshkey.Of(s.key), Shared: s.Config().NATS.External()}
}

// Standing only spares a person a vote that would be refused: the broker and the requester do the counting.
func (s Seat) Standing(entry broker.Entry) Standing {
	me, err := s.Roster.Voter(broker.Vote{Key: s.Key})
	var counts, addressed bool
	for _, requirement := range entry.Request.Requirements {
		counts = counts || requirement.Counts(me)
		requirement.Excluded = nil // they may still deny
		addressed = addressed || requirement.Counts(me)
	}
	voted := slices.ContainsFunc(entry.Status.Votes, func(vote broker.Vote) bool {
		voter, unknown := s.Roster.Voter(vote)
		return vote.Key == s.Key || err == nil && unknown == nil && voter.Name == me.Name
	})
	switch name := safetext.Line(me.Name); {
	case voted:
		return Standing{CanDeny: true, Note: "You have approved. It needs more people, and until then you can still deny it."}
	case err != nil && s.Shared:
		return Standing{CanApprove: true, CanDeny: true, Note: "This machine does not list your key, so only the broker can tell whether your vote counts."}
	case err != nil:
		return Standing{Note: "You cannot answer: your key is not that of a listed approver."}
	case !addressed:
		return Standing{Note: "You cannot answer: " + name + " is not among those whom it asks for."}
	case !counts:
		return Standing{CanDeny: true, Note: "It was asked on your behalf, so others must approve it. You can deny it."}
	}
	return Standing{CanApprove: true, CanDeny: true}
}
