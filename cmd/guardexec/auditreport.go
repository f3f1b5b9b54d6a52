package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/auditlog/auditview"
	"github.com/guardexec/guardexec/internal/auditlog/story"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/scope"
)

func auditReportCommand(a *app) *cobra.Command {
	var asJSON bool
	var period story.Period
	cmd := &cobra.Command{
		Use:   "report [flags]",
		Short: "Sum up requests, prompts, denials, time to answer and grants",
		Long: `Sum up a period, for this machine, an export or the fleet.

A prompt is a question to the approvers, or one left to the agent's own prompt.
A retry is neither a request nor a prompt, and a run on a grant is no prompt.
Nor is an automatic reviewer's approval. For a file, the fleet or the past, the grants are those
that the records show.`,
		Example: "  guardexec audit report --since 7d\n  guardexec audit report --fleet --since 2026-03-01 --until 2026-04-01 --json",
		Args:    cobra.NoArgs,
	}
	h := a.addSourceFlags(cmd)
	cmd.Flags().Func("since", "only from this `time` on: 2h or 7d ago, 2026-03-01, or RFC 3339", setTime(&period.Since))
	cmd.Flags().Func("until", "only before this `time`", setTime(&period.Until))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !period.Until.IsZero() && !period.Since.Before(period.Until) {
			return errors.New("--since must be before --until")
		}
		report, err := h.report(cmd.Context(), period)
		if err != nil {
			return err
		}
		if report.Requests == 0 && h.filter.Host != "" {
			a.say("warning: no request of a machine named %q is among these records", h.filter.Host)
		}
		if asJSON {
			return a.printJSON(report)
		}
		_, err = io.WriteString(a.stdout, auditview.Report(report, h.fleet || h.file != ""))
		return err
	}
	return cmd
}

// report reads the whole source: a grant may be older than the period, and an answer may come after it.
func (h *historyFlags) report(ctx context.Context, period story.Period) (story.Report, error) {
	settings, err := h.auditConfig()
	if err != nil {
		return story.Report{}, err
	}
	local := !h.fleet && h.file == ""
	if local {
		auditlog.EndKilledRuns(ctx, settings)
	}
	grants, tally := story.Grants{At: time.Now(), Host: h.filter.Host}, story.NewTally(period)
	past := !period.Until.IsZero() && period.Until.Before(grants.At)
	if past {
		grants.At = period.Until
	}
	lines := story.WithoutInput(grants.Watch(h.lines(ctx, settings)))
	inPeriod := *h
	inPeriod.filter = audit.Filter{Since: period.Since, Host: h.filter.Host}
	if err := story.Fold(inPeriod.entriesIn(lines), tally.Add); err != nil {
		return story.Report{}, err
	}
	report := tally.Report()
	report.Grants = grants.List()
	if local && !past && (h.filter.Host == "" || h.filter.Host == scope.Machine().Host) {
		report.Grants = h.app.grantsHeld(settings)
	}
	return report, nil
}

// grantsHeld asks the store, which also knows of grants that the log has pruned, and of signers who have left.
func (a *app) grantsHeld(settings *config.Config) []story.Grant {
	held, problems := grant.Store{Config: settings}.List()
	for _, problem := range problems {
		a.say("warning: %v", problem)
	}
	grants := []story.Grant{}
	for _, g := range held {
		grants = append(grants, story.Grant{
			ID: g.ID(), Host: scope.Machine().Host, By: g.By.String(), Expires: g.Expires(), Scope: strings.Join(grant.Describe(g.Scope), "\n"),
		})
	}
	return grants
}
