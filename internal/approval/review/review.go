// Package review is the automatic reviewer: an approver that puts each card to a program.
//
// It decides nothing about what it may answer. The machine that runs a command does,
// so the checks here only spare the program what it could not approve anyway.
package review

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// atOnce is how many copies of the program may run together.
const atOnce = 4

// Input is what a program reads on its standard input.
type Input struct {
	Version int       `json:"v"`
	Card    card.Card `json:"card"`
	// Text is the card as a terminal shows it, with its scripts.
	Text string `json:"text"`
}

// Report is what came of one request.
type Report struct {
	ID       string `json:"id"`
	Decision string `json:"decision"`
	// Reason is the program's, or says why it had no say. It is not escaped.
	Reason string `json:"reason"`
}

// Reviewer answers the requests that are open to it.
type Reviewer struct {
	Client  *broker.Client
	Key     ed25519.PrivateKey
	Program Program
	// Roster returns the keys that count on this machine now.
	Roster func() broker.Roster
	// OnReport and OnOutage are called one at a time.
	OnReport func(Report)
	OnOutage func(error)
}

// Run takes each pending request once, until ctx ends. It never attends the
// queue, since a caller would then wait as for a person who is watching.
func (r Reviewer) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	queue := approver.NewQueue()
	running.Go(func() { stop(r.Client.Watch(ctx, queue.Apply)) })

	// The digests tell requests apart, since an id can come again.
	seen, reports, busy, away := map[string]bool{}, make(chan Report, atOnce), 0, false
	for {
		snapshot := queue.Snapshot()
		down := snapshot.Problem != nil && !errors.Is(snapshot.Problem, approver.ErrConnecting)
		if down && !away {
			r.OnOutage(snapshot.Problem)
		}
		away = down
		pending := map[string]bool{}
		for _, entry := range snapshot.Entries {
			digest := entry.Status.Digest
			if pending[digest] = true; !seen[digest] && busy < atOnce {
				seen[digest] = true
				busy++
				running.Go(func() { reports <- r.answer(ctx, entry) })
			}
		}
		if snapshot.Problem == nil {
			maps.DeleteFunc(seen, func(digest string, _ bool) bool { return !pending[digest] })
		}
		select {
		case <-ctx.Done():
			if err := context.Cause(ctx); !errors.Is(err, ctx.Err()) {
				return err
			}
			return nil
		case <-snapshot.Changed:
		case report := <-reports:
			busy--
			r.OnReport(report)
		}
	}
}

func (r Reviewer) answer(ctx context.Context, entry broker.Entry) Report {
	answer, err := r.consult(ctx, entry)
	if err != nil {
		answer = Answer{LeaveToPerson, err.Error()}
	}
	report := Report{ID: entry.Request.ID, Decision: answer.Decision, Reason: fmt.Sprintf("%.*s", maxReasonRunes, tokenmask.Value(answer.Reason))}
	if report.Decision != ApproveOnce {
		return report
	}
	if _, err := r.Client.Vote(ctx, report.ID, entry.Review(report.Reason).Sign(r.Key)); err != nil {
		report.Decision, report.Reason = LeaveToPerson, "the program approved, but the broker did not confirm the vote: "+err.Error()
	}
	return report
}

func (r Reviewer) consult(ctx context.Context, entry broker.Entry) (Answer, error) {
	if err := entry.Request.NeedsPerson(); err != nil {
		return Answer{}, err
	}
	input, err := inputFor(entry, r.Roster())
	if err != nil {
		return Answer{}, err
	}
	return r.Program.Ask(ctx, input)
}

// inputFor masks what a request holds in the clear for people, since a program may send the card elsewhere.
func inputFor(entry broker.Entry, roster broker.Roster) ([]byte, error) {
	request := *entry.Request
	masker := tokenmask.New(request.Command)
	if masker.Command() != request.Command {
		return nil, errors.New("the command holds what looks like a credential")
	}
	request.Description, request.Contexts = masker.Value(request.Description), nil
	for _, text := range entry.Request.Contexts {
		request.Contexts = append(request.Contexts, masker.Value(text))
	}
	request.Scope, request.Similar, request.SimilarInSession, request.NoGrant = "", "", "", "a reviewer approves once"
	entry.Request = &request
	return json.Marshal(Input{wire.Version, card.New(entry, roster), card.Text(entry, roster, card.TextOptions{Content: true})})
}
