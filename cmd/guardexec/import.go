package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/agent/permissions"
	"github.com/guardexec/guardexec/internal/agent/transcripts"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// readableHost is an agent whose rules and transcripts can be read.
type readableHost struct {
	name string
	// folder is its directory within the home, unless variable names another.
	folder, variable string
	rules            func(permissions.Place) (*permissions.Import, error)
	transcripts      func(dir string, since time.Time) transcripts.Reading
}

func readableHosts() []readableHost {
	return []readableHost{
		{"claude-code", ".claude", "CLAUDE_CONFIG_DIR", permissions.ClaudeCode, transcripts.ClaudeCode},
		{"codex", ".codex", "CODEX_HOME", permissions.Codex, transcripts.Codex},
	}
}

func (a *app) directoryOf(host readableHost, settings *config.Config) string {
	return cmp.Or(a.env.Get(host.variable), filepath.Join(settings.Dirs.Home, host.folder))
}

// importCommands returns those that read an agent's own files.
func importCommands(a *app) []*cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "import HOST",
		Short: "Copy an agent's own permission rules into your configuration",
		Long: `Add the shell rules of claude-code or codex to your configuration as [[rules]], and list
what could not be carried over. The agent's own files are left as they are.

claude-code  The Bash(...) rules in ~/.claude/settings.json. In the current project, also
             those in .claude/settings.local.json, and the ask and deny rules in
             .claude/settings.json; these hold in that workspace only.
codex        Each prefix_rule with literal arguments in ~/.codex/rules/*.rules.

CLAUDE_CONFIG_DIR and CODEX_HOME are honoured.`,
		Example: "  guardexec import claude-code --dry-run",
		Args:    cobra.ExactArgs(1),
	}
	for _, host := range readableHosts() {
		cmd.ValidArgs = append(cmd.ValidArgs, host.name)
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the rules, and change nothing")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		at := slices.Index(cmd.ValidArgs, args[0])
		if at < 0 {
			return fmt.Errorf("the rules of %.80q cannot be imported; the hosts are %s", args[0], strings.Join(cmd.ValidArgs, " and "))
		}
		load := a.personalConfig
		if dryRun {
			load = a.config
		}
		settings, err := load()
		if err != nil {
			return err
		}
		return a.importRules(settings, readableHosts()[at], dryRun)
	}
	return []*cobra.Command{cmd, learnCommand(a)}
}

func (a *app) importRules(settings *config.Config, host readableHost, dryRun bool) error {
	here, err := a.workspace(settings)
	if err != nil {
		return err
	}
	dir := a.directoryOf(host, settings)
	found, err := host.rules(permissions.Place{Dir: dir, Workspace: here.Root})
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	if len(found.Files) == 0 {
		a.say("%s has no rules in %s, so nothing was imported", host.name, dir)
		return nil
	}
	fresh, present := newRules(settings, found)
	if len(fresh) > 0 && !dryRun {
		if err := config.AppendRules(settings.Dirs, fresh); err != nil {
			return err
		}
	}
	if err := a.printImport(fresh, found.Skipped); err != nil {
		return err
	}
	done := "Added"
	if dryRun {
		done = "Would add"
	}
	a.printLine("# %s to %s: %d. Already there: %d. Not carried over: %d.", done, settings.Dirs.UserFile(), len(fresh), present, len(found.Skipped))
	return nil
}

// newRules picks the rules that would change something. It adds to found.Skipped those that must not be stored.
func newRules(settings *config.Config, found *permissions.Import) (fresh []config.Rule, present int) {
	for _, rule := range found.Rules {
		skipped := permissions.Skipped{Place: settings.Dirs.UserFile(), Rule: rule.Verdict + " " + rule.Command}
		switch {
		case slices.ContainsFunc(settings.Rules, func(held config.Rule) bool {
			return held.Command == rule.Command && held.Verdict == rule.Verdict && (held.Workspace == "" || held.Workspace == rule.Workspace)
		}):
			present++
		case rule.Verdict == "allow" && settings.Locked:
			skipped.Why = settings.Dirs.SystemFile() + " sets locked = true, so your rules can only tighten"
		case rule.Verdict == "allow" && tokenmask.Text(rule.Command) != rule.Command:
			skipped.Why = "it holds what looks like a secret"
		default:
			fresh = append(fresh, rule)
		}
		if skipped.Why != "" {
			found.Skipped = append(found.Skipped, skipped)
		}
	}
	return fresh, present
}

// printImport prints TOML, in which all but the rules is a comment.
func (a *app) printImport(rules []config.Rule, skipped []permissions.Skipped) error {
	if len(rules) > 0 {
		text, err := config.FormatRules(rules)
		if err != nil {
			return err
		}
		for line := range strings.SplitSeq(text, "\n") {
			a.printLine("%s", line)
		}
	}
	for _, s := range skipped {
		a.printLine("# Not carried over: %s", tokenmask.Value(s.Rule))
		a.printLine("#   %s: %s", s.Place, s.Why)
	}
	return nil
}
