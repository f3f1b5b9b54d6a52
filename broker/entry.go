package broker

import (
	"errors"
	"fmt"
	"time"
)

// State is the fate of a request. The first that is not Pending is final.
type State string

// The states.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Denied    State = "denied"
	Expired   State = "expired"
	Cancelled State = "cancelled"
)

// Status is what a broker says has become of a request.
type Status struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	Digest  string `json:"digest"`
	State   State  `json:"state"`
	// By names those who have approved so far, or who denied or cancelled.
	// It is no measure of a quorum: Progress is.
	By     []string `json:"by"`
	Reason string   `json:"reason"`
	Votes  []Vote   `json:"votes"`
	// Machine is set if an automatic reviewer approved it. By says so too, and its vote has the reason.
	Machine bool `json:"machine,omitempty"`
	// Progress has an element for each of the request's requirements.
	Progress []Progress `json:"progress,omitempty"`
	// Waiting says whether a caller still waits for the answer, and WaitsUntil for how long at most.
	// If none does, an approved command runs only when it is sent again.
	Waiting    bool      `json:"waiting"`
	WaitsUntil time.Time `json:"waitsUntil,omitzero"`
	// Outcome comes with any final state but Approved, which it follows.
	Outcome *Outcome `json:"outcome,omitempty"`
	// Lift is set once a person has lifted the denial through the broker.
	Lift *Vote `json:"lift,omitempty"`
	// Updated is the time of the last change.
	Updated time.Time `json:"updated"`
}

// Entry is a request in the queue.
type Entry struct {
	Signed Signed `json:"request"`
	Status Status `json:"status"`
	// Request is Signed, opened. A [Client] returns no Entry without it.
	Request *Request `json:"-"`
}

// Open sets Request, having checked its signature and that Status is about it.
func (e *Entry) Open() (err error) {
	if e.Request, err = e.Signed.Open(); err != nil {
		return err
	}
	if e.Status.ID != e.Request.ID || e.Status.Digest != e.Signed.Digest() {
		return errors.New("the status is that of another request")
	}
	return nil
}

// Allow prepares a vote that lets the command run once. Like the other votes,
// it is for the very bytes that Request was read from, and has yet to be signed.
func (e Entry) Allow() Vote {
	return Vote{Digest: e.Signed.Digest(), Decision: AllowOnce, Time: time.Now().Unix(), Expires: e.Request.Expires.Unix()}
}

// AllowAlways prepares a vote that also grants the request's scope for a term.
// It fails, with the reason, if the request offers no grant.
func (e Entry) AllowAlways(term time.Duration) (Vote, error) {
	if e.Request.Scope == "" {
		return Vote{}, fmt.Errorf("request %s can only be allowed once: %s", e.Request.ID, e.Request.NoGrant)
	}
	if term < time.Second {
		return Vote{}, errors.New("a grant must last at least 1s")
	}
	vote := e.Allow()
	vote.Decision, vote.Scope, vote.Until = AllowAlways, e.Request.Scope, time.Now().Add(term).Round(time.Second).Unix()
	return vote, nil
}

// Deny prepares a vote that ends the request. The reason reaches the caller.
func (e Entry) Deny(reason string) Vote {
	vote := e.Allow()
	vote.Decision, vote.Reason = Deny, reason
	return vote
}
