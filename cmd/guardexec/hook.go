package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/agent/hooks"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/engine"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
)

// hookFlags are the flags that hook takes and that install writes into its line.
type hookFlags struct {
	ask         string
	wait        config.Duration
	silentAllow bool
}

func addHookFlags(cmd *cobra.Command, wait time.Duration) *hookFlags {
	f := &hookFlags{wait: config.Duration(wait)}
	flags := cmd.Flags()
	flags.StringVar(&f.ask, "ask", "", "`who` asks for approval: host (its own prompt; Claude Code only) or broker (default: host, unless approvers are configured)")
	flags.Var(&f.wait, "wait", "how long to wait for an approver who is watching")
	flags.BoolVar(&f.silentAllow, "silent-allow", false, "leave allowed commands to the host's own rules and prompts")
	return f
}

func (f *hookFlags) validate() error {
	if f.ask != "" && f.ask != hooks.AskHost && f.ask != hooks.AskBroker {
		return fmt.Errorf("--ask is %q; it must be host or broker", f.ask)
	}
	return nil
}

// line returns the flags for an installed hook, and the timeout to give its host.
func (f *hookFlags) line() (flags []string, timeout time.Duration) {
	wait := time.Duration(f.wait).Round(time.Second)
	timeout = max(wait+2*hooks.Margin, time.Minute)
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.0fs", d.Seconds()) }
	flags = []string{"--wait", seconds(wait), "--host-timeout", seconds(timeout)}
	if f.ask != "" {
		flags = append(flags, "--ask", f.ask)
	}
	if f.silentAllow {
		flags = append(flags, "--silent-allow")
	}
	return flags, timeout
}

func hookCommands(a *app) []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook HOST",
		Short: "Answer one hook call of a coding agent (install sets this up)",
		Long: `Read one hook payload from stdin, and answer as HOST expects. The host runs the command, not guardexec.
Every failure, a wrong flag included, blocks the call.

In Claude Code, an allowed command skips the host's prompt, except in plan mode and for a call that
asks to leave its sandbox. With --ask host, the prompt names the "guardexec allow" line that keeps it
from coming back, and a headless Claude Code refuses. These still go to the broker: a rule with a
quorum or named approvers, everything on a locked system that has approvers, any permission mode that
is new, and auto mode, where some versions are reported to run the command unasked. The other hosts
always use the broker: told to prompt, Codex runs the command and a headless Gemini CLI hangs.

The wait for an approver ends at least 15 seconds before the host's timeout, and any other stall of
14 seconds blocks the call. The workspace, agent and session are by default the host's.

HOST is one of: ` + strings.Join(hosts.Names(), ", ") + ".",
		ValidArgs: hosts.Names(),
		// The flags are read under the watchdog, so that a wrong one blocks too.
		DisableFlagParsing: true,
	}
	flags := addHookFlags(cmd, hooks.DefaultWait)
	var hostTimeout config.Duration
	cmd.Flags().Var(&hostTimeout, "host-timeout", "the hook's timeout in the host's settings; the wait ends well before (default: the host's)")
	a.addOperatorFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return exitStatus(hooks.Give(a.stdout, a.stderr, hooks.NamedHost(args).Final(hooks.Watch(cmd.Context(), a.takeTimeSpent(), func(ctx context.Context, watchdog *hooks.Watchdog) hosts.Reply {
			err := errors.Join(cmd.Flags().Parse(args), flags.validate())
			if help, _ := cmd.Flags().GetBool("help"); help {
				return hosts.Reply{Stdout: cmd.Long + "\n\n" + cmd.UsageString()}
			} else if err != nil {
				return hosts.Failure(err)
			}
			host, err := hookHost(cmd.Flags().Args())
			if err != nil {
				return hosts.Failure(err)
			}
			a.operator.Env = a.env
			return hooks.Answer(ctx, watchdog, a.stdin, hooks.Options{
				Host: host, Operator: scope.Options(a.operator), Open: openPipeline, Ask: flags.ask, SilentAllow: flags.silentAllow,
				Wait: time.Duration(flags.wait), HostTimeout: time.Duration(hostTimeout),
			})
		}))))
	}
	return []*cobra.Command{cmd}
}

func openPipeline(options scope.Options) (*pipeline.Pipeline, error) {
	e, err := engine.New(options)
	if err != nil {
		return nil, err
	}
	return e.Pipeline, nil
}

func hookHost(args []string) (hosts.Host, error) {
	if len(args) != 1 {
		return hosts.Host{}, fmt.Errorf("hook takes the name of one host, and got %q", strings.Join(args, " "))
	}
	return hosts.Find(args[0])
}

// takeTimeSpent returns how long guardexec-hook has had the call, and leaves the environment as the host gave it.
func (a *app) takeTimeSpent() time.Duration {
	spent, _ := time.ParseDuration(a.env.Get(hooks.SpentVariable)) // most calls have none
	a.env, _ = a.env.Without(func(name string) bool { return name == hooks.SpentVariable })
	_ = os.Unsetenv(hooks.SpentVariable)
	return max(spent, 0)
}
