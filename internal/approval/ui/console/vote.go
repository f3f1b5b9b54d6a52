package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

type ballot struct {
	// Digest is that of the request which the page showed.
	Digest    string          `json:"digest"`
	Decision  broker.Decision `json:"decision"`
	Reason    string          `json:"reason"`
	Term      config.Duration `json:"term"`
	InSession bool            `json:"inSession"`
}

// receipt is for a vote that was sent. One that certainly does not count gets an error instead.
type receipt struct {
	// State is empty if the broker did not answer. The vote may then count all the same.
	State   broker.State `json:"state"`
	Problem string       `json:"problem"`
}

func (c *Console) vote(r *http.Request) (receipt, error) {
	body, err := readBody[ballot](r)
	if err != nil {
		return receipt{}, err
	}
	return c.cast(r.Context(), reference{r.PathValue("id"), body.Digest}, approver.Answer{
		Decision: body.Decision, Reason: body.Reason, Term: time.Duration(body.Term), InSession: body.InSession,
	})
}

func (c *Console) cast(ctx context.Context, shown reference, answer approver.Answer) (receipt, error) {
	one := c.board.find(shown.ID)
	if one == nil || one.Status.State != broker.Pending {
		return receipt{}, fmt.Errorf("request %.16s is not pending", shown.ID)
	}
	if shown.Digest != one.Signed.Digest() {
		return receipt{}, errors.New("the request is not the one that the page showed")
	}
	// A tab that closes must not leave a vote half taken in.
	status, err := c.Approver.Answer(context.WithoutCancel(ctx), one.Entry, answer)
	switch {
	case status.Digest == shown.Digest:
		c.board.learn(broker.Entry{Signed: one.Signed, Request: one.Request, Status: status})
	case errors.Is(err, broker.ErrNoBroker), errors.Is(err, nats.ErrConnectionClosed):
		c.board.probed(err)
	default:
		return receipt{}, err
	}
	if err != nil {
		return receipt{status.State, safetext.Line(err.Error())}, nil
	}
	return receipt{State: status.State}, nil
}

// bulkReceipt is what came of denying several requests. It stops at the first that is unconfirmed.
type bulkReceipt struct {
	Denied      []string `json:"denied"`
	Refusals    []string `json:"refusals"`
	Unconfirmed string   `json:"unconfirmed"`
}

// denyMany has no counterpart that approves: an approval needs a look at the card.
func (c *Console) denyMany(r *http.Request) (bulkReceipt, error) {
	body, err := readBody[struct {
		Requests []reference `json:"requests"`
		Reason   string      `json:"reason"`
	}](r)
	if err != nil {
		return bulkReceipt{}, err
	}
	result := bulkReceipt{Denied: []string{}, Refusals: []string{}}
	for _, shown := range body.Requests {
		got, err := c.cast(r.Context(), shown, approver.Answer{Decision: broker.Deny, Reason: body.Reason})
		if err != nil {
			result.Refusals = append(result.Refusals, safetext.Line(err.Error()))
		} else if got.State == "" {
			result.Unconfirmed = shown.ID
			break
		} else {
			result.Denied = append(result.Denied, shown.ID)
		}
	}
	return result, nil
}

func (c *Console) lift(r *http.Request) (struct{}, error) {
	_, err := approval.Requests{Config: c.Approver.Config()}.Lift(r.Context(), r.PathValue("id"))
	return struct{}{}, err
}
