package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/target/node"
	"github.com/guardexec/guardexec/internal/team/follow"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func approvalCommands(a *app) []*cobra.Command {
	return []*cobra.Command{approvalsCommand(a), approveCommand(a), denyCommand(a), cancelCommand(a)}
}

func approvalsCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "approvals [ID]",
		Short: "List the requests that wait for your answer, or show one",
		Long: `List the requests that wait for your answer. With ID, show one with its scripts and input, or how it ended.
With no listed key of your own, it lists all but those that are for their owner alone.

--watch shows one request after another. Answer with a letter and Enter: a approves once, m allows
similar, g allows always, d denies, s skips and q quits. Any other line is ignored.`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	watch := cmd.Flags().Bool("watch", false, "stay, and answer by key; without a terminal or with --json, print each change")
	keys := addViewFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *watch && len(args) > 0 {
			return errors.New("--watch follows the whole queue, and takes no id")
		} else if *watch {
			return a.watchApprovals(cmd.Context(), keys, asJSON)
		}
		return a.reportOutage(a.listApprovals(cmd.Context(), args, keys, asJSON))
	}
	return cmd
}

// viewFlags say who looks at the queue, and at how much of it.
type viewFlags struct {
	*keyFlags
	all bool
}

func addViewFlags(cmd *cobra.Command) *viewFlags {
	flags := &viewFlags{keyFlags: addKeyFlags(cmd)}
	cmd.Flags().BoolVar(&flags.all, "all", false, "also show the requests that are for others to answer")
	return flags
}

// wanted picks the requests to show. It needs no passphrase.
func (f *viewFlags) wanted(settings *config.Config) func(*broker.Request) bool {
	if f.all {
		return func(*broker.Request) bool { return true }
	}
	key := ""
	if f.file != "" {
		key, _ = identity.PublicKey(f.file) // whatever signs with it says what is wrong
	}
	return identity.Concern(settings, key)
}

// approverClient connects as an approver, starting the service if need be.
func (a *app) approverClient(ctx context.Context, settings *config.Config) (client *broker.Client, disconnect func(), err error) {
	var options []nats.Option
	if settings.NATS.OfTeam {
		options = append(options, service.OnRemoval(a.sayError))
	}
	conn, err := service.Connect(ctx, settings, service.Approver, options...)
	if err != nil {
		return nil, nil, err
	}
	if settings.NATS.External() && settings.Service.Broker && service.Broker.Configured(settings.NATS) {
		_, _ = service.Start(ctx, settings) // it only stands in if no other broker answers
	}
	follow.Along(ctx, conn, settings)
	return broker.NewClient(conn), conn.Close, nil
}

// reportOutage gives a broker that is out of reach the exit status that run has for it.
func (a *app) reportOutage(err error) error {
	if !errors.Is(err, service.ErrUnreachable) && !errors.Is(err, broker.ErrNoBroker) {
		return err
	}
	a.sayError(err)
	return exitStatus(guardexec.ExitNeedsApproval)
}

func (a *app) listApprovals(ctx context.Context, ids []string, view *viewFlags, asJSON bool) error {
	settings, err := a.freshConfig()
	if err != nil {
		return err
	}
	entries, err := a.findApprovals(ctx, settings, ids)
	if err != nil {
		return err
	}
	pending := len(entries)
	if len(ids) == 0 {
		wanted := view.wanted(settings)
		entries = slices.DeleteFunc(entries, func(entry broker.Entry) bool { return !wanted(entry.Request) })
	}
	roster := identity.Roster(settings)
	if asJSON {
		listed := make([]listedApproval, len(entries))
		for i, entry := range entries {
			listed[i] = listApproval(entry, roster)
		}
		return a.printJSON(listed)
	}
	if others := pending - len(entries); others > 0 {
		a.say("%d pending for others to answer; --all shows them", others)
	} else if pending == 0 {
		a.say("no request is pending")
	}
	sheets := make([]string, len(entries))
	for i, entry := range entries {
		sheets[i] = card.Text(entry, roster, card.TextOptions{Color: a.colorful(a.stdout), Content: len(ids) > 0})
	}
	_, err = fmt.Fprint(a.stdout, strings.Join(sheets, "\n"))
	return err
}

// listedApproval is an element of approvals --json.
type listedApproval struct {
	*broker.Request
	Digest string        `json:"digest"`
	State  broker.State  `json:"state"`
	By     []string      `json:"by"`
	Votes  []broker.Vote `json:"votes"`
	// Machine is set if an automatic reviewer approved it.
	Machine bool `json:"machine,omitempty"`
	// Progress is by this machine's count.
	Progress []broker.Progress `json:"progress"`
	Waiting  bool              `json:"waiting"`
	Outcome  *broker.Outcome   `json:"outcome,omitempty"`
	// VerifiedRequester is empty if the requester's key is not enrolled here.
	VerifiedRequester string `json:"verifiedRequester"`
}

func listApproval(entry broker.Entry, roster broker.Roster) listedApproval {
	name, _ := roster.Requester(entry.Request)
	status := entry.Status
	progress := roster.Tally(entry, status.Votes, status.Updated).Progress
	if progress == nil {
		progress = entry.Request.Progress(nil)
	}
	return listedApproval{entry.Request, status.Digest, status.State, status.By, status.Votes, broker.ByMachine(status.Votes), progress, status.Waiting, status.Outcome, name}
}

func (a *app) findApprovals(ctx context.Context, settings *config.Config, ids []string) ([]broker.Entry, error) {
	if len(ids) == 0 && !settings.NATS.External() && !service.HasRun(settings) {
		return nil, nil
	}
	client, disconnect, err := a.approverClient(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer disconnect()
	if len(ids) == 0 {
		return client.Pending(ctx)
	}
	entry, err := client.Get(ctx, ids[0])
	return []broker.Entry{entry}, err
}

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

func cancelCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Withdraw a request of this machine's that waits for approval",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := a.config()
			if err != nil {
				return err
			}
			cancelled, err := approval.Requests{Config: settings}.Cancel(cmd.Context(), args[0])
			if err != nil {
				if id, onNode, nodeErr := (node.Caller{Config: settings}).Withdraw(cmd.Context(), args[0]); onNode {
					cancelled.ID, err = id, nodeErr
				}
			}
			if err != nil {
				return err
			}
			if cancelled.Unheard != nil {
				a.say("warning: approvers may still see it, though it can no longer run: %v", cancelled.Unheard)
			}
			_, err = fmt.Fprintf(a.stdout, "request %s is cancelled\n", cancelled.ID)
			return err
		},
	}
}
