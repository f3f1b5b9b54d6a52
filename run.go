package guardexec

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/guardexec/guardexec/internal/api"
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
	// Withdraw is as in [AuthorizeOptions], and also holds after a signal that asks for the end.
	Withdraw bool
	// OnEvent, if set, is told of each step and of captured output as it comes.
	// Calls never overlap, and none is made after Run has returned.
	OnEvent func(Event)
}

// Run authorizes a request and runs it. Cancelling ctx ends the command and
// all that it has started, unless it has become a job. A background request
// that needs approval becomes a job at once, with [StatusPending].
//
// The error is not nil exactly when the status is [StatusError].
func (g *Guard) Run(ctx context.Context, request Request, options RunOptions) (Result, error) {
	result := g.engine.Run(ctx, api.Request(request), api.RunOptions{
		Stdin: options.Stdin, Stdout: options.Stdout, Stderr: options.Stderr, Foreground: options.Foreground, Signals: options.Signals,
		Bounded: options.Bounded, UnwatchedWait: options.UnwatchedWait, Withdraw: options.Withdraw, OnEvent: listener(options.OnEvent),
	})
	return resultOf(result), result.Err()
}
