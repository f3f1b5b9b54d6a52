// Package streams connects a command to whoever runs it: its input, output, signals and time.
package streams

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/parse"
)

// Traits is what a run's streams mean for the decision on it.
type Traits struct {
	// HasInput is set when there is input to stream: a pipe, a file, a terminal or any device but the null one.
	HasInput bool
	// StdinIsPipe is set when that input is data which an approver cannot see, and AtKeyboard when a person types it.
	StdinIsPipe, AtKeyboard bool
	// Unseen is set when neither a person nor send could work a full-screen program.
	Unseen bool
	// Masked is set when all output is captured and masked. On a terminal,
	// programs colour and wrap their output, which can split a token.
	Masked bool
}

// TraitsOf describes a run's streams.
func TraitsOf(request api.Request, options api.RunOptions) Traits {
	// What may become a job never has the caller's terminal.
	traits := Traits{Unseen: terminal.Real(options.Stdout) == nil || request.BackgroundAfter() > 0, Masked: options.Captured() && !request.Pty}
	if request.Background {
		traits.Unseen = !request.Pty
	}
	if request.Stdin != "" || request.Background || options.Stdin == nil {
		return traits
	}
	traits.HasInput, traits.StdinIsPipe, traits.AtKeyboard = true, true, terminal.Real(options.Stdin) != nil
	if file, isFile := options.Stdin.(*os.File); isFile {
		info, err := file.Stat()
		null, _ := os.Stat(os.DevNull) // without one, no file is the same
		traits.HasInput, traits.StdinIsPipe = err == nil && !os.SameFile(info, null), err == nil && info.Mode()&fs.ModeCharDevice == 0
	}
	return traits
}

// FullScreenHint is empty unless a full-screen program would run unseen.
func (t Traits) FullScreenHint(facts parse.Facts) string {
	at := slices.IndexFunc(facts.Commands, func(c parse.Command) bool { return !c.Indirect && slices.Contains(c.Effects, "full-screen") })
	if at < 0 || !t.Unseen {
		return ""
	}
	return facts.Commands[at].Program + " needs a terminal to show anything, and there is none. Use its batch mode or another tool, " +
		"or run it with pty and background and drive it with send and logs."
}

// UnlessSignalled cancels work if a signal comes, and then returns an error that names it.
func UnlessSignalled(ctx context.Context, signals <-chan os.Signal, work func(context.Context)) (signalled error) {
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
