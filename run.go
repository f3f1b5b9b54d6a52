package guardexec

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/guardexec/guardexec/audit"
)

// RunOptions adjust [Guard.Run]. With the zero value the command has no input,
// and its output is captured in the Result.
type RunOptions struct {
	// Stdin is the input of a request that gives none.
	Stdin io.Reader
	// If Stdout or Stderr is set, output is not captured. It is passed on
	// exactly, except that secrets are masked.
	Stdout, Stderr io.Writer
	// Foreground runs the command as a shell would, with this process's
	// controlling terminal and inherited descriptors.
	Foreground bool
	// Signals are passed on to the command. Before it starts, one cancels the request.
	Signals <-chan os.Signal
	// Bounded applies the operator's default timeout, 120 seconds unless
	// configured, and the limits on a timeout. It never applies to a job.
	Bounded bool
	// UnwatchedWait is as in [AuthorizeOptions].
	UnwatchedWait time.Duration
	// OnEvent, if set, is told of each step and of captured output as it comes.
	// Calls never overlap, and none is made after Run has returned.
	OnEvent func(Event)
}

// Run authorizes a request and runs it. Cancelling ctx ends the command and
// all that it has started, unless it has become a job.
//
// The error is not nil exactly when the status is [StatusError].
func (g *Guard) Run(ctx context.Context, request Request, options RunOptions) (Result, error) {
	result, err := g.run(ctx, request, options)
	result.shorten(options.Stdout == nil && options.Stderr == nil)
	return result, err
}

func (g *Guard) run(ctx context.Context, request Request, options RunOptions) (Result, error) {
	events := &eventGate{deliver: options.OnEvent}
	defer events.shut()
	p := g.newPlan(request, true)
	p.stdinIsPipe = request.Stdin == "" && !request.Background && carriesData(options.Stdin)
	p.atKeyboard = atKeyboard(request, options)
	p.masked = masksOutput(request, options)
	p.unseen = runsUnseen(request, options)
	emit, dismiss := g.anticipate(p, options, events.emit)
	defer dismiss()
	result, err := g.authorizeUnlessSignalled(ctx, p, options, emit)
	if result.Status != StatusAuthorized {
		return result, err
	}
	values, err := g.resolveSecrets(ctx, p)
	if err != nil {
		return g.neverStarted(ctx, p, err)
	}
	output := g.newOutput(p, values, options, events.emit)
	switch {
	case p.onNode():
		result = g.runOnNode(ctx, p, output, result)
	case p.mayBecomeJob(options):
		result = g.runAsJob(ctx, p, values, output, result)
	default:
		result = g.execute(ctx, p, values, output.foreground(p), result)
		if len(request.Watch) > 0 {
			result.warn("watch reports only on jobs; add background")
		}
	}
	output.finish(&result)
	if result.Status == StatusError {
		return result, errors.New(result.Reason)
	}
	return result, nil
}

func (g *Guard) authorizeUnlessSignalled(ctx context.Context, p *plan, options RunOptions, emit func(Event)) (result Result, err error) {
	signalled := unlessSignalled(ctx, options.Signals, func(ctx context.Context) {
		result, err = g.authorize(ctx, p, AuthorizeOptions{OnEvent: emit, UnwatchedWait: options.UnwatchedWait})
	})
	if signalled != nil && result.Status == StatusAuthorized {
		return g.neverStarted(ctx, p, signalled)
	}
	return result, err
}

// unlessSignalled cancels work if a signal comes, and then returns an error that names it.
func unlessSignalled(ctx context.Context, signals <-chan os.Signal, work func(context.Context)) (signalled error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		select {
		case received := <-signals:
			signalled = errors.New("stopped by the signal " + received.String())
			cancel(signalled)
		case <-ctx.Done():
		}
	})
	work(ctx)
	cancel(nil)
	listener.Wait()
	return signalled
}

// neverStarted records that an authorized request came to nothing.
func (g *Guard) neverStarted(ctx context.Context, p *plan, cause error) (Result, error) {
	record := p.record(audit.CommandBlocked)
	record.Status, record.Reason = string(StatusError), cause.Error()
	return p.failure(errors.Join(cause, g.record(ctx, p.config, record)))
}

// timeout returns the limit of a run that is not a job, or zero.
func (p *plan) timeout(bounded bool) time.Duration {
	asked, limits := milliseconds(p.request.TimeoutMs), p.config.Run
	if !bounded {
		return asked
	}
	if asked == 0 {
		asked = time.Duration(limits.Timeout)
	}
	return min(max(asked, time.Duration(limits.MinTimeout)), time.Duration(limits.MaxTimeout))
}

func milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// eventGate keeps the promise that callbacks neither overlap nor come late.
type eventGate struct {
	mutex   sync.Mutex
	deliver func(Event)
}

func (e *eventGate) emit(event Event) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.deliver != nil {
		e.deliver(event)
	}
}

func (e *eventGate) shut() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.deliver = nil
}
