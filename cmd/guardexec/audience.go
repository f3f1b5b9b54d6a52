package main

import (
	"slices"

	"github.com/spf13/cobra"
)

// audiences are the sections of the help. Each names its commands in the order in which that reader meets them.
var audiences = []struct {
	id, title string
	commands  []string
}{
	{"person", "For a person guarding their agent:", []string{
		"install", "doctor", "check", "changes", "undo", "allow", "grants", "waive", "learn", "import", "secret", "publish", "uninstall",
	}},
	{"author", "For a tool's author:", []string{"run", "authorize", "report", "cancel", "ps", "logs", "wait", "send", "kill", "mcp", "hook"}},
	{"security", "For a security team:", []string{"policy", "audit", "session", "review"}},
	{"approver", "For an approver (on your own machine, that is you):", []string{"approvals", "approve", "deny", "console", "key", "join"}},
	{"admin", "For an admin:", []string{"team", "fleet", "nodes", "serve", "status", "stop"}},
	{everybody, "For everybody:", []string{"version"}},
}

const everybody = "everybody"

func init() { cobra.EnableCommandSorting = false }

// addByAudience adds the commands under their headings. One that no audience names still works, and is listed last.
func addByAudience(root *cobra.Command, commands []*cobra.Command) {
	for _, audience := range audiences {
		root.AddGroup(&cobra.Group{ID: audience.id, Title: audience.title})
		for _, name := range audience.commands {
			if i := slices.IndexFunc(commands, func(cmd *cobra.Command) bool { return cmd.Name() == name }); i >= 0 {
				commands[i].GroupID = audience.id
				root.AddCommand(commands[i])
				commands = slices.Delete(commands, i, i+1)
			}
		}
	}
	root.AddCommand(commands...)
	root.SetHelpCommandGroupID(everybody)
	root.SetCompletionCommandGroupID(everybody)
}
