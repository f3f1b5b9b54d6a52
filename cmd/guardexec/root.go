package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/buildinfo"
)

// rootFor leaves out the other commands for those that precede every command of an agent's.
func rootFor(a *app, args []string) *cobra.Command {
	frequent := map[string]func(*app) []*cobra.Command{"check": checkCommands, "hook": hookCommands, "run": runCommands}
	if len(args) == 0 || frequent[args[0]] == nil {
		return rootCommand(a)
	}
	root := bareRoot(a)
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(frequent[args[0]](a)...)
	return root
}

func bareRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "guardexec",
		Short: "Judge shell commands by policy, get approval, run them and keep a record",
		Example: `  guardexec install claude-code     guard a coding agent
  guardexec check -c 'rm -rf ~'     the verdict, and why; nothing runs
  guardexec run -c 'git push'       judge, ask a person if need be, run
  guardexec -c 'make test'          the same, as a drop-in for bash -c
  guardexec approve 3f9a1c2e        answer a pending request
  guardexec undo                    put back what the last command changed`,
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().AddFlagSet(a.dirFlags())
	root.SetUsageFunc(plainUsage)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nsee %s --help", err, cmd.CommandPath())
	})
	return root
}

func rootCommand(a *app) *cobra.Command {
	root := bareRoot(a)
	commands := slices.Concat(
		approvalCommands(a), auditCommands(a), checkCommands(a), consoleCommands(a), doctorCommands(a), executorCommands(a),
		fleetCommands(a), grantCommands(a), hookCommands(a), importCommands(a), installCommands(a), jobCommands(a),
		keyCommands(a), mcpCommands(a), nodeCommands(a), policyCommands(a), publishCommands(a), reviewCommands(a),
		runCommands(a), secretCommands(a), serviceCommands(a), sessionCommands(a), teamCommands(a), undoCommands(a),
	)
	for _, cmd := range commands {
		refuseUnknownSubcommands(cmd)
	}
	addByAudience(root, append(commands, versionCommand(a)))
	return root
}

// refuseUnknownSubcommands keeps a typo such as "audit verfy" from printing
// help and exiting 0, which is what cobra does below the top level.
func refuseUnknownSubcommands(cmd *cobra.Command) {
	if !cmd.Runnable() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error { return explainArguments(cmd, args, check(cmd, args)) }
	}
	for _, sub := range cmd.Commands() {
		refuseUnknownSubcommands(sub)
	}
}

// whereToFind names the command that lists the values of an argument.
var whereToFind = map[string]string{
	"approve": "approvals", "deny": "approvals", "cancel": "approvals", "grants revoke": "grants", "secret rm": "secret list",
	"logs": "ps", "wait": "ps", "send": "ps", "kill": "ps", "waive": "policy rules",
}

// explainArguments turns cobra's count of arguments into the way to call the command.
func explainArguments(cmd *cobra.Command, args []string, err error) error {
	if err == nil || !strings.Contains(err.Error(), "arg(s)") {
		return err
	}
	problem, next := "an argument is missing", cmd.CommandPath()+" --help says more"
	if len(args) > 0 {
		problem = "the number of arguments is wrong"
	}
	if list := whereToFind[strings.TrimPrefix(cmd.CommandPath(), "guardexec ")]; list != "" {
		next = "guardexec " + list + " lists what there is to name"
	}
	return fmt.Errorf("%s; use: %s\n%s", problem, strings.TrimSuffix(cmd.UseLine(), " [flags]"), next)
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Tell which build this is",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.stdout, "guardexec %s (%s, %s/%s)\n", buildinfo.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
