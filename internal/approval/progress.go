package approval

import (
	"slices"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
)

// count tells the caller of each approver that it has not heard of. As always,
// votes count by this machine's roster, whatever the broker makes of them.
func (w *waiter) count(votes []broker.Vote) {
	if w.own == nil {
		return
	}
	if w.own.Status.State == broker.Approved {
		votes = w.own.Status.Votes
	} else if !w.own.open() {
		return
	}
	roster := identity.Roster(w.Config)
	for n := len(w.tally.Votes) + 1; n <= len(votes); n++ {
		tally := roster.Tally(w.own.Entry, votes[:n], time.Now())
		if tally.State == broker.Denied || len(tally.Votes) <= len(w.tally.Votes) {
			continue
		}
		if w.tally = tally; w.announced && w.OnProgress != nil {
			progress := w.outcome(Unanswered)
			progress.Entry.Status.State, progress.Entry.Status.Reason = tally.State, tally.Votes[len(tally.Votes)-1].Reason
			progress.Entry.Status.Machine = broker.ByMachine(tally.Votes)
			w.OnProgress(progress)
		}
	}
}

// quorum is how many people a request needs, counting those who have approved it.
func (o Outcome) quorum() int {
	needed := 1
	for _, requirement := range o.Entry.Request.Requirements {
		needed = max(needed, requirement.Quorum)
	}
	switch status := o.Entry.Status; {
	case status.State == broker.Approved:
		return max(needed, len(status.By))
	case status.State == broker.Pending && len(o.missing) > 0:
		return max(needed, len(status.By)+slices.Max(o.missing))
	}
	return needed
}
