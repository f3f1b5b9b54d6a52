package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/shell"

	"github.com/guardexec/guardexec/internal/confedit"
	"github.com/guardexec/guardexec/internal/hosts"
	"github.com/guardexec/guardexec/internal/shellquote"
)

// Installation is what a site's files hold of guardexec.
type Installation struct {
	// Hook and Server start the hook and the MCP server as the host would.
	// Each is nil if that part is not installed.
	Hook, Server []string
	// HookWords is the hook's program and arguments, if it runs nothing else.
	HookWords []string
	// Faults say why the host would not call the hook, or not heed its failure.
	Faults []string
	// Untrusted is set while Codex has no record that the user trusts the hook.
	Untrusted bool
}

// Inspect reads a site's files.
func Inspect(site Site) (Installation, error) {
	var found Installation
	files := site.files()
	read := func(path string, parse func(Site, file) error) error {
		if path == "" || !mentionsGuardexec(path) {
			return nil
		}
		content, err := readFile(path)
		if err == nil {
			err = parse(site, content)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	err := errors.Join(read(files.Hooks, found.readHook), read(files.MCP, found.readServer))
	if found.Hook != nil {
		found.Faults = append(found.Faults, site.switchedOff()...)
	}
	return found, err
}

func (found *Installation) readHook(site Site, content file) error {
	if site.Host.Name == hosts.OpenCode {
		settings, err := readPlugin(content.text)
		found.Hook, found.HookWords = settings.Command, settings.Command
		return err
	}
	doc, err := confedit.ParseJSON(content.text)
	if err != nil {
		return err
	}
	groups, err := hookGroups(doc, []string{"hooks", site.Host.Before})
	for i, group := range groups {
		if j := slices.IndexFunc(group.Hooks, func(h hookHandler) bool { return h.runs(site.Host) }); j >= 0 {
			found.describe(site, group.Matcher, group.Hooks[j])
			found.Untrusted = site.Host.Name == hosts.Codex && site.Scope != hosts.System && !site.codexTrusts(i, j)
			if flaw := site.unreadable(doc, content.mark != ""); flaw != "" {
				found.Faults = append(found.Faults, fmt.Sprintf("%s does not read %s, because it has %s; take that out", site.Host.Title, site.files().Hooks, flaw))
			}
			break
		}
	}
	return err
}

func (found *Installation) describe(site Site, matcher string, handler hookHandler) {
	found.Hook = []string{"/bin/sh", "-c", handler.Command}
	if site.hookTimeout(handler) < hostTimeoutFlag(handler) {
		found.Faults = append(found.Faults, "the hook's timeout is shorter than its wait, and the host would then run the command; install it again")
	}
	line, failsClosed := strings.CutSuffix(handler.Command, blockOnFailure)
	if words, err := shell.Fields(line, func(string) string { return "" }); err == nil && shellquote.Join(words) == line {
		found.HookWords = words
	}
	if !failsClosed {
		found.Faults = append(found.Faults, "the hook's line would let a command run if guardexec crashed; install it again")
	}
	if tool := site.Host.ShellTools[0]; matcher != "" && !strings.Contains(matcher, "*") && !strings.Contains(matcher, tool) {
		found.Faults = append(found.Faults, "the hook's matcher leaves out "+tool+"; install it again")
	}
}

func (found *Installation) readServer(site Site, content file) (err error) {
	text := content.text
	var settings struct {
		Servers struct {
			Own server `toml:"guardexec" yaml:"guardexec"`
		} `toml:"mcp_servers" yaml:"mcp_servers"`
	}
	own := &settings.Servers.Own
	switch site.Host.Name {
	case hosts.Codex:
		err = toml.Unmarshal([]byte(text), &settings)
	case hosts.Hermes:
		err = yaml.Unmarshal([]byte(text), &settings)
	case hosts.OpenCode:
		err = getJSON(text, below(site.serverPath(), "command"), &found.Server)
	default:
		err = getJSON(text, site.serverPath(), own)
	}
	if own.Command != "" {
		found.Server = append([]string{own.Command}, own.Args...)
	}
	return err
}

func getJSON(text string, at []string, into any) error {
	doc, err := confedit.ParseJSON(text)
	if err == nil {
		_, err = doc.Get(at, into)
	}
	return err
}
