package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/agent/install"
)

func uninstallCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall [HOST]",
		Short: "Take guardexec out of a coding agent's settings",
		Long: `Take guardexec out of a coding agent's settings. Without a host, list where it is installed.

Each file gets back the bytes that it had, apart from what has been changed since. Run in a
project, it also removes the guidance that install --agents-md put there.`,
		Args: cobra.MaximumNArgs(1),
	}
	where := addSiteFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		machine, dirs, err := a.machine()
		if err != nil {
			return err
		}
		if len(args) == 0 {
			a.listInstallations(machine)
			return nil
		}
		site, err := where.site(args[0], machine)
		if err != nil {
			return err
		}
		plan, err := install.Uninstall(site, dirs.State)
		if err != nil {
			return err
		}
		if len(plan.Changes) == 0 {
			fmt.Fprintf(a.stdout, "guardexec is not in the %s settings of %s.\n", site.Scope, site.Host.Title)
		}
		if err := a.carryOut(plan, where.dryRun); err != nil {
			return err
		}
		for _, other := range site.Others() {
			fmt.Fprintf(a.stdout, "It is still in the %s settings; to take it out: %s\n", other.Scope, other.Command("uninstall"))
		}
		return nil
	}
	return cmd
}

func (a *app) listInstallations(machine hosts.Machine) {
	var lines []string
	for _, host := range hosts.All() {
		for _, site := range (install.Site{Host: host, Machine: machine}).Others() {
			lines = append(lines, "  "+site.Command("uninstall"))
		}
	}
	if len(lines) == 0 {
		fmt.Fprintln(a.stdout, "guardexec is not installed in any coding agent.")
		return
	}
	fmt.Fprintf(a.stdout, "Nothing was changed. To take guardexec out of an agent, run its line:\n%s\n", strings.Join(lines, "\n"))
}
