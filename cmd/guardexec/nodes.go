package main

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/target/node"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func nodeCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use: "nodes", Short: "List the machines that run commands on behalf of others", Args: cobra.NoArgs,
		Long: `List each member of each node that answers now, or that this machine has heard from in the last week.

--json has name, member, host, key, version, policy, lastContact, online and standing, which is
listed, unchecked or refused. A run passes over a member that is refused, full or of another
protocol version.`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print an array of members")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := a.freshConfig()
		if err != nil {
			return err
		}
		members, err := node.Caller{Config: settings}.Survey(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return a.printJSON(members)
		case len(members) == 0:
			a.say("no node answers; `guardexec serve --node NAME` starts one")
			return nil
		}
		return a.printNodes(members)
	}
	return []*cobra.Command{cmd}
}

func (a *app) printNodes(members []node.Listing) error {
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "NODE\tMEMBER\tSTATE\tKEY\tHOST\tVERSION\tPOLICY\tLAST CONTACT")
	for _, member := range members {
		state := "absent"
		if member.Online {
			state = "online"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%.19s\t%s\n", member.Name, member.ID, state, member.Standing, safetext.Line(member.Host),
			safetext.Line(member.Version), safetext.Line(cmp.Or(member.Policy, "unreadable")), member.LastContact.Local().Format(time.DateTime))
	}
	return out.Flush()
}
