package approval

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/guardexec/guardexec/broker"
)

// withoutText returns the ticket less all that its request showed to approvers,
// which may include a typed password. The rest still recognises a retry.
func (t *ticket) withoutText() *ticket {
	request, bare := t.Request, *t
	bare.Signed = broker.Signed{}
	bare.Remains = &broker.Request{
		ID: request.ID, Nonce: request.Nonce, Binding: request.Binding, Created: request.Created, Expires: request.Expires,
		Requester: request.Requester, Requirements: request.Requirements,
	}
	return &bare
}

// needsText reports whether votes on the ticket may yet have to be counted.
func (t *ticket) needsText() bool {
	return t.open() || t.Status.State == broker.Approved && !t.overdue()
}

// forgetter takes the text out of closed tickets once they expire.
type forgetter struct {
	ledger ledger
	// due says when each closed ticket expires, and is zero for one that has no text.
	due map[string]time.Time
}

// sweep reports whether any ticket is left that must be seen to later.
func (f *forgetter) sweep(ctx context.Context) (waiting bool, err error) {
	next := map[string]time.Time{}
	for _, id := range f.ledger.ids("closed") {
		due, known := f.due[id]
		if !known || !due.IsZero() && !time.Now().Before(due) {
			var failure error
			if due, failure = f.forget(ctx, id); failure != nil {
				due, err = time.Now().Add(time.Minute), failure
			}
		}
		next[id], waiting = due, waiting || !due.IsZero()
	}
	f.due = next
	return waiting, err
}

func (f *forgetter) forget(ctx context.Context, id string) (due time.Time, err error) {
	closed, err := f.ledger.load(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return time.Time{}, nil
	case err != nil || closed.Remains != nil:
		return time.Time{}, err
	case closed.needsText():
		return closed.Request.Expires, nil
	}
	if closed.Status.State == broker.Approved && closed.Status.Outcome == nil && !f.ledger.spent(closed) {
		f.ledger.keepOutcome(ctx, id, broker.Outcome{Fate: broker.NotRun, Reason: "the approval expired before anyone used it"})
	}
	unlock, err := f.ledger.lock(ctx)
	if err != nil {
		return time.Time{}, err
	}
	defer unlock()
	if closed, err = f.ledger.load(id); err != nil { // its outcome may have come meanwhile
		return time.Time{}, err
	}
	return time.Time{}, f.ledger.save(closed)
}
