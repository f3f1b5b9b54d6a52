package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/cmd/guardexec/internal/startup"
	"github.com/guardexec/guardexec/internal/exec/capture"
)

// runFormat is how run reports.
type runFormat struct{ json, events bool }

func (f runFormat) validate() error {
	if f.json && f.events {
		return errors.New("give only one of --json and --events")
	}
	return nil
}

func runCommands(a *app) []*cobra.Command {
	var format runFormat
	cmd := &cobra.Command{
		Use:   "run [flags] (-c TEXT | -- PROGRAM ARG... | --request FILE)",
		Short: "Judge a command, get approval if it needs one, and run it",
		Long: `Judge a command, get approval if it needs one, run it and record it.

The command's input, output and exit status are the caller's. guardexec's own statuses are
75 (needs an approval), 77 (denied), 124 (timed out) and 125 (its own error; nothing ran).

A terminal or a file is handed to the command itself, unless secrets must be masked or there is an
idle timeout. A pipe is relayed, so that its reader sees the end even if a daemon is left behind.
HUP, INT, QUIT, USR1 and USR2 are passed on to the command's process group.

Every command gets GUARDEXEC=1, which confers nothing. Where output is captured, or neither stdin nor
stdout is a terminal, it also gets these, unless --env sets them: PAGER and its like are cat, git's
editors are true (which accepts git's own message), and EDITOR, VISUAL and KUBE_EDITOR are false. On
pipes it gets TERM=dumb, PYTHONUNBUFFERED=1 and GIT_TERMINAL_PROMPT=0.

With --pty, stdout and stderr are one stream. A real terminal's keys and size are passed on, and its
modes are restored at the end. Without one, the screen is a 120x30 xterm-256color whose cursor is always
reported at the top left, and once the input has ended, Ctrl-D is pressed whenever the command goes
quiet. A full-screen program then starts only as a job. If no pseudo-terminal can be had, the command
runs on pipes, with a warning.`,
		Example: "  guardexec run -c 'make test'\n  guardexec run --json --timeout 5m -- go test ./...",
	}
	cmd.Flags().BoolVar(&format.json, "json", false, "capture the output and print one result as JSON")
	cmd.Flags().BoolVar(&format.events, "events", false, "print JSON Lines as things happen")
	flags := a.addRequestFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := format.validate(); err != nil {
			return err
		}
		request, err := flags.request(args)
		if err != nil {
			return a.recordUnreadable(cmd.Context(), err)
		}
		options := guardexec.RunOptions{Bounded: format.json || format.events || flags.given("request")}
		if !format.json && !format.events {
			options.Stdout, options.Stderr, options.Foreground = a.stdout, a.stderr, true
			if flags.file != "-" {
				options.Stdin = a.stdin
			}
		}
		return a.run(cmd.Context(), request, options, format)
	}
	return []*cobra.Command{cmd}
}

func (a *app) run(ctx context.Context, request guardexec.Request, options guardexec.RunOptions, format runFormat) error {
	startup.FavourSpeed() // the gate makes much garbage, and keeps little; a flood of output pays for this in memory
	caught := make(chan (<-chan os.Signal), 1)
	go func() { caught <- catchSignals() }() // it waits for new threads
	guard, err := a.guard()
	if options.Signals = <-caught; err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	terminated, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM)
	defer stop()
	teller := &teller{app: a, format: format, stdout: capture.Impatient(a.stdout, terminated.Done()), unread: cancel}
	options.OnEvent, options.Withdraw = teller.event, true
	result, _ := guard.Run(ctx, request, options) // an error is in the result too
	return teller.result(result, request)
}

// teller reports a request's events and result in one format.
type teller struct {
	*app
	format runFormat
	stdout io.Writer
	// unread is called when the events have lost their reader.
	unread func(cause error)
	said   []string
}

func (t *teller) event(event guardexec.Event) {
	if t.format.events {
		if err := writeJSON(t.stdout, event); err != nil {
			t.unread(fmt.Errorf("nobody reads the events: %w", err))
		}
	} else if isNews(event) {
		t.said = append(t.said, event.Message)
		t.say("%s", event.Message)
	}
}

// isNews leaves out what the result, or the command's start, will say anyway.
func isNews(event guardexec.Event) bool {
	switch event.Type {
	case guardexec.EventProgress:
		return event.Approval != nil && event.Approval.State == "pending"
	case guardexec.EventResolved:
		return event.Approval != nil && event.Approval.State == "approved" && event.Approval.Reason != ""
	}
	return event.Message != ""
}

// result returns the exit status.
func (t *teller) result(result guardexec.Result, request guardexec.Request) (err error) {
	switch {
	case t.format.events:
		err = writeJSON(t.stdout, guardexec.Event{Type: guardexec.EventResult, ID: result.ID, Result: &result})
	case t.format.json:
		err = writeJSON(t.stdout, result)
	default:
		t.sayResult(result, request, t.said)
		t.interrupted = result.Signal == "SIGINT" && result.Failure == "signal"
	}
	if err != nil {
		t.say("writing the result: %v", err)
	}
	return exitStatus(result.ExitStatus())
}

// catchSignals leaves alone those that the caller ignores, as nohup does.
func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, caught := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(caught) {
			signal.Notify(signals, caught)
		}
	}
	// A reader that has gone must be a write error, so that the outcome is still recorded.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

// sayResult adds to a transparent run only what the command has not said itself.
func (a *app) sayResult(result guardexec.Result, request guardexec.Request, said []string) {
	for _, warning := range result.Warnings {
		if !slices.Contains(said, warning) {
			a.sayWarning(warning)
		}
	}
	a.sayChanges(result.Changes)
	reason := result.Reason
	for _, message := range said {
		reason = withoutRepeating(reason, message)
	}
	shellHasSaid := len(request.Argv) == 0 && (result.Failure == "not-found" || result.Failure == "not-executable")
	if reason != "" && !shellHasSaid && result.Failure != "signal" {
		a.say("%s", reason)
	}
	if result.JobID != "" && request.Background {
		fmt.Fprintln(a.stdout, result.JobID)
	} else if result.Status == guardexec.StatusAuthorized {
		fmt.Fprintln(a.stdout, result.ID)
	}
}

// withoutRepeating takes out of a reason a message that has been said. Where the
// message completes a line, as after "started by make: ", its first line stays.
func withoutRepeating(reason, message string) string {
	before, after, found := strings.Cut(reason, message)
	switch {
	case !found:
		return reason
	case before == "" || strings.HasSuffix(before, "\n"):
		return strings.TrimSpace(before + strings.TrimPrefix(after, "\n"))
	}
	heading, _, _ := strings.Cut(message, "\n")
	return before + heading + after
}
