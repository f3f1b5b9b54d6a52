package main

import (
	"context"
	"errors"
	"time"

	"github.com/slack-go/slack"

	"github.com/guardexec/guardexec/broker"
)

// searchPatience is how long past its expiry a card is sought in a channel that cannot be read.
const searchPatience = 24 * time.Hour

// post gives a pending request its one card. Slack takes no idempotency key, so the
// attempt is stored first, and one that went unanswered is looked for in the channel.
func (b *bridge) post(ctx context.Context, request reference) error {
	known, _ := b.records.get(request)
	if known.Message == "" && !known.Tried.IsZero() && time.Since(known.Expires) < searchPatience {
		var err error
		if known.Message, err = b.chat.find(ctx, known); err != nil {
			return err
		}
	}
	if known.Message != "" {
		defer b.updates.add(request)
		return b.records.change(request, func(r *record) { r.Message = known.Message })
	}
	entry, err := b.fetch(ctx, request)
	if errors.Is(err, errGone) || err == nil && entry.Status.State != broker.Pending {
		return b.records.forget(request)
	} else if err != nil {
		return err
	}
	err = b.postAnew(ctx, entry)
	// One person who cannot be reached must not hold up the channel. The next listing tries again.
	if _, refused := errors.AsType[slack.SlackErrorResponse](err); refused && !contentRefused(err) && entry.Request.Personal() {
		b.log.Warn("cannot send a direct message; the app needs the manifest's scopes and its messages tab", "request", request.ID, "error", err)
		return nil
	}
	return err
}

// channelFor returns where a request is posted, or "" for nowhere. What is for its owner alone goes to them alone.
func (b *bridge) channelFor(ctx context.Context, request *broker.Request) (string, error) {
	if !request.Personal() {
		return b.settings.channel, nil
	}
	user := b.settings.userOf(request.Owner)
	if user == "" {
		return "", nil
	}
	direct, _, _, err := b.chat.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{user}})
	if err != nil || direct == nil {
		return "", err
	}
	return direct.ID, nil
}

func (b *bridge) postAnew(ctx context.Context, entry broker.Entry) error {
	channel, err := b.channelFor(ctx, entry.Request)
	if channel == "" {
		return err
	}
	request := referenceOf(entry)
	known, exists := b.records.get(request)
	if exists {
		err = b.records.change(request, func(r *record) { r.Channel, r.Tried = channel, time.Now() })
	} else {
		err = b.records.add(record{reference: request, Expires: entry.Request.Expires, Channel: channel, Tried: time.Now()})
	}
	if err != nil {
		return err
	}
	_, message, err := b.chat.PostMessageContext(ctx, channel, layOut(entry, b.roster(), known.Brief).option())
	if _, limited := errors.AsType[*slack.RateLimitedError](err); limited || contentRefused(err) {
		return errors.Join(err, b.records.change(request, func(r *record) { r.Tried, r.Brief = time.Time{}, r.Brief || !limited }))
	} else if err != nil {
		return err
	}
	b.log.Info("posted", "request", request.ID)
	defer b.updates.add(request) // it may have changed meanwhile
	return b.records.change(request, func(r *record) { r.Message, r.Shown = message, entry.Status.Updated })
}

// update brings a card up to date, and forgets it when there is no more to come.
func (b *bridge) update(ctx context.Context, request reference) error {
	known, _ := b.records.get(request)
	if known.Message == "" {
		return nil
	} else if known.Final && known.expired() {
		return b.records.forget(request)
	}
	entry, err := b.fetch(ctx, request)
	switch {
	case errors.Is(err, errGone):
		return b.abandon(ctx, known)
	case err != nil || known.Shown.Equal(entry.Status.Updated):
		return err
	}
	if err := b.replace(ctx, known, layOut(entry, b.roster(), known.Brief)); contentRefused(err) {
		return errors.Join(err, b.records.change(request, func(r *record) { r.Brief = true }))
	} else if err != nil {
		return err
	}
	status := entry.Status
	return b.records.change(request, func(r *record) {
		r.Shown, r.Closed, r.Final = status.Updated, status.State != broker.Pending, status.Outcome.Final()
	})
}

// abandon ends the card of a request that the broker does not have. Until it expires, its requester may bring it back.
func (b *bridge) abandon(ctx context.Context, known record) error {
	if !known.expired() {
		return nil
	}
	if !known.Closed {
		if err := b.replace(ctx, known, endedCard(known.reference)); err != nil {
			return err
		}
	}
	return b.records.forget(known.reference)
}

func (b *bridge) replace(ctx context.Context, known record, with message) error {
	_, _, _, err := b.chat.UpdateMessageContext(ctx, known.Channel, known.Message, with.option())
	// A card that someone deleted stays deleted: they may have had a reason.
	if slackSaid(err, "message_not_found", "cant_update_message", "edit_window_closed", "channel_not_found", "is_archived", "is_inactive") {
		b.log.Warn("the card cannot be updated", "request", known.ID, "error", err)
		return nil
	}
	return err
}
