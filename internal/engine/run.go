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
	if options.OnEvent != nil || options.Withdraw {
		options.OnEvent = events.emit
	}
	if options.Withdraw {
		var signalled func() bool
		options.Signals, signalled = noticeEnding(options.Signals)
		defer func() {
			if (signalled() || ctx.Err() != nil) && result.JobID == "" {
				e.withdrawAll(ctx, &events.asked, &result, events.emit)
			}
		}()
	}
	call := e.Command(request)
	call.Enforced, call.Streams = true, streams.TraitsOf(request, options)
	var spare spareHelper
	defer spare.end()
	if e.shortLived {
		call.OnResolved = spare.start
	}
	var judged pipeline.Judged
	defer func() { e.settleCwd(&result, judged.Place) }()
	var permit pipeline.Permit
	signalled := streams.UnlessSignalled(ctx, options.Signals, func(ctx context.Context) {
		var err error
		if judged, err = e.checkRun(ctx, call); err != nil {
			result = e.Fail(ctx, judged, err)
			return
		}
		if judged.Decision.Verdict != policy.Allow {
			spare.end()
		}
		if waitsAsJob(judged) {
			result = e.detachUnapproved(ctx, judged, events.emit)
		} else {
			permit, result = e.Authorize(ctx, judged, api.AuthorizeOptions{UnwatchedWait: options.UnwatchedWait, OnEvent: events.emit})
		}
	})
	switch {
	case !permit.Valid():
		return result
	case signalled != nil:
		return e.Abandon(ctx, permit, signalled)
	}
	return e.Pipeline.Run(ctx, permit, options)
}

// Permit decides on a command that the caller will run itself.
func (e *Engine) Permit(ctx context.Context, request api.Request, options api.AuthorizeOptions) api.Result {
	events := &inOrder{deliver: options.OnEvent}
	options.OnEvent = events.emit
	_, result := e.Decide(ctx, e.Command(request), options)
	if options.Withdraw && ctx.Err() != nil {
		e.withdrawAll(ctx, &events.asked, &result, events.emit)
	}
	return result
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
	asked   questions
}

func (o *inOrder) emit(event api.Event) {
	if o.asked.note(event); event.Decision != nil {
		event.Decision = new(brief.Decision(*event.Decision))
	}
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
