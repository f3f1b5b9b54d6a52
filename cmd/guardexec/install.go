package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/agent/doctor"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/agent/install"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func installCommands(a *app) []*cobra.Command {
	return []*cobra.Command{installCommand(a), uninstallCommand(a)}
}

func installCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [HOST | --all]",
		Short: "Guard a coding agent, by adding hooks to its settings",
		Long: "Add guardexec's hook to a coding agent's settings, and keep all else in them.\n\n" +
			"HOST is one of: " + strings.Join(hosts.Names(), ", ") + ".\nWithout one, list the hosts that are on this machine.\n\n" + installNotes,
		Args: cobra.MaximumNArgs(1),
	}
	var options install.Options
	var all bool
	cmd.Flags().BoolVar(&all, "all", false, "guard every agent that is on this machine")
	cmd.Flags().BoolVar(&options.MCP, "mcp", false, "add the MCP server too")
	cmd.Flags().BoolVar(&options.Guidance, "agents-md", false, "keep a short block of guidance in the project's AGENTS.md, and in the host's own such file")
	where, hook := addSiteFlags(cmd), addHookFlags(cmd, 90*time.Second)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		machine, dirs, err := a.machine()
		if err != nil {
			return err
		}
		switch {
		case all && len(args) > 0:
			return errors.New("give a host or --all, not both")
		case !all && len(args) == 0:
			return a.listHosts(machine)
		}
		options.HookFlags, options.Timeout = hook.line()
		options.Binary, err = ownPath()
		if err := errors.Join(err, hook.validate()); err != nil {
			return err
		}
		options.HookBinary = install.HookBeside(options.Binary)
		var steps []string
		put := func(name string) error {
			site, err := where.site(name, machine)
			if err != nil {
				return err
			}
			options := options
			options.MCP = options.MCP && (!all || site.Host.Files(site.Scope, site.Machine).MCP != "")
			options.Pins = install.PinsFor(site.Scope, dirs, install.Pins{Config: a.operator.ConfigDir, State: a.operator.StateDir})
			more, err := a.installAt(site, options, dirs.State, where.dryRun)
			steps = append(steps, slices.DeleteFunc(more, func(step string) bool { return slices.Contains(steps, step) })...)
			return err
		}
		if all {
			err = forFoundHosts(machine, put)
		} else {
			err = put(args[0])
		}
		if len(steps) > 0 {
			a.printSteps(steps)
		}
		return err
	}
	return cmd
}

// forFoundHosts goes on after a failure, so that one broken file leaves no other agent unguarded.
func forFoundHosts(machine hosts.Machine, do func(name string) error) error {
	found := slices.DeleteFunc(hosts.All(), func(host hosts.Host) bool { return !host.Found(machine) })
	if len(found) == 0 {
		return errors.New("no coding agent was found on PATH or in the home directory; name one: guardexec install HOST")
	}
	var errs []error
	for _, host := range found {
		if err := do(host.Name); err != nil {
			errs = append(errs, fmt.Errorf("%s is NOT guarded: %w", host.Title, err))
		}
	}
	return errors.Join(errs...)
}

// installAt returns the steps that are left to the user.
func (a *app) installAt(site install.Site, options install.Options, state string, dryRun bool) ([]string, error) {
	plan, err := install.Install(site, options, state)
	if err != nil {
		return nil, err
	}
	if err := a.carryOut(plan, dryRun); err != nil || dryRun {
		return nil, err
	}
	found, _ := install.Inspect(site) // it has just been written, and doctor reports what cannot be read
	for _, fault := range found.Faults {
		a.say("warning: %s is NOT guarded yet: %s", site.Host.Title, fault)
	}
	return install.Steps(site, options, found), nil
}

// ownPath prefers the path that guardexec was called by to the file behind it,
// since a package manager's link outlives the version that it points to.
func ownPath() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding guardexec's own path: %w", err)
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil {
		if called, err = filepath.Abs(called); err == nil && realpath.Of(called) == realpath.Of(binary) {
			return called, nil
		}
	}
	return binary, nil
}

func (a *app) printSteps(steps []string) {
	// doctor, the last step, reports what cannot be read.
	if settings, err := a.config(); err == nil {
		if advice := doctor.KeyAdvice(settings); advice != "" {
			steps = append(steps, advice)
		}
	}
	fmt.Fprintln(a.stdout, "\nStill to do:")
	for _, step := range append(steps, "Check it all with: guardexec doctor") {
		fmt.Fprintln(a.stdout, "  - "+safetext.Block(step, "    "))
	}
}

func (a *app) listHosts(machine hosts.Machine) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	listed := false
	for _, host := range hosts.All() {
		var states []string
		for _, scope := range hosts.Scopes() {
			if state := (install.Site{Host: host, Scope: scope, Machine: machine}).State(); state != "" {
				states = append(states, fmt.Sprintf("%s (%s)", state, scope))
			}
		}
		if len(states) == 0 && host.Found(machine) {
			states = []string{"not guarded; run: guardexec install " + host.Name}
		}
		if len(states) > 0 {
			listed = true
			fmt.Fprintf(table, "%s\t%s\n", host.Name, strings.Join(states, ", "))
		}
	}
	if !listed {
		fmt.Fprintln(table, "No coding agent was found on PATH or in the home directory. guardexec install --help names those it knows.")
	}
	return table.Flush()
}

const installNotes = `Comments, order, spacing, line ends, modes and links are kept, and each file is replaced in one
step. If one cannot be parsed, none is changed. If one is read-only, the entry to add is printed
and the exit status is 125. --all goes on after a host that fails, and then exits 125.

The entries hold the absolute paths of guardexec, its configuration and its state, so that no
variable that a project sets can move them. --project names the directories from ~, and --system
names the usual ones unless you give others. Install again after moving any of them.

Install in one scope only: with two, a command may need approving twice. In a script, follow
install with doctor, which fails if the host would skip the hook.

These variables move the user's files: CLAUDE_CONFIG_DIR, CODEX_HOME, GEMINI_CLI_HOME,
XDG_CONFIG_HOME, OPENCLAW_STATE_DIR, OPENCLAW_CONFIG_PATH, PI_CODING_AGENT_DIR, COPILOT_HOME,
QWEN_HOME, CLINE_DIR and HERMES_HOME.`
