package approval

import (
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/api"
)

// Status is the fate of the request that was asked about.
func (o Outcome) Status() api.Status {
	switch state := o.Entry.Status.State; {
	case o.Kind == Approved, o.Kind == Granted:
		return api.StatusAuthorized
	case o.Kind == Overruled, state == broker.Denied, state == broker.Cancelled:
		return api.StatusDenied
	case state == broker.Expired:
		return api.StatusExpired
	}
	return api.StatusPending
}

// Summary is the outcome as a result shows it. It is nil if nobody was asked.
func (o Outcome) Summary() *api.Approval {
	if o.Kind == Granted {
		granted := &api.Approval{ID: o.Grants[0].ID(), State: "granted", ExpiresAt: o.Grants[0].Expires()}
		for _, used := range o.Grants {
			granted.By = api.SortedSet(append(granted.By, used.By.String()))
		}
		return granted
	}
	if o.Entry.Request == nil {
		return nil
	}
	status := o.Entry.Status
	summary := &api.Approval{ID: status.ID, State: string(status.State), By: status.By, Reason: status.Reason, ExpiresAt: o.Entry.Request.Expires}
	summary.Machine = status.Machine
	if summary.Quorum = o.quorum(); status.State == broker.Pending {
		summary.HowToAnswer = o.words.approve(status.ID)
	}
	switch o.Kind {
	case Spent:
		summary.State = "spent"
	case Stale, Overruled:
		summary.State, summary.Reason = "stale", o.Why
	}
	return summary
}

// GrantIDs lists the grants that cover the command.
func (o Outcome) GrantIDs() (ids []string) {
	for _, used := range o.Grants {
		ids = append(ids, used.ID())
	}
	return ids
}
