package install

import (
	"errors"
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

// Installation is what a site's files hold of guardexec.
type Installation struct {
	// Hook and Server start the hook and the MCP server as the host would.
	// Each is nil if that part is not installed.
	Hook, Server []string
	// HookWords is the hook's program and arguments, if it runs nothing else.
	HookWords []string
	// Faults say why the host would not call the hook, or not honour its failure.
	// Gaps say the same of some sessions or some calls.
	Faults, Gaps []string
	// Old says what an installation by this build would have and this one lacks.
	Old []string
}

// Inspect reads a site's files.
func Inspect(site Site) (found Installation, err error) {
	files, host := site.files(), site.Host
	var hook hosts.Hook
	err = errors.Join(
		readOwn(files.Hooks, func(content file) (err error) {
			hook, err = host.Hook.Read(hosts.Site(site), content.text, content.mark != "")
			return err
		}),
		readOwn(files.MCP, func(content file) (err error) {
			found.Server, err = host.Server.Read(content.text)
			return err
		}))
	found.Hook, found.HookWords = hook.Command, hook.Words
	if hook.Command != nil && host.Obstacles != nil {
		hook.Obstacles = append(hook.Obstacles, host.Obstacles(hosts.Site(site), hook)...)
	}
	for _, obstacle := range hook.Obstacles {
		if obstacle.Sometimes {
			found.Gaps = append(found.Gaps, obstacle.Text)
		} else {
			found.Faults = append(found.Faults, obstacle.Text)
		}
	}
	if unpinned(found.HookWords) || unpinned(found.Server) {
		found.Old = append(found.Old, "a project's variables could move its policy and log")
	}
	if hook.Command == nil && found.Server != nil && host.Server.ByDefault {
		found.Old = append(found.Old, "it has no hook")
	}
	if hook.PassesIfEmpty {
		found.Old = append(found.Old, "every call would go on if its executable were left empty")
	}
	if len(hook.Unseen) > 0 {
		found.Old = append(found.Old, "it is not called for "+strings.Join(hook.Unseen, ", "))
	}
	return found, err
}

func unpinned(argv []string) bool {
	pins, _ := CutPins(argv)
	return argv != nil && (pins.Config == "" || pins.State == "")
}

// readOwn parses a file if guardexec may be in it.
func readOwn(path string, parse func(file) error) error {
	if path == "" || !mentionsGuardexec(path) {
		return nil
	}
	content, err := readFile(path)
	if err == nil {
		err = parse(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
