package main

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/layers"
	"github.com/guardexec/guardexec/internal/rules/workbench"
	"github.com/guardexec/guardexec/policy"
)

func policyReplayCommand(a *app) *cobra.Command {
	var as string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "replay DIR",
		Short: "Judge recorded history again under a candidate policy",
		Long: `Judge recorded history again, from the recorded facts, and report what would change.
Nothing runs. DIR takes the place of one layer, as a trusted one; the others stay as
they are on this machine. A DIR that already is a layer replaces that one.

Each record holds the marks that its decision saw, so the same policy gives the same
answers. Marks that only DIR sets are added as the replay goes, from requests and not
from the gate's execs. A request that recurs with the same facts is judged once,
unless a rule reads the time, the session or marks. Progress goes to stderr.`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&as, "as", "", "the `layer` that DIR replaces: system, bundle, user or project (default: bundle if there is one, else user)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	history := a.addHistoryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := policyDir(args[0])
		if err != nil {
			return err
		}
		settings, err := a.config()
		if err != nil {
			return err
		}
		// Nearly all that a replay allocates is garbage at once.
		defer debug.SetGCPercent(debug.SetGCPercent(800))
		records := history.filter.Select(workbench.WithoutOutcomes(a.withProgress(history.lines(cmd.Context(), settings))))
		replay, err := workbench.Rejudge(cmd.Context(), records, func(workspace string) ([]rules.Layer, error) {
			return layers.WithCandidate(settings, workspace, as, dir)
		})
		if err != nil {
			return err
		}
		if asJSON {
			return a.printJSON(replay)
		}
		a.printReplay(replay)
		return nil
	}
	return cmd
}

// withProgress says on stderr how far a long replay has come.
func (a *app) withProgress(lines audit.Lines) audit.Lines {
	const interval = 2 * time.Second
	return func(yield func(audit.Line, error) bool) {
		count, last := 0, time.Now()
		for line, err := range lines {
			if count++; time.Since(last) > interval {
				a.say("replayed %d records so far", count)
				last = time.Now()
			}
			if !yield(line, err) {
				return
			}
		}
	}
}

func (a *app) printReplay(replay *workbench.Replay) {
	newly := map[policy.Verdict]string{policy.Allow: "Newly allowed", policy.Ask: "Newly asking", policy.Deny: "Newly denied"}
	var last string
	for _, change := range replay.Changes {
		heading, terms := fmt.Sprintf("%s (was %s)", newly[change.To], change.From), ""
		if change.From == change.To {
			heading, terms = "Changed quorum or approvers", fmt.Sprintf(" (%s -> %s)", change.Needed, change.Needs)
		}
		if heading != last {
			a.printLine("%s", heading)
			last = heading
		}
		a.printLine("  %s: %d%s", change.Rule, change.Count, terms)
		for _, example := range change.Examples {
			a.printLine("    %s  %s", example.RequestID, example.Command)
			if example.Error != "" {
				a.printLine("      %s", example.Error)
			}
		}
	}
	before, after := replay.Before, replay.After
	a.printLine("%d of %d decisions would change.", replay.Changed, replay.Judged)
	a.printLine("Prompt rate: %.1f%% -> %.1f%% (%+.1f points). Denials: %d -> %d.",
		before.PromptRate, after.PromptRate, after.PromptRate-before.PromptRate, before.Deny, after.Deny)
	if replay.Skipped > 0 {
		a.printLine("Skipped, being damaged or too large to carry their facts: %d.", replay.Skipped)
	}
}
