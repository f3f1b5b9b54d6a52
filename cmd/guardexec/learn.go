package main

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/agent/learn"
	"github.com/guardexec/guardexec/internal/agent/transcripts"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

func learnCommand(a *app) *cobra.Command {
	var asJSON bool
	var since time.Time
	cmd := &cobra.Command{
		Use:   "learn",
		Short: "Propose what to approve in advance, from your past sessions",
		Long: `Judge the commands in the audit log and in Claude Code's and Codex's transcripts by today's
policy and grants. None of them runs. The newest 20,000 are judged, each as a hook
would judge it. Up to ten grants are then proposed. At a terminal, y accepts one for 30 days
in its workspace, for any agent; elsewhere they are only printed.

The JSON report has:
  requests, prompts, denials   counts of the commands judged
  promptRate, promptRateAfter  the percentage that ask now, and with every proposal accepted
  proposals                    each with grants in words, workspace, the prompts that it
                               removes, and an example with its cwd
  skipped                      records that are damaged or of an unknown type
  unjudged                     commands left out, as when their directory is gone`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON, and offer nothing")
	cmd.Flags().Func("since", "only from this `time` on: 2h or 7d ago, 2026-03-01, or RFC 3339", setTime(&since))
	key := addKeyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := a.config()
		if err != nil {
			return err
		}
		held, _ := grant.Store{Config: settings}.List() // `guardexec grants` reports the damaged ones
		l := &learner{app: a, settings: settings, hasGrants: len(held) > 0, guards: map[string]*guardexec.Guard{}}
		report, err := l.report(cmd.Context(), since)
		if err != nil {
			return err
		}
		if asJSON {
			for i, proposal := range report.Proposals {
				report.Proposals[i].Example = tokenmask.Text(proposal.Example)
			}
			return a.printJSON(report)
		}
		return l.present(cmd.Context(), report, key)
	}
	return cmd
}

// learner judges past commands, each in its own directory.
type learner struct {
	*app
	settings  *config.Config
	hasGrants bool
	guards    map[string]*guardexec.Guard
}

func (l *learner) report(ctx context.Context, since time.Time) (learn.Report, error) {
	var calls transcripts.Newest
	unread := 0
	for _, host := range readableHosts() {
		reading := host.transcripts(l.directoryOf(host, l.settings), since)
		unread += reading.Skipped
		for _, call := range reading.Calls() {
			if call.Agent = host.name; call.Time.IsZero() || !call.Time.Before(since) {
				calls.Add(call)
			}
		}
		calls.Dropped += reading.Dropped
	}
	filter := audit.Filter{Since: since}
	damaged, err := learn.AddAudited(&calls, filter.Select(auditlog.Log(l.settings).Lines(0)))
	if err != nil {
		return learn.Report{}, err
	}
	// A broken policy must be an error, and not a history of which nothing could be judged.
	if _, err := l.explain(ctx, transcripts.Call{Command: "true", Dir: "/"}); err != nil {
		return learn.Report{}, err
	}
	report, err := learn.From(ctx, calls.Calls(), l.judge)
	report.Unjudged += calls.Dropped
	report.Skipped = unread + damaged
	return report, err
}

func (l *learner) explain(ctx context.Context, call transcripts.Call) (approval.Case, error) {
	if !filepath.IsAbs(call.Dir) {
		return approval.Case{}, fmt.Errorf("%q is not an absolute directory", call.Dir)
	}
	if l.guards[call.Dir] == nil {
		options := l.operator
		options.Dir, options.Env, options.ShortLived = call.Dir, l.env, false
		guard, err := guardexec.New(options)
		if err != nil {
			return approval.Case{}, err
		}
		l.guards[call.Dir] = guard
	}
	request := guardexec.Request{Command: call.Command, Cwd: call.Dir, Agent: call.Agent}
	judged, err := l.guards[call.Dir].Explain(ctx, request, guardexec.CheckOptions{})
	return approval.Case{Subject: binding.Subject{Input: judged.Input}, Config: l.settings, Decision: judged.Decision}, err
}

func (l *learner) judge(ctx context.Context, call transcripts.Call) (learn.Judgement, error) {
	judged, err := l.explain(ctx, call)
	judgement := learn.Judgement{Verdict: judged.Decision.Verdict, Workspace: judged.Input.Request.Workspace}
	if err != nil || judgement.Verdict != policy.Ask {
		return judgement, err
	}
	rest, err := l.ungranted(ctx, judged)
	if err != nil {
		return judgement, err
	}
	if len(rest.Findings()) == 0 {
		judgement.Verdict = policy.Allow
	} else if offer, err := rest.Offer(); err == nil && len(rest.Left()) == 0 {
		for _, kind := range offer.Scope.Kinds {
			judgement.Needs = append(judgement.Needs, learn.Need{Key: fmt.Sprintf("%q %q %q", kind.Action, kind.On, kind.Of), Says: kind.Says})
		}
	}
	return judgement, nil
}

// ungranted returns the parts of a request that no grant covers.
func (l *learner) ungranted(ctx context.Context, judged approval.Case) (grant.Similar, error) {
	if !l.hasGrants {
		// This way no key is made on a machine that has none.
		return grant.SimilarTo(judged.Input, binding.Binding{}, judged.Decision.Findings, ""), nil
	}
	store := grant.Store{Config: l.settings}
	if exact, err := approval.OfferFor(ctx, judged); err == nil && len(store.Covering(exact)) > 0 {
		return grant.Similar{}, nil
	}
	similar, err := approval.SimilarTo(ctx, judged)
	_, rest := store.CoveringKinds(similar)
	return rest, err
}

func (l *learner) present(ctx context.Context, report learn.Report, key *keyFlags) error {
	l.printLine("Of %d commands, %d would ask (%.1f%%) and %d would be denied.", report.Requests, report.Prompts, report.PromptRate, report.Denials)
	if report.Skipped+report.Unjudged > 0 {
		l.printLine("Records skipped as unknown or damaged: %d. Commands not judged, as when their directory is gone: %d.", report.Skipped, report.Unjudged)
	}
	if len(report.Proposals) == 0 {
		l.printLine("There is no grant to propose.")
		return nil
	}
	l.printLine("With the grants below, %.1f%% would ask.", report.PromptRateAfter)
	asks := term.IsTerminal(int(l.stdin.Fd())) && !l.settings.Locked
	answers := bufio.NewScanner(l.stdin)
	for i, proposal := range report.Proposals {
		l.printLine("")
		l.printLine("%d. %s", i+1, strings.Join(proposal.Grants, "; "))
		l.printLine("   Prompts spared: %d, in %s", proposal.Prompts, proposal.Cwd)
		l.printLine("   As in: %s", tokenmask.Text(proposal.Example))
		if !asks {
			continue
		}
		fmt.Fprint(l.stdout, "   Grant this for the whole workspace? [y/N/q] ")
		if !answers.Scan() {
			return answers.Err()
		}
		switch strings.ToLower(strings.TrimSpace(answers.Text())) {
		case "q":
			return nil
		case "y", "yes":
			if err := l.accept(ctx, proposal, key); err != nil {
				return err
			}
		}
	}
	switch {
	case l.settings.Locked:
		l.say("%s sets locked = true, so grants are made only by answering a request with allow-similar", l.settings.Dirs.SystemFile())
	case !asks:
		l.say("nothing was granted; run this at a terminal to accept them one by one, or use `guardexec allow --similar -c COMMAND`")
	}
	return nil
}

// accept grants the kinds that a proposal showed, and none of the others that its example needs.
func (l *learner) accept(ctx context.Context, proposal learn.Proposal, key *keyFlags) error {
	settings, err := l.unlockedConfig()
	if err != nil {
		return err
	}
	judged, err := l.explain(ctx, transcripts.Call{Command: proposal.Example, Dir: proposal.Cwd})
	if err != nil {
		return err
	}
	similar, err := approval.SimilarTo(ctx, judged)
	if err != nil {
		return err
	}
	offer, err := similar.Offer()
	if err != nil {
		return err
	}
	offer.Scope.AnyAgent = true
	offer.Scope.Kinds = slices.DeleteFunc(offer.Scope.Kinds, func(kind broker.Kind) bool { return !slices.Contains(proposal.Grants, kind.Says) })
	return l.issueKinds(ctx, settings, key, grantTerm{Duration: config.Duration(broker.DefaultTerm)}, offer)
}
