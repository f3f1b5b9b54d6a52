package main

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/slack-go/slack"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 3 * time.Second
)

// worklist is a queue that holds each item once. The zero value is empty.
type worklist[T comparable] struct {
	mutex  sync.Mutex
	order  []T
	listed map[T]bool
	// filled, if set, is closed when an item comes.
	filled chan struct{}
}

func (w *worklist[T]) add(item T) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.listed == nil {
		w.listed = map[T]bool{}
	}
	if !w.listed[item] {
		w.order, w.listed[item] = append(w.order, item), true
	}
	if w.filled != nil {
		close(w.filled)
		w.filled = nil
	}
}

// take returns the first item, or else a channel to wait on.
func (w *worklist[T]) take() (item T, empty <-chan struct{}) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.order) == 0 {
		w.filled = make(chan struct{})
		return item, w.filled
	}
	item, w.order = w.order[0], w.order[1:]
	delete(w.listed, item)
	return item, nil
}

// drain works on one item at a time until ctx ends. One that fails goes to the back.
func (w *worklist[T]) drain(ctx context.Context, log *slog.Logger, work func(context.Context, T) error) {
	for pause, logged := firstPause, ""; ctx.Err() == nil; {
		item, empty := w.take()
		if empty != nil {
			select {
			case <-empty:
			case <-ctx.Done():
			}
			continue
		}
		err := retryWhileLimited(ctx, func() error { return work(ctx, item) })
		if err == nil || ctx.Err() != nil {
			pause, logged = firstPause, ""
			continue
		}
		if err.Error() != logged {
			logged = err.Error()
			log.Warn("will try again", "error", err)
		}
		w.add(item)
		sleep(ctx, pause)
		pause = min(2*pause, longestPause)
	}
}

// retryWhileLimited calls again for as long as Slack asks for a wait.
func retryWhileLimited(ctx context.Context, call func() error) error {
	for {
		err := call()
		limit, limited := errors.AsType[*slack.RateLimitedError](err)
		if !limited || !sleep(ctx, max(limit.RetryAfter, firstPause)) {
			return err
		}
	}
}

// sleep reports whether it lasted the whole time.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
