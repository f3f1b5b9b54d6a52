package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// vote sends the next of a request's answers. It is settled only by the broker's
// word, the bridge's own refusal or the request's expiry.
func (b *bridge) vote(ctx context.Context, request reference) error {
	known, _ := b.records.get(request)
	next, waits := known.unsent()
	if !waits {
		return nil
	}
	mark := func(edit func(*answer)) error {
		return b.records.change(request, func(r *record) { edit(&r.Answers[slices.IndexFunc(r.Answers, next.same)]) })
	}
	say := func(text string) { b.notes.add(note{known.Channel, next.User, "Request " + request.ID + ". " + text}) }
	refusal, err := b.cast(ctx, known, next)
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil && known.expired():
		say("It has expired, and the broker never confirmed your answer.")
	case err != nil && next.Delayed:
		return err
	case err != nil:
		say("The broker has not confirmed your answer yet. It is kept, and sent again until the request expires.")
		return errors.Join(err, mark(func(a *answer) { a.Delayed = true }))
	case refusal != "":
		b.log.Info("refused", "request", request.ID, "user", next.User, "decision", next.Decision, "why", refusal)
		say(notCounted(errors.New(refusal)))
	default:
		b.log.Info("voted", "request", request.ID, "user", next.User, "decision", next.Decision)
	}
	defer b.schedule(request)
	return mark(func(a *answer) { a.Settled, a.Reason = true, "" })
}

// cast returns why an answer does not count, if it does not. After an error that is not known.
func (b *bridge) cast(ctx context.Context, known record, given answer) (refusal string, err error) {
	entry, err := b.fetch(ctx, known.reference)
	if err != nil {
		return "", err
	}
	vote, why := b.sign(entry, known, given)
	if why == nil {
		_, why = b.broker.Vote(ctx, known.ID, vote)
		switch broker.ErrorCode(why) {
		case "", broker.CodeNotFound:
			return "", why
		case broker.CodeDuplicate:
			return "", nil
		}
	}
	// The broker may quote the requester.
	return newMask(entry.Request.Command).hide(why.Error()), nil
}

// sign makes the vote for an answer. Buttons are no authority: only this decides what may be approved from Slack.
func (b *bridge) sign(entry broker.Entry, known record, given answer) (vote broker.Vote, err error) {
	person, err := b.personOf(given.account)
	if err != nil {
		return broker.Vote{}, err
	}
	shown := layOut(entry, b.roster(), known.Brief)
	switch {
	case given.Decision == broker.Deny:
		vote = entry.Deny(given.Reason)
	case shown.obstacle != "":
		return broker.Vote{}, errors.New("it can only be denied here: " + shown.obstacle)
	case given.Decision == broker.AllowOnce:
		vote = entry.Allow()
	case given.Decision == broker.AllowSimilar && shown.offersSimilar:
		term, inSession := similarTerm(entry.Request)
		if vote, err = entry.AllowSimilar(term, inSession); err != nil {
			return broker.Vote{}, err
		}
		vote.Until = time.Unix(given.Time, 0).Add(term).Unix()
	default:
		return broker.Vote{}, fmt.Errorf("the card does not offer %.40q", given.Decision)
	}
	vote.Person, vote.Time = person, given.Time
	return vote.Sign(b.settings.key), nil
}

// similarTerm is the narrowest grant that a request offers.
func similarTerm(request *broker.Request) (term time.Duration, inSession bool) {
	if request.SimilarInSession != "" {
		return broker.SessionTerm, true
	}
	return broker.DefaultTerm, false
}

// note is a message that one person alone sees.
type note struct{ channel, user, text string }

func notCounted(why error) string { return "Not counted: " + why.Error() + "." }

// tell waits out a rate limit, and otherwise tries once: the card says what counts.
func (b *bridge) tell(ctx context.Context, n note) error {
	body := page{room: statusRoom}
	body.line("", safetext.Line(n.text))
	err := retryWhileLimited(ctx, func() error {
		_, err := b.chat.PostEphemeralContext(ctx, n.channel, n.user, verbatim("About your answer to guardexec", body.blocks()...))
		return err
	})
	if err != nil {
		b.log.Warn("cannot tell a person about their answer", "user", n.user, "error", err)
	}
	return nil
}
