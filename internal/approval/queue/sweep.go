package queue

import (
	"context"
	"errors"
	"time"

	"github.com/guardexec/guardexec/internal/approval/wire"
)

const (
	sweepInterval = time.Second
	afterlife     = wire.Afterlife
)

func (q *Queue) sweepUntilDone(ctx context.Context) error {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for failing := false; ; {
		err := q.sweep(ctx)
		switch {
		case errors.Is(err, errReplaced):
			return err
		case err != nil && !failing && ctx.Err() == nil:
			q.Log.Warn("cannot expire requests for now", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

var errReplaced = errors.New("the JetStream stream " + streamName + " was deleted")

// sweep ends the requests whose time is up and deletes those long past it.
// What it has no time for is left to the next one.
func (q *Queue) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	if q.store.replaced(ctx) {
		return errReplaced
	}
	if err := q.index.refresh(ctx); err != nil {
		return err
	}
	now := time.Now()
	for _, request := range q.index.where(func(request summary) bool { return !now.Before(request.expires) || request.waitIsOver(now) }) {
		var err error
		if request.pending || request.waitIsOver(now) {
			_, err = q.current(ctx, request.id)
		} else if now.After(request.expires.Add(afterlife)) {
			err = q.discard(ctx, request)
		}
		if wire.Refused(err, wire.NotFound) {
			q.index.forget(request.id)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) discard(ctx context.Context, request summary) error {
	err := q.store.erase(ctx, request.id, request.seq)
	if err == nil {
		q.index.forget(request.id)
	}
	return err
}
