package approval

import (
	"time"

	"github.com/guardexec/guardexec/broker"
)

// Denied returns the ids of this machine's requests whose denial still refuses the same act, newest first.
func (rs Requests) Denied() (ids []string) {
	for _, t := range rs.denials() {
		if rs.live(t) {
			ids = append(ids, t.Request.ID)
		}
	}
	return ids
}

// RefusesUntil returns when a request's denial stops refusing the same act. It is
// zero if there is nothing to [Requests.Lift] on this machine.
func (rs Requests) RefusesUntil(id string) time.Time {
	t, err := rs.ledger().load(id)
	if err != nil || t.Status.State != broker.Denied || !rs.live(t) {
		return time.Time{}
	}
	return t.Status.Updated.Add(time.Duration(rs.Config.Approvals.RememberDenial))
}
