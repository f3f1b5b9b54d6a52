package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/agent/doctor"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func doctorCommands(a *app) []*cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up and every installed hook, and say what to fix",
		Long: `Check the configuration, the policy and its bundle, the state's owner and room, the service, the
audit log and its shipping, the keys, the exec gate and the sandbox. Exits 125 if a check fails.

Each installed hook is called as its host would, with a command to deny and one to allow; these
show in the audit log under the session "doctor". It lists the tools of each installed MCP server,
and looks for old installations and for settings that turn hooks off. It starts the service if need be.

From a project's settings it runs only a plain call of this same guardexec. Of the hosts it runs only
codex --version, and it cannot tell whether Codex's trust covers a hook that has changed.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the checks as a JSON array")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		machine, dirs, err := a.machine()
		if err != nil {
			return err
		}
		guard, err := a.guard()
		if err != nil {
			return err
		}
		checks := doctor.Examine(cmd.Context(), guard, dirs, machine)
		if asJSON {
			err = a.printJSON(checks)
		} else {
			a.printChecks(checks)
		}
		if err == nil && slices.ContainsFunc(checks, func(check doctor.Check) bool { return check.Status == doctor.Fail }) {
			return exitStatus(guardexec.ExitError)
		}
		return err
	}
	return []*cobra.Command{cmd}
}

func (a *app) printChecks(checks []doctor.Check) {
	width := 0
	for _, check := range checks {
		width = max(width, len(check.Name))
	}
	for _, check := range checks {
		status := string(check.Status)
		if check.Status == doctor.Fail {
			status = strings.ToUpper(status)
		}
		heading := fmt.Sprintf("%-4s  %-*s  ", status, width, check.Name)
		fmt.Fprintln(a.stdout, heading+safetext.Block(check.Detail, strings.Repeat(" ", len(heading))))
	}
}
