package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/nearest"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/policy"
)

func grantCommands(a *app) []*cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use:   "grants",
		Short: "List what is approved in advance or waived, or revoke it",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.listGrants(asJSON) },
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	list.AddCommand(&cobra.Command{
		Use:   "revoke ID",
		Short: "End a grant or waiver, at once and for good",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.revokeGrant(cmd.Context(), args[0]) },
	})
	return []*cobra.Command{list, allowCommand(a), waiveCommand(a)}
}

// listedGrant is an element of grants --json.
type listedGrant struct {
	ID      string        `json:"id"`
	Kind    string        `json:"kind"`
	By      string        `json:"by"`
	Created time.Time     `json:"created"`
	Expires time.Time     `json:"expires"`
	Scope   *broker.Scope `json:"scope"`
	Vote    broker.Vote   `json:"vote"`
}

func (a *app) listGrants(asJSON bool) error {
	settings, err := a.config()
	if err != nil {
		return err
	}
	held, problems := grant.Store{Config: settings}.List()
	for _, problem := range problems {
		a.say("warning: %v", problem)
	}
	if asJSON {
		listed := make([]listedGrant, len(held))
		for i, g := range held {
			listed[i] = listedGrant{g.ID(), g.Kind(), g.By.String(), g.Created(), g.Expires(), g.Scope, g.Vote}
		}
		return a.printJSON(listed)
	}
	if len(held) == 0 {
		a.say("no grant or waiver is in force")
	}
	for _, g := range held {
		a.printGrant(g.Grant, " by "+g.By.String())
	}
	return nil
}

func (a *app) printGrant(g grant.Grant, by string) {
	fmt.Fprintf(a.stdout, "%s%s, until %s (%s)\n  %s\n", g, safetext.Line(by),
		g.Expires().Local().Format("2006-01-02 15:04"), explain.TimeLeft(g.Expires()), strings.Join(grant.Describe(g.Scope), "\n  "))
}

func (a *app) revokeGrant(ctx context.Context, id string) error {
	settings, err := a.personalConfig()
	if err != nil {
		return err
	}
	store := grant.Store{Config: settings}
	revoked, err := store.Revoke(ctx, id, identity.Account())
	if err != nil {
		return err
	}
	for _, other := range store.Overlapping(revoked.Scope) {
		a.say("warning: %s covers the same, and is still in force", other.Grant)
	}
	_, err = fmt.Fprintf(a.stdout, "%s is revoked\n", revoked)
	return err
}

// unlockedConfig loads the configuration for a person who makes an exception with no request behind it.
func (a *app) unlockedConfig() (*config.Config, error) {
	settings, err := a.personalConfig()
	if err == nil && settings.Locked {
		return nil, fmt.Errorf("%s sets locked = true, so allow and waive are off; run the command and have its request approved", settings.Dirs.SystemFile())
	}
	return settings, err
}

func allowCommand(a *app) *cobra.Command {
	term := grantTerm{Duration: config.Duration(broker.DefaultTerm)}
	cmd := &cobra.Command{
		Use:   "allow [flags] (-c TEXT | -- PROGRAM ARG...)",
		Short: "Approve a command in advance, so that it does not ask",
		Long: `Make a grant for the parts of a command that would ask. It holds in this workspace
and directory, for any agent unless --agent names one. Nothing runs.

With --similar it grants their kinds of action instead, anywhere in the workspace, and
--session holds that to one session.

It grants what it can, and says what goes on asking. A grant for a session lasts a day at most, and the
offer in an agent's prompt can be taken up for a week.`,
		Example: "  guardexec allow -c 'git push origin topic' --for 8h\n  guardexec allow --similar -c 'ssh gpu nvidia-smi'",
	}
	flags := a.addRequestFlags(cmd)
	for _, name := range []string{"wait", "timeout", "idle-timeout", "pty", "background", "auto-background", "watch", "description"} {
		_ = cmd.Flags().MarkHidden(name) // no grant depends on these, but a line copied from run may have them
	}
	addTermFlag(cmd, &term, "30d")
	similar := cmd.Flags().Bool("similar", false, "grant the kind of action, and not only this command")
	kept := cmd.Flags().String("offer", "", "`id` of the kinds that an agent's prompt offered, in place of a command")
	key := addKeyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := a.unlockedConfig()
		if err != nil {
			return err
		}
		if *kept != "" && (len(args) > 0 || cmd.Flags().Changed("command")) {
			return errors.New("--offer stands in for a command; give only one of them")
		} else if *kept != "" {
			return a.allowKept(cmd.Context(), settings, key, term, *kept)
		}
		request, err := flags.request(args)
		switch {
		case err != nil:
			return err
		case *similar:
			return a.allowSimilar(cmd.Context(), settings, key, term, request)
		case term.session:
			return errSessionTerm
		}
		offers, err := a.offersFor(cmd.Context(), settings, request)
		if err != nil || len(offers) == 0 {
			return err
		}
		return a.issue(cmd.Context(), settings, key, term.length(), offers...)
	}
	return cmd
}

// offersFor covers the command both as a hook and as run would judge it, which
// differ where the exec gate or a sandbox is in use.
func (a *app) offersFor(ctx context.Context, settings *config.Config, request guardexec.Request) (offers []grant.Offer, err error) {
	guard, err := a.guard()
	if err != nil {
		return nil, err
	}
	var obstacle error
	for _, enforced := range []bool{false, true} {
		judged, err := guard.Explain(ctx, request, guardexec.CheckOptions{Enforced: enforced})
		var offer grant.Offer
		switch {
		case err != nil:
		case judged.Decision.Verdict == policy.Allow:
			continue
		case judged.Decision.Verdict != policy.Ask:
			err = fmt.Errorf("%w: it is %s", errDeniedAnyway, explain.Refusal(judged.Decision))
		default:
			subject := binding.Subject{Input: judged.Input, Argv: request.Argv, Stdin: request.Stdin}
			offer, err = approval.OfferFor(ctx, approval.Case{Subject: subject, Config: settings, Decision: judged.Decision})
		}
		offer.Scope.AnyAgent = offer.Scope.Agent == ""
		if obstacle = cmp.Or(obstacle, err); err == nil && !slices.ContainsFunc(offers, offer.Within) {
			offers = append(offers, offer)
		}
	}
	switch {
	case len(offers) > 0:
		return offers, nil
	case errors.Is(obstacle, errDeniedAnyway):
		a.sayError(obstacle)
		return nil, exitStatus(guardexec.ExitDenied)
	case obstacle == nil:
		a.say("the policy already allows this command, so no grant was made")
	}
	return nil, obstacle
}

var errDeniedAnyway = errors.New("a grant never beats a denial")

// issue signs and stores grants or waivers.
func (a *app) issue(ctx context.Context, settings *config.Config, flags *keyFlags, term time.Duration, offers ...grant.Offer) error {
	key, err := a.approverKey(settings, flags)
	if err != nil {
		return err
	}
	made, err := approval.Requests{Config: settings}.Grant(ctx, key, term, offers...)
	for _, granted := range made {
		if granted.Expires().Unix() < granted.Vote.Until {
			a.say("approvals.max_term makes it end sooner than was asked")
		}
		a.printGrant(granted, "")
	}
	return err
}

func waiveCommand(a *app) *cobra.Command {
	term := config.Duration(time.Hour)
	cmd := &cobra.Command{
		Use:   "waive RULE",
		Short: "Suspend a built-in rule in this workspace for a time",
		Long: `Suspend a built-in rule in this workspace, for every agent, for a time. It is far
broader than a grant, and can lift a denial. "guardexec grants revoke" ends it early.`,
		Example: "  guardexec waive git.push --for 2h",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&a.operator.Workspace, "workspace", "", "`directory` of the workspace (default: the git root, else here)")
	addTermFlag(cmd, &term, "1h")
	key := addKeyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := a.unlockedConfig()
		if err != nil {
			return err
		}
		scope, err := a.waiverOf(settings, args[0])
		if err != nil {
			return err
		}
		return a.issue(cmd.Context(), settings, key, time.Duration(term), grant.Offer{Scope: scope})
	}
	return cmd
}

func (a *app) waiverOf(settings *config.Config, rule string) (broker.Scope, error) {
	switch known := rules.RuleIDs(); {
	case !slices.Contains(known, rule):
		return broker.Scope{}, fmt.Errorf("%.80q is not a built-in rule, and only those can be waived; the nearest is %s", rule, nearest.Name(rule, known))
	case !rules.Waivable(rule):
		return broker.Scope{}, fmt.Errorf("the rule %s cannot be waived", rule)
	}
	found, err := a.workspace(settings)
	if err != nil {
		return broker.Scope{}, err
	}
	if found.Root == "" {
		return broker.Scope{}, errors.New("a waiver is for one workspace, and there is none here; go to the project, or give --workspace")
	}
	key, err := identity.RequesterKey(settings)
	if err != nil {
		return broker.Scope{}, err
	}
	return broker.Scope{Requester: sshkey.Of(key), AnyAgent: true, Workspace: found.Root, Waives: rule}, nil
}
