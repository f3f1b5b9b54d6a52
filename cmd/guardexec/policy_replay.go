package main

import (
	"fmt"

	"github.com/spf13/cobra"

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
they are on this machine.`,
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
		records := history.filter.Select(history.lines(cmd.Context(), settings))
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

func (a *app) printReplay(replay *workbench.Replay) {
	newly := map[policy.Verdict]string{policy.Allow: "Newly allowed", policy.Ask: "Newly asking", policy.Deny: "Newly denied"}
	var last string
	for _, change := range replay.Changes {
		if heading := fmt.Sprintf("%s (was %s)", newly[change.To], change.From); heading != last {
			a.printLine("%s", heading)
			last = heading
		}
		a.printLine("  %s: %d", change.Rule, change.Count)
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
