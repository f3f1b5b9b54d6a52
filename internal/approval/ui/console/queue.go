package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func (c *Console) queueRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/queue", c.streamQueue)
	mux.Handle("GET /api/requests/{id}", answer(c.showRequest))
	mux.Handle("POST /api/requests/{id}/vote", answer(c.vote))
}

const (
	maxListed = 200
	// updatePause folds a burst of changes into one update.
	updatePause = 100 * time.Millisecond
)

type queuePage struct {
	Approver string         `json:"approver"`
	Problem  string         `json:"problem"`
	Total    int            `json:"total"`
	Requests []card.Summary `json:"requests"`
}

// streamQueue sends the queue as JSON Lines, whole, each time that it changes.
// For as long as a page listens, callers are told that a person is watching.
func (c *Console) streamQueue(w http.ResponseWriter, r *http.Request) {
	leave, err := c.Approver.Client.Attend()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer leave()
	w.Header().Set("Content-Type", "application/jsonl")
	for {
		snapshot := c.queue.Snapshot()
		if !errors.Is(snapshot.Problem, approver.ErrConnecting) {
			if json.NewEncoder(w).Encode(c.pageOf(snapshot)) != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			time.Sleep(updatePause)
		}
		select {
		case <-r.Context().Done():
			return
		case <-snapshot.Changed:
		}
	}
}

func (c *Console) pageOf(snapshot approver.Snapshot) queuePage {
	page := queuePage{Approver: safetext.Line(c.Approver.Name()), Total: len(snapshot.Entries), Requests: []card.Summary{}}
	if snapshot.Problem != nil {
		page.Problem = "The broker is out of reach: " + safetext.Line(snapshot.Problem.Error()) + ". Trying again."
	}
	roster := c.Approver.Roster()
	for _, entry := range snapshot.Entries[:min(len(snapshot.Entries), maxListed)] {
		page.Requests = append(page.Requests, card.Summarize(entry, roster))
	}
	return page
}

func (c *Console) pendingEntry(r *http.Request) (broker.Entry, error) {
	entry, found := c.queue.Snapshot().Find(r.PathValue("id"))
	if !found {
		return broker.Entry{}, fmt.Errorf("request %.16s is not pending", r.PathValue("id"))
	}
	return entry, nil
}

func (c *Console) showRequest(r *http.Request) (card.Card, error) {
	entry, err := c.pendingEntry(r)
	if err != nil {
		return card.Card{}, err
	}
	return card.New(entry, c.Approver.Roster()), nil
}

type ballot struct {
	// Digest is that of the request which the page showed.
	Digest    string          `json:"digest"`
	Decision  broker.Decision `json:"decision"`
	Reason    string          `json:"reason"`
	Term      config.Duration `json:"term"`
	InSession bool            `json:"inSession"`
}

type receipt struct {
	State broker.State `json:"state"`
}

func (c *Console) vote(r *http.Request) (receipt, error) {
	body, badBody := readBody[ballot](r)
	entry, notPending := c.pendingEntry(r)
	if err := cmp.Or(badBody, notPending); err != nil {
		return receipt{}, err
	}
	if body.Digest != entry.Signed.Digest() {
		return receipt{}, errors.New("the request is not the one that the page showed")
	}
	status, err := c.Approver.Answer(r.Context(), entry, approver.Answer{
		Decision: body.Decision, Reason: body.Reason, Term: time.Duration(body.Term), InSession: body.InSession,
	})
	return receipt{State: status.State}, err
}
