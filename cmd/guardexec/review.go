package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/review"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func reviewCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "review [flags] -- PROGRAM [ARG...]",
		Short: "Let a program approve the routine requests that policy names",
		Long: `Stay at the queue as an automatic reviewer. PROGRAM is started for each request whose rules the
policy lists as reviewable. It reads the card as JSON on its standard input, and prints
  {"decision": "approve-once", "reason": "..."} or {"decision": "leave-to-person", "reason": "..."}
Anything else leaves the request to a person. It cannot deny or grant.

The input is one object: "text" is the card as "guardexec approvals ID" shows it, and "card" is the same as
data. Tokens in it are masked by pattern, which can miss. Up to four programs run at a time, with your
environment. Each must exit 0 within --timeout and print at most 64 KiB. The reason for an approval
reaches the caller and the audit log; any other is only printed.`,
		Example: "  guardexec key enrol triage --reviewer\n  guardexec review -- /opt/reviewer/judge",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().SetInterspersed(false)
	keys := addKeyFlags(cmd)
	cmd.Flags().Lookup("key").Usage = "`file` with the reviewer's private key (default: the one that key enrol --reviewer made)"
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "how long the program has for one card")
	asJSON := cmd.Flags().Bool("json", false, "print a line of JSON for each request")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.reportOutage(a.review(cmd.Context(), keys, review.Program{Argv: args, Timeout: *timeout}, *asJSON))
	}
	return []*cobra.Command{cmd}
}

func (a *app) review(ctx context.Context, keys *keyFlags, program review.Program, asJSON bool) error {
	const enrol = "`guardexec key enrol NAME --reviewer` makes and lists one"
	settings, err := a.personalConfig()
	if err != nil {
		return err
	}
	if program.Timeout <= 0 {
		return errors.New("--timeout must be longer than 0")
	}
	if _, err := exec.LookPath(program.Argv[0]); err != nil {
		return fmt.Errorf("the program cannot be started: %w", err)
	}
	keys.file = cmp.Or(keys.file, identity.ReviewerKeyPath(settings))
	if _, err := os.Stat(keys.file); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no reviewer's key at %s; %s", keys.file, enrol)
	}
	key, err := a.approverKey(settings, keys)
	if err != nil {
		return err
	}
	voter, err := identity.Roster(settings).Voter(broker.Vote{Key: sshkey.Of(key), Machine: true})
	if err != nil {
		return fmt.Errorf("%w; %s", err, enrol)
	}
	client, disconnect, err := a.approverClient(ctx, settings)
	if err != nil {
		return err
	}
	defer disconnect()
	ctx, stop := untilSignal(ctx)
	defer stop()
	a.say("voting as %s, on the rules that the policy lists as reviewable", voter)
	return review.Reviewer{
		Client: client, Key: key, Program: program, Roster: approver.NewSession(settings, client, key).Roster,
		OnOutage: func(err error) { a.say("disconnected: %s; trying again", safetext.Line(err.Error())) },
		OnReport: func(report review.Report) {
			if asJSON {
				_ = a.printJSON(report) // the audit log has each approval
			} else {
				a.printLine("%s  %s: %s", report.ID, report.Decision, report.Reason)
			}
		},
	}.Run(ctx)
}
