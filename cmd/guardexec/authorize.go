package main

import (
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/scope"
)

func executorCommands(a *app) []*cobra.Command {
	return []*cobra.Command{authorizeCommand(a), reportCommand(a)}
}

func authorizeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "authorize [flags] (-c TEXT | -- PROGRAM ARG... | --request FILE)",
		Short: "Judge and get approval for a command that your tool runs itself",
		Long: `Judge a command, get approval if it needs one, and record it. Nothing runs.

The exit status is 0 only if the caller may run the command, once; the id for report is then
on stdout. Otherwise it is 75 (needs an approval), 77 (denied) or 125 (guardexec's own error).`,
		Example: "  id=$(guardexec authorize -c 'git push') && { git push; guardexec report $id --exit-code $?; }",
	}
	var format runFormat
	cmd.Flags().BoolVar(&format.json, "json", false, "print the result as JSON")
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
		guard, err := a.guard()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		teller := &teller{app: a, format: format, stdout: a.stdout, unread: func(error) { stop() }}
		result, _ := guard.Authorize(ctx, request, guardexec.AuthorizeOptions{OnEvent: teller.event, Withdraw: true}) // an error is in the result too
		return teller.result(result, request)
	}
	return cmd
}

func reportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "report ID --exit-code N", Short: "Record how an authorized command ended", Args: cobra.ExactArgs(1)}
	a.addOperatorFlags(cmd)
	var took config.Duration
	code := cmd.Flags().Int("exit-code", 0, "the command's exit `status`")
	aborted := cmd.Flags().Bool("aborted", false, "it was interrupted")
	cmd.Flags().Var(&took, "duration", "how long it ran")
	cmd.MarkFlagsOneRequired("exit-code", "aborted")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		outcome := guardexec.Outcome{ID: args[0], Aborted: *aborted, Duration: time.Duration(took)}
		if *code < 0 || *code > 255 {
			return errors.New("--exit-code must be between 0 and 255; for signal n, give 128 + n")
		}
		if cmd.Flags().Changed("exit-code") {
			outcome.ExitCode = code
		}
		guard, err := a.guard()
		if err != nil {
			return err
		}
		if err := a.knowsRequest(outcome.ID); err != nil {
			return err
		}
		return guard.Report(cmd.Context(), outcome)
	}
	return cmd
}

// knowsRequest keeps a wrong id or state directory from leaving a record that belongs to nothing.
func (a *app) knowsRequest(id string) error {
	within, err := scope.New(scope.Options(a.operator)) // under another guardexec, the log is that one's
	if err != nil {
		return err
	}
	settings, err := config.Load(within.Operator.Dirs)
	if err != nil {
		return err
	}
	if known, err := auditlog.Knows(settings, id); err != nil || known && id != "" {
		return err
	}
	return fmt.Errorf("the audit log has no request %.40q; give the id that authorize printed, and the same --state-dir", id)
}
