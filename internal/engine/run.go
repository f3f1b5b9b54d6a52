package engine

import (
	"context"
	"sync"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/streams"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/policy"
)

// Run puts a request through the whole pipeline.
func (e *Engine) Run(ctx context.Context, request api.Request, options api.RunOptions) (result api.Result) {
	defer shorten(&result, options.Captured())
	events := &inOrder{deliver: options.OnEvent}
	defer events.shut()
	if options.OnEvent != nil {
		options.OnEvent = events.emit
	}
	call := e.Command(request)
	call.Enforced, call.Streams = true, streams.TraitsOf(request, options)
	var spare spareHelper
	defer spare.end()
	if e.shortLived {
		call.OnResolved = spare.start
	}
	var permit pipeline.Permit
	signalled := streams.UnlessSignalled(ctx, options.Signals, func(ctx context.Context) {
		permit, result = e.Decide(ctx, call, api.AuthorizeOptions{UnwatchedWait: options.UnwatchedWait, OnEvent: func(event api.Event) {
			if event.Type == api.EventDecision && event.Decision.Verdict != policy.Allow {
				spare.end()
			}
			if event.Decision != nil {
				event.Decision = new(brief.Decision(*event.Decision))
			}
			events.emit(event)
		}})
	})
	switch {
	case !permit.Valid():
		return result
	case signalled != nil:
		return e.Abandon(ctx, permit, signalled)
	}
	return e.Pipeline.Run(ctx, permit, options)
}

// shorten bounds the fields that grow with the command. A reason that is not
// captured stays whole, since it may be the prompt that a person answers.
func shorten(result *api.Result, captured bool) {
	if result.Decision != nil {
		result.Decision = new(brief.Decision(*result.Decision))
	}
	if captured {
		result.Reason = brief.Lines(result.Reason)
	}
	result.Warnings = brief.List(result.Warnings)
}

// inOrder keeps the promise that callbacks neither overlap nor come late.
type inOrder struct {
	mutex   sync.Mutex
	deliver func(api.Event)
}

func (o *inOrder) emit(event api.Event) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.deliver != nil {
		o.deliver(event)
	}
}

func (o *inOrder) shut() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.deliver = nil
}
