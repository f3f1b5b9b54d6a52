package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
)

// listedKey is an element of key list --json.
type listedKey struct {
	Name   string   `json:"name"`
	Role   string   `json:"role"`
	Key    string   `json:"key"`
	Groups []string `json:"groups"`
}

func keyListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the approvers, delegates and reviewers whose votes count here", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = func(*cobra.Command, []string) error {
		settings, err := a.freshConfig()
		if err != nil {
			return err
		}
		roster, keys := identity.Roster(settings), []listedKey{}
		add := func(role string, members []broker.Member) {
			for _, member := range members {
				keys = append(keys, listedKey{member.Name, role, member.Key, append([]string{}, member.Groups...)})
			}
		}
		add("approver", roster.Approvers)
		add("delegate", roster.Delegates)
		add("reviewer", roster.Reviewers)
		if *asJSON {
			return a.printJSON(keys)
		}
		if len(keys) == 0 {
			a.say("no key counts here yet")
		}
		for _, key := range keys {
			a.printLine("%s  %s  [%s]  %s", key.Role, key.Name, strings.Join(key.Groups, ", "), key.Key)
		}
		return nil
	}
	return cmd
}
