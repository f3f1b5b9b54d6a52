package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	// Answers are pushed. Asking again this often only makes up for a lost one.
	recheckInterval  = 2 * time.Second
	presenceDeadline = 500 * time.Millisecond
)

// waiter is one call's dealings with NATS.
type waiter struct {
	Requests
	Options
	claim   *claim
	conn    *nats.Conn
	own     *ticket
	answers chan *nats.Msg
	notes   []string
	// tally holds the approvals so far, and announced is set once the caller knows of the request.
	tally     broker.Tally
	announced bool
	// until ends the wait, seat is the ticket that it is for, and rise gives that seat up.
	until time.Time
	seat  string
	rise  func()
	// overlooked is set while the broker says that nobody waits.
	overlooked bool
}

func (rs Requests) ask(ctx context.Context, c *claim, options Options) (Outcome, error) {
	start := time.Now()
	w := &waiter{Requests: rs, Options: options, claim: c, answers: make(chan *nats.Msg, 16), until: start.Add(options.Wait)}
	defer func() { w.conn.Close() }()
	defer w.leave(ctx)
	err := w.submit(ctx)
	if err == nil && w.own.open() {
		if w.announced = true; options.OnPending != nil {
			options.OnPending(w.outcome(Unanswered))
		}
		err = w.wait(ctx, start)
		w.count(nil)
	}
	switch {
	case errors.Is(err, errUnanswered):
		outcome := w.outcome(Unreachable)
		outcome.Why = err.Error()
		return outcome, nil
	case err != nil:
		return Outcome{}, err
	case w.own.open():
		return w.outcome(Unanswered), nil
	}
	return rs.conclude(ctx, w.own, options, w.until)
}

func (w *waiter) outcome(kind Kind) Outcome {
	outcome := Outcome{Kind: kind, Notes: w.notes, words: wordsOf(w.claim.Case, w.Env), missing: w.tally.Missing}
	if w.own != nil {
		outcome.Entry = w.own.Entry
		outcome.Entry.Status.By = w.tally.By
	}
	return outcome
}

// submit makes or joins the ticket, and has the broker hold its request.
func (w *waiter) submit(ctx context.Context) (err error) {
	calls := ctx
	if w.UnwatchedWait > 0 {
		var cancel context.CancelFunc
		calls, cancel = context.WithTimeout(ctx, max(w.UnwatchedWait, wire.TryDeadline))
		defer cancel()
	}
	if err := w.connect(calls); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		var outdated []*ticket
		if w.own, outdated, err = w.join(ctx, w.claim); err != nil || !w.own.open() {
			return err
		}
		for _, subject := range []string{wire.Resolved, wire.Progress} {
			if _, err := w.conn.ChanSubscribe(subject+w.own.Request.ID, w.answers); err != nil {
				return fmt.Errorf("%w: %w", errUnanswered, err)
			}
		}
		w.supersede(calls, outdated)
		if w.leave(calls); w.Wait > 0 {
			w.seat, w.rise = w.own.Request.ID, w.ledger().sit(calls, w.own.Request.ID)
		}
		status, callErr := wire.Call[broker.Status](calls, w.conn, w.announcement())
		// Eight digits can clash with another machine's, if hardly ever twice.
		if w.own, err = w.answered(ctx, w.own, status, callErr); !wire.Refused(err, wire.Taken) || attempt == 3 {
			w.count(status.Votes)
			return err
		}
	}
}

func (w *waiter) connect(ctx context.Context) (err error) {
	if w.conn, err = service.Connect(ctx, w.Config, service.Requester); err != nil {
		if errors.Is(err, service.ErrLogin) {
			return err
		}
		return fmt.Errorf("%w: %w", errUnanswered, err)
	}
	// The service takes in answers that come after this process has left.
	if w.Config.NATS.External() {
		if _, err := service.Start(ctx, w.Config); err != nil {
			w.notes = append(w.notes, err.Error())
		}
	}
	return nil
}

// supersede ends the requests for the same command with other files, which
// could no longer run, so that nobody is left to approve one in vain.
func (w *waiter) supersede(ctx context.Context, outdated []*ticket) {
	for _, old := range outdated {
		why := w.claim.bound.Difference(old.Request)
		w.notes = append(w.notes, fmt.Sprintf("request %s no longer applies, because %s since it was made", old.Request.ID, why))
		if old.open() {
			_, _ = w.withdraw(ctx, w.conn, old, fmt.Sprintf("%s; request %s replaces it", why, w.own.Request.ID)) // else it expires
		}
	}
}

// wait returns when the ticket is closed, or the caller will wait no longer.
func (w *waiter) wait(ctx context.Context, start time.Time) (err error) {
	patience, cancel := context.WithDeadline(ctx, start.Add(w.Wait))
	defer cancel()
	link := w.conn.StatusChanged(nats.CONNECTED)
	recheck, expiry := time.NewTicker(recheckInterval), time.NewTimer(time.Until(w.own.Request.Expires))
	defer recheck.Stop()
	defer expiry.Stop()
	var rollCall <-chan time.Time
	if w.UnwatchedWait > 0 {
		rollCall = time.After(time.Until(start.Add(w.UnwatchedWait)))
	}
	for err == nil && w.own.open() {
		select {
		case message := <-w.answers:
			err = w.hear(ctx, patience, message)
		case <-link:
			w.recheck(patience)
		case <-recheck.C:
			w.recheck(patience)
			w.own, err = w.ledger().load(w.own.Request.ID) // another process may have closed it
		case <-expiry.C:
			w.own, err = w.close(ctx, w.own, broker.Status{State: broker.Expired})
		case <-rollCall:
			if !watched(patience, w.conn, w.own.Request) {
				return nil
			}
			rollCall = time.After(recheckInterval)
		case <-patience.Done():
			return nil
		}
	}
	return err
}

// directSubject marks the answer to a recheck among the announcements.
const directSubject = "direct"

// recheck asks in the background, so that a slow broker delays neither an
// announcement nor the end of the wait.
func (w *waiter) recheck(ctx context.Context) {
	submission := w.own.submission()
	if w.overlooked {
		submission = w.announcement()
	}
	go func() {
		if status, err := wire.Try[json.RawMessage](ctx, w.conn, submission); err == nil {
			select {
			case w.answers <- &nats.Msg{Subject: directSubject, Data: status}:
			case <-ctx.Done():
			}
		}
	}()
}

func (w *waiter) hear(ctx, patience context.Context, message *nats.Msg) (err error) {
	var status broker.Status
	if json.Unmarshal(message.Data, &status) != nil {
		return nil //nolint:nilerr // what cannot be read is no answer
	}
	direct := message.Subject == directSubject
	w.overlooked = !status.Waiting
	if w.own, err = w.settle(ctx, w.own, status, direct); err == nil && w.own.open() && !direct {
		w.recheck(patience)
	}
	w.count(status.Votes)
	return err
}

// watched reports whether a UI says that a person who could answer a request is watching the queue.
func watched(ctx context.Context, conn *nats.Conn, request *broker.Request) bool {
	about, err := json.Marshal(struct {
		Requirements []broker.Requirement `json:"requirements"`
		Owner        string               `json:"owner,omitempty"`
	}{request.Requirements, request.Owner})
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, presenceDeadline)
	defer cancel()
	reply := wire.Present + randomHex(2*wire.IDLength)
	answers, err := conn.SubscribeSync(reply)
	if err != nil {
		return false
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := conn.PublishRequest(wire.Presence, reply, about); err != nil {
		return false
	}
	_, err = answers.NextMsgWithContext(ctx)
	return err == nil
}
