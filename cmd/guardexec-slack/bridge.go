package main

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
)

// bridge has a list for each kind of work, so that a rate limit on one holds up no other.
type bridge struct {
	settings *settings
	machine  *config.Config
	broker   *broker.Client
	chat     *chat
	records  *store
	log      *slog.Logger

	posts, updates, votes worklist[reference]
	notes                 worklist[note]
}

func (b *bridge) run(outer context.Context) error {
	ctx, fail := context.WithCancelCause(outer)
	defer fail(nil)
	var workers sync.WaitGroup
	workers.Go(func() { fail(b.broker.Watch(ctx, b.hear)) })
	workers.Go(func() { fail(b.listen(ctx)) })
	workers.Go(func() { b.posts.drain(ctx, b.log.With("task", "post a card"), b.post) })
	workers.Go(func() { b.updates.drain(ctx, b.log.With("task", "update a card"), b.update) })
	workers.Go(func() { b.votes.drain(ctx, b.log.With("task", "send a vote"), b.vote) })
	workers.Go(func() { b.notes.drain(ctx, b.log.With("task", "tell a person"), b.tell) })
	workers.Wait()
	if outer.Err() == nil {
		return context.Cause(ctx)
	}
	return nil
}

func (b *bridge) hear(update broker.Update) {
	switch update.Change {
	case broker.Disconnected:
		b.log.Warn("the broker is away; answers are kept until it is back", "error", update.Err)
	case broker.Listed:
		b.compare(update.Queue)
	default:
		b.schedule(referenceOf(update.Entry))
	}
}

// compare finds whatever happened unheard.
func (b *bridge) compare(queue []broker.Entry) {
	current := map[reference]bool{}
	for _, entry := range queue {
		request := referenceOf(entry)
		if known, _ := b.records.get(request); known.Message == "" || !known.Shown.Equal(entry.Status.Updated) {
			b.schedule(request)
		}
		current[request] = true
	}
	for _, known := range b.records.all() {
		if _, waits := known.unsent(); waits || !current[known.reference] && (!known.Final || known.expired()) {
			b.schedule(known.reference)
		}
	}
}

func (b *bridge) schedule(request reference) {
	known, _ := b.records.get(request)
	if _, waits := known.unsent(); waits {
		b.votes.add(request)
	}
	if known.Message == "" {
		b.posts.add(request)
	} else {
		b.updates.add(request)
	}
}

var errGone = errors.New("the broker does not have the request")

// fetch returns a request as it stands now. Another with the same id will not do.
func (b *bridge) fetch(ctx context.Context, request reference) (broker.Entry, error) {
	entry, err := b.broker.Get(ctx, request.ID)
	if broker.ErrorCode(err) == broker.CodeNotFound || err == nil && referenceOf(entry) != request {
		return broker.Entry{}, errGone
	}
	return entry, err
}

// roster is as the configuration has it now, or had it at the start while it is broken.
func (b *bridge) roster() broker.Roster {
	if current, err := config.Load(b.machine.Dirs); err == nil {
		return identity.Roster(current)
	}
	return identity.Roster(b.machine)
}
