package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/team/fleet"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func fleetCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use: "fleet", Short: "List the team's machines, with their version, policy and agents", Args: cobra.NoArgs,
		Long: `List each machine as its service last reported it, and the listed ones that have not reported.
On a shared NATS it needs an approver's, an auditor's or a broker's login.

A machine is active if it was seen within 5 minutes, and otherwise quiet, removed, or unreported
(not in 90 days, or it is only an auditor). Its service reports within 30 seconds of a change, and
every 2 minutes. POLICY is the digest of its policy outside any project, AGENTS have a working
hook for the user or the system in the default place, and UNSHIPPED counts the audit records that
the team is not known to hold.

--json has name, person, fingerprint, listed, state, lastSeen (by the broker's clock), version,
host, user, platform, policy, bundle, agents, unshipped and problem. If listed is false, the name
is only the host that it claims to be.`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print an array of machines")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := a.freshConfig()
		if err != nil {
			return err
		}
		machines, err := fleet.List(cmd.Context(), settings)
		switch {
		case err != nil:
			return a.reportOutage(err)
		case *asJSON:
			return a.printJSON(append([]fleet.Machine{}, machines...))
		case len(machines) == 0:
			a.say("no machine is listed or has reported; %s", howMachinesReport)
			return nil
		}
		return a.printFleet(machines)
	}
	return []*cobra.Command{cmd}
}

const howMachinesReport = "a machine reports while its service runs, if its NATS login may publish guardexec.fleet.report, which an auditor's may not"

func (a *app) printFleet(machines []fleet.Machine) error {
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "NAME\tSTATE\tVERSION\tPOLICY\tAGENTS\tUNSHIPPED\tLAST SEEN")
	for _, machine := range machines {
		state, unshipped, seen := string(machine.State), "", "never"
		if !machine.Listed {
			state += ", unlisted"
		}
		if machine.LastSeen != nil {
			unshipped, seen = fmt.Sprint(machine.Unshipped), machine.LastSeen.Local().Format(time.DateTime)
		}
		cells := []string{machine.Name, state, machine.Version, machine.ShortPolicy(), strings.Join(machine.Agents, ","), unshipped, seen}
		for i, cell := range cells {
			// One machine's long words would otherwise widen every row.
			cells[i] = cmp.Or(safetext.Line(fmt.Sprintf("%.128s", cell)), "-")
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	for _, machine := range machines {
		if machine.Problem != "" && machine.State != fleet.Removed {
			a.say("%s reports: %s", safetext.Line(machine.Name), safetext.Line(machine.Problem))
		}
	}
	if slices.ContainsFunc(machines, func(machine fleet.Machine) bool { return machine.State == fleet.Unreported }) {
		a.say("%s", howMachinesReport)
	}
	return nil
}
