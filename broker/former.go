package broker

import (
	"fmt"
	"slices"
	"time"
)

// Former is an approver, delegate or reviewer whose key has ceased to count.
type Former struct {
	Member
	Delegate, Reviewer bool
	Removed            time.Time
	// Since is set if the key had been removed before this spell, and Back if it was listed again after it.
	Since, Back time.Time
}

// At returns the roster with those who had not yet been removed at a time, and without
// those who had yet to come back. It serves to check a log, never to count a vote towards a run.
func (r Roster) At(then time.Time) Roster {
	for _, former := range r.Former {
		if then.Before(former.Back) {
			holds := func(member Member) bool { return member.Key == former.Key }
			r.Approvers = slices.DeleteFunc(slices.Clone(r.Approvers), holds)
			r.Delegates = slices.DeleteFunc(slices.Clone(r.Delegates), holds)
			r.Reviewers = slices.DeleteFunc(slices.Clone(r.Reviewers), holds)
		}
	}
	for _, former := range r.Former {
		switch {
		case !then.Before(former.Removed), then.Before(former.Since):
		case former.Delegate:
			r.Delegates = append(slices.Clip(r.Delegates), former.Member)
		case former.Reviewer:
			r.Reviewers = append(slices.Clip(r.Reviewers), former.Member)
		default:
			r.Approvers = append(slices.Clip(r.Approvers), former.Member)
		}
	}
	r.Former = nil // nothing had lapsed yet
	return r
}

// Lapsed returns an error for a vote from before its key came back, which a removal has made void for good.
// Votes are dated in whole seconds, so one from the very second of the removal is void too.
func (r Roster) Lapsed(vote Vote) error {
	for _, former := range r.Former {
		if former.Key == vote.Key && !former.Back.IsZero() && (vote.Time <= former.Removed.Unix() || vote.Time < former.Back.Unix()) {
			return fmt.Errorf("%s gave it before being removed, or while out of the team", former.Name)
		}
	}
	return nil
}
