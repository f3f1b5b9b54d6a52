package watch

import (
	"context"

	"github.com/guardexec/guardexec/broker"
)

// Stream reports each request once when it is first seen pending, and again
// for each vote, for its end and for the last word on an approved one. It is for a
// reader that is not a person at a terminal.
// It returns when ctx ends or report fails.
func Stream(ctx context.Context, client *broker.Client, report func(broker.Entry) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	known := map[string]bool{}
	emit := func(entry broker.Entry) {
		if failure == nil {
			if failure = report(entry); failure != nil {
				stop()
			}
		}
	}
	err := client.Watch(ctx, func(update broker.Update) {
		switch update.Change {
		case broker.Listed:
			listed := map[string]bool{}
			for _, entry := range update.Queue {
				if listed[entry.Request.ID] = true; !known[entry.Request.ID] {
					emit(entry)
				}
			}
			known = listed
		case broker.Followed:
			if update.Entry.Status.Outcome.Final() {
				emit(update.Entry)
			}
		case broker.Requested, broker.Voted, broker.Resolved:
			known[update.Entry.Request.ID] = true
			emit(update.Entry)
		}
	})
	if failure != nil {
		return failure
	}
	return err
}
