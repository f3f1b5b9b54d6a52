package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func approveCommand(a *app) *cobra.Command {
	term := grantTerm{Duration: config.Duration(broker.DefaultTerm)}
	cmd := &cobra.Command{
		Use:   "approve ID [allow-once|allow-similar|allow-always]",
		Short: "Let a pending command run",
		Long: `Let a pending command run, once. With allow-similar it also grants the kind of action,
as the prompt words it; with allow-always, the same command. --for is a time or, with
allow-similar, "session". ID may be any unique start of a request's id.`,
		Args: cobra.RangeArgs(1, 2),
	}
	addTermFlag(cmd, &term, "30d")
	voter := addVoteFlags(cmd)
	cmd.Flags().StringVar(&voter.note, "reason", "", "`text` that the caller gets with the approval")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		choose := func(entry broker.Entry) (broker.Vote, error) { return entry.Allow(), nil }
		switch decision := broker.Decision(append(args, string(broker.AllowOnce))[1]); {
		case decision == broker.AllowSimilar:
			choose = func(entry broker.Entry) (broker.Vote, error) { return entry.AllowSimilar(term.length(), term.session) }
		case term.session:
			return errSessionTerm
		case decision == broker.AllowAlways:
			choose = func(entry broker.Entry) (broker.Vote, error) { return entry.AllowAlways(term.length()) }
		case decision != broker.AllowOnce:
			return fmt.Errorf("%.40q is neither allow-once nor allow-always nor allow-similar; approve takes one request at a time", decision)
		case cmd.Flags().Changed("for"):
			return errors.New("--for is the term of a grant, and needs allow-always or allow-similar")
		}
		return a.reportOutage(a.vote(cmd.Context(), args[0], voter, choose))
	}
	return cmd
}

func addTermFlag(cmd *cobra.Command, term pflag.Value, shownDefault string) {
	cmd.Flags().Var(term, "for", "how long it lasts")
	cmd.Flags().Lookup("for").DefValue = shownDefault
}

func denyCommand(a *app) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "deny ID", Short: "Refuse a pending command", Args: cobra.ExactArgs(1),
		Long: `Refuse a pending command. For approvals.remember_denial, the same act in the same session is then
refused at once. A push is told by its remote and branch, rm by its paths, an install by its packages, and
anything else by its program, arguments, directory and input. For an hour longer, the cards of similar
acts note the refusal.

To --lift a denial from another machine, the one that asked must be connected, and the broker must still
hold the request.`,
	}
	cmd.Flags().StringVar(&reason, "reason", "", "`text` that tells the caller why, or what to do instead")
	lift := cmd.Flags().Bool("lift", false, "end an earlier denial, so that the same act is put to a person again")
	cmd.MarkFlagsMutuallyExclusive("lift", "reason")
	voter := addVoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *lift {
			return a.reportOutage(a.liftDenial(cmd.Context(), args[0], voter))
		}
		return a.reportOutage(a.vote(cmd.Context(), args[0], voter, func(entry broker.Entry) (broker.Vote, error) { return entry.Deny(reason), nil }))
	}
	return cmd
}

func (a *app) liftDenial(ctx context.Context, prefix string, flags *voteFlags) error {
	settings, err := a.personalConfig()
	if err != nil {
		return err
	}
	id, err := approval.Requests{Config: settings}.Lift(ctx, prefix)
	if errors.Is(err, approval.ErrNotAskedHere) && (settings.NATS.External() || settings.Team != nil) {
		return a.liftElsewhere(ctx, settings, prefix, flags)
	}
	if err == nil {
		a.printLine("the denial of request %s is lifted; the same act will ask again", id)
	}
	return err
}

func (a *app) liftElsewhere(ctx context.Context, settings *config.Config, prefix string, flags *voteFlags) error {
	client, disconnect, err := a.approverClient(ctx, settings)
	if err != nil {
		return err
	}
	defer disconnect()
	entry, err := client.Get(ctx, prefix)
	if err != nil {
		return err
	}
	key, err := a.approverKey(settings, flags.keyFlags)
	if err != nil {
		return err
	}
	if err = client.Lift(ctx, entry, flags.person, key); err == nil {
		a.printLine("the lift of request %s is sent to %s; if that machine is connected, the same act will ask again", entry.Request.ID, entry.Request.Requester.Host)
	}
	return err
}

type voteFlags struct {
	*keyFlags
	person string
	// note goes with an approval.
	note string
}

func addVoteFlags(cmd *cobra.Command) *voteFlags {
	flags := &voteFlags{keyFlags: addKeyFlags(cmd)}
	cmd.Flags().StringVar(&flags.person, "as", "", "`name` of the person whose vote a delegate's key relays")
	return flags
}

func (a *app) vote(ctx context.Context, id string, flags *voteFlags, choose func(broker.Entry) (broker.Vote, error)) error {
	settings, err := a.personalConfig()
	if err != nil {
		return err
	}
	client, disconnect, err := a.approverClient(ctx, settings)
	if err != nil {
		return err
	}
	defer disconnect()
	entry, err := client.Get(ctx, id)
	if err != nil {
		return err
	}
	if status := entry.Status; status.State != broker.Pending {
		return fmt.Errorf("request %s is already %s%s", status.ID, status.State, byWhom(status.By))
	}
	vote, err := choose(entry)
	if err != nil {
		return err
	}
	key, err := a.approverKey(settings, flags.keyFlags)
	if err != nil {
		return err
	}
	vote.Person, vote.Reason = flags.person, cmp.Or(vote.Reason, flags.note)
	status, made, err := approval.Requests{Config: settings}.Cast(ctx, client, entry, vote, key)
	if err != nil {
		return err
	}
	outcome := string(status.State)
	if status.State == broker.Pending {
		outcome = "approved so far" + byWhom(status.By) + ", and needs more people"
	}
	fmt.Fprintf(a.stdout, "request %s is %s\n  | %s\n", entry.Request.ID, safetext.Line(outcome), safetext.Block(entry.Request.Command, "  | "))
	for _, granted := range made {
		a.printGrant(granted, "")
	}
	if entry.Status = status; status.State == broker.Approved {
		if caveat := card.Caveat(approval.Requests{Config: settings}.Settled(ctx, entry)); caveat != "" {
			fmt.Fprintln(a.stdout, caveat)
		}
	}
	return nil
}

func byWhom(people []string) string {
	if len(people) == 0 {
		return ""
	}
	return " by " + strings.Join(people, ", ")
}
