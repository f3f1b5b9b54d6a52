package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/exec/capture"
)

// runFormat is how run reports.
type runFormat struct{ json, events bool }

func runCommands(a *app) []*cobra.Command {
	var format runFormat
	cmd := &cobra.Command{
		Use:   "run [flags] (-c TEXT | -- PROGRAM ARG... | --request FILE)",
		Short: "Judge a command, get approval if it needs one, and run it",
		Long: `Judge a command, get approval if it needs one, run it and record it.

The command's input, output and exit status are the caller's. guardexec's own statuses are
75 (needs an approval), 77 (denied), 124 (timed out) and 125 (its own error; nothing ran).`,
		Example: "  guardexec run -c 'make test'\n  guardexec run --json --timeout 5m -- go test ./...",
	}
	cmd.Flags().BoolVar(&format.json, "json", false, "capture the output and print one result as JSON")
	cmd.Flags().BoolVar(&format.events, "events", false, "print JSON Lines as things happen")
	flags := a.addRequestFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if format.json && format.events {
			return errors.New("give only one of --json and --events")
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
	guard, err := a.guard()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	options.Signals = catchSignals()
	terminated, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM)
	defer stop()
	stdout := capture.Impatient(a.stdout, terminated.Done())
	var said []string
	options.OnEvent = func(event guardexec.Event) {
		if format.events {
			if err := writeJSON(stdout, event); err != nil {
				cancel(fmt.Errorf("nobody reads the events: %w", err))
			}
		} else if event.Message != "" {
			said = append(said, event.Message)
			a.say("%s", event.Message)
		}
	}
	result, _ := guard.Run(ctx, request, options) // an error is in the result too
	switch {
	case format.events:
		err = writeJSON(stdout, guardexec.Event{Type: guardexec.EventResult, ID: result.ID, Result: &result})
	case format.json:
		err = writeJSON(stdout, result)
	default:
		a.sayResult(result, request, said)
		a.interrupted = result.Signal == "SIGINT" && result.Failure == "signal"
	}
	if err != nil {
		a.say("writing the result: %v", err)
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
	reason := result.Reason
	for _, message := range said {
		reason = strings.TrimSpace(strings.Replace(reason, message, "", 1))
	}
	shellHasSaid := len(request.Argv) == 0 && (result.Failure == "not-found" || result.Failure == "not-executable")
	if reason != "" && !shellHasSaid && result.Failure != "signal" {
		a.say("%s", reason)
	}
	if result.Status == guardexec.StatusRunning && request.Background {
		fmt.Fprintln(a.stdout, result.JobID)
	}
}
