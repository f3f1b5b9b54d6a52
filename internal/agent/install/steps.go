package install

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

// Steps says what the user must still do after an installation.
func Steps(site Site, options Options, found Installation) []string {
	steps := []string{"Restart " + site.Host.Title + " if it is running."}
	add := func(applies bool, format string, args ...any) {
		if applies {
			steps = append(steps, fmt.Sprintf(format, args...))
		}
	}
	if site.Host.Steps != nil {
		steps = append(steps, site.Host.Steps(hosts.Site(site), found.Server != nil)...)
	}
	for _, gap := range found.Gaps {
		add(!slices.Contains(steps, gap), "%s", gap)
	}
	add(site.Scope == hosts.Project, "The settings name %s. If you commit them, everyone needs guardexec at that path.", options.Binary)
	add(strings.HasPrefix(options.Binary, os.TempDir()+"/"),
		"%s is in the temp directory. Move it and install again: once it is gone, every command is blocked.", options.Binary)
	for _, other := range site.Others() {
		duplicate, _ := Inspect(other)
		add(duplicate.Hook != nil, "The %s settings have the hook too, so a command may need approving twice. Keep one: %s",
			other.Scope, other.Command("uninstall"))
	}
	return steps
}

// State says in a few words what is installed; it is empty if nothing is.
func (s Site) State() string {
	switch found, err := Inspect(s); {
	case err != nil:
		return "settings that cannot be read"
	case len(found.Faults) > 0:
		return "a hook that cannot be relied on; see guardexec doctor"
	case len(found.Old) > 0:
		return "an old installation; run: " + s.Command("install")
	case found.Hook != nil && found.Server != nil:
		return "hook and MCP server"
	case found.Hook != nil:
		return "hook"
	case found.Server != nil:
		return "MCP server"
	}
	return ""
}

// Others returns the host's other scopes that have guardexec in them.
func (s Site) Others() []Site {
	var others []Site
	for _, scope := range hosts.Scopes() {
		others = append(others, Site{Host: s.Host, Scope: scope, Machine: s.Machine})
	}
	return slices.DeleteFunc(others, func(other Site) bool { return other.Scope == s.Scope || other.State() == "" })
}

// Command returns the command line that installs or uninstalls here.
func (s Site) Command(verb string) string {
	line := "guardexec " + verb + " " + s.Host.Name
	if s.Scope != hosts.User {
		line += " --" + string(s.Scope)
	}
	return line
}
