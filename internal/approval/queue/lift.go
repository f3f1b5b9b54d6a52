package queue

import (
	"context"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

// lift announces a denied request again, with the lift that its requester will verify.
func (q *Queue) lift(ctx context.Context, id string, lift broker.Vote, roster broker.Roster) (any, error) {
	stored, err := q.change(ctx, id, func(stored *record) error {
		if len(lift.Reason)+len(lift.Scope) > 0 {
			return wire.Refuse(wire.Invalid, "a lift has no reason and no scope")
		}
		if _, err := roster.Lifter(stored.Entry, lift); err != nil {
			return wire.Refuse(wire.Ineligible, "%v", err)
		}
		stored.Status.Lift = &lift
		return nil
	})
	if err != nil {
		return nil, err
	}
	q.announceEnd(stored.Status)
	return stored.Status, nil
}
