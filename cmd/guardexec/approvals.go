package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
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
