package console

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

const (
	// beat is the longest that a page waits for a pulse, and the pause between probes of the broker.
	beat = 2 * time.Second
	// updatePause folds a burst of changes into one pulse.
	updatePause   = 100 * time.Millisecond
	probeDeadline = 4 * time.Second
)

// pulse tells a page that this process is alive, and whether the queue has changed.
type pulse struct {
	Version  int    `json:"version"`
	Approver string `json:"approver"`
	// Problem says why the queue is not live. Connecting is set instead until it has been listed once.
	Problem    string `json:"problem"`
	Connecting bool   `json:"connecting"`
	Total      int    `json:"total"`
	// Newest is the last of the pending requests, and Arrived its turn, which grows with each new one.
	Newest  *card.Summary `json:"newest"`
	Arrived int           `json:"arrived"`
}

// pulse answers once the queue is no longer at the version "after", or a beat has passed.
func (c *Console) pulse(r *http.Request) (pulse, error) {
	if err := c.presence.renew(c.Approver.Client); err != nil {
		return pulse{}, err
	}
	if now := c.board.snapshot(); r.FormValue("after") == strconv.Itoa(now.version) {
		select {
		case <-now.changed:
		case <-time.After(beat):
		case <-r.Context().Done():
		}
	}
	if r.FormValue("after") != "" {
		time.Sleep(updatePause)
	}
	now := c.board.snapshot()
	reply := pulse{Version: now.version, Approver: safetext.Line(c.Approver.Name()), Total: len(now.pending)}
	if reply.Connecting = errors.Is(now.problem, approver.ErrConnecting); now.problem != nil && !reply.Connecting {
		reply.Problem = "The broker is out of reach: " + safetext.Line(now.problem.Error()) + "."
	}
	if reply.Total > 0 {
		newest := now.pending[reply.Total-1]
		reply.Newest, reply.Arrived = new(card.Summarize(newest.Entry, c.Approver.Roster())), newest.place
	}
	return reply, nil
}

// presence tells callers that a person is watching, for as long as a page asks for pulses.
type presence struct {
	mutex sync.Mutex
	seen  time.Time
	leave func()
}

func (p *presence) renew(client *broker.Client) (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.seen = time.Now(); p.leave == nil {
		p.leave, err = client.Attend()
	}
	return err
}

// holds ends the presence of a page that has gone, and reports whether one is left.
func (p *presence) holds() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.leave != nil && time.Since(p.seen) > 2*beat {
		p.leave()
		p.leave = nil
	}
	return p.leave != nil
}

// monitor finds out what the watch cannot: that the broker is connected but does not
// answer, and what came of requests whose end was not announced.
func (c *Console) monitor(ctx context.Context) {
	// Denials from before the start are there to be lifted.
	denied := approval.Requests{Config: c.Approver.Config()}.Denied()
	for i := min(len(denied), maxEnded) - 1; i >= 0; i-- {
		_ = c.lookUp(ctx, denied[i]) // the probe reports an outage
	}
	for tick := time.Tick(beat); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		ended := c.board.snapshot().ended
		if !c.presence.holds() {
			continue
		}
		err := c.lookUp(ctx, strings.Repeat("0", wire.IDLength))
		for _, one := range ended {
			if err == nil && !one.Status.Outcome.Final() {
				err = c.lookUp(ctx, one.Request.ID)
			}
		}
		c.board.probed(err)
	}
}

// lookUp puts a request on the board if it has ended. It fails only if the broker does not answer.
func (c *Console) lookUp(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, probeDeadline, broker.ErrNoBroker)
	defer cancel()
	entry, err := c.Approver.Client.Get(ctx, id)
	if err == nil && entry.Status.State != broker.Pending {
		c.board.learn(entry)
	}
	if errors.Is(err, broker.ErrNoBroker) {
		return err
	}
	return nil
}
