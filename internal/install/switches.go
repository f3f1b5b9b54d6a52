package install

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/guardexec/guardexec/internal/confedit"
	"github.com/guardexec/guardexec/internal/hosts"
)

// switches are the settings, in any host's files, that decide whether a hook runs.
type switches struct {
	DisableAllHooks bool `json:"disableAllHooks" toml:"-"`
	HooksConfig     struct {
		Enabled  *bool    `json:"enabled"`
		Disabled []string `json:"disabled"`
	} `json:"hooksConfig" toml:"-"`
	Features struct {
		Hooks *bool `toml:"hooks"`
	} `json:"-" toml:"features"`
	Hooks struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
			Enabled     *bool  `toml:"enabled"`
		} `toml:"state"`
	} `json:"-" toml:"hooks"`
}

// readSwitches takes a file that cannot be read as one that sets nothing.
func (s Site) readSwitches(path string) (set switches) {
	content, err := readFile(path)
	switch {
	case err != nil:
	case s.Host.Name == hosts.Codex:
		_ = toml.Unmarshal([]byte(content.text), &set)
	default:
		_ = getJSON(content.text, nil, &set)
	}
	return set
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

// switchedOff names the settings that keep the host from calling the hook.
func (s Site) switchedOff() (faults []string) {
	for _, scope := range hosts.Scopes() {
		files := s.Host.Files(scope, s.Machine)
		// Claude Code lets only managed settings turn managed hooks off.
		if files.Dir == "" || s.Host.Name == hosts.ClaudeCode && s.Scope == hosts.System && scope != hosts.System {
			continue
		}
		for _, path := range append(files.Switches, files.Hooks) {
			if setting := s.readSwitches(path).off(s.Host.Name); setting != "" {
				faults = append(faults, fmt.Sprintf("%s in %s turns the hook off; take it out", setting, path))
			}
		}
	}
	return faults
}

func (set switches) off(host string) string {
	switch {
	case host == hosts.ClaudeCode && set.DisableAllHooks:
		return "disableAllHooks"
	case host == hosts.GeminiCLI && isOff(set.HooksConfig.Enabled):
		return "hooksConfig.enabled"
	case host == hosts.GeminiCLI && slices.Contains(set.HooksConfig.Disabled, serverName):
		return "hooksConfig.disabled"
	case isOff(set.Features.Hooks):
		return "features.hooks"
	}
	return ""
}

// unreadable names what in the hook's file is more than the host's parser
// takes. Claude Code and Codex then carry on without the hook.
func (s Site) unreadable(doc *confedit.JSON, hasMark bool) string {
	if s.Host.Name != hosts.GeminiCLI && !doc.Standard() {
		return "a comment or a trailing comma"
	}
	if s.Host.Name != hosts.ClaudeCode && hasMark {
		return "a byte order mark"
	}
	var members map[string]json.RawMessage
	if _, err := doc.Get(nil, &members); err == nil && s.Host.Name == hosts.Codex {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if name != "hooks" && name != "description" {
				return fmt.Sprintf("the member %q", name)
			}
		}
	}
	return ""
}

// codexTrusts reports whether the user has trusted a hook at this position.
// Whether it has changed since is for Codex to say, by a hash of its own.
func (s Site) codexTrusts(group, handler int) bool {
	key := fmt.Sprintf("%s:pre_tool_use:%d:%d", s.files().Hooks, group, handler)
	state := s.readSwitches(s.Host.Files(hosts.User, s.Machine).MCP).Hooks.State[key]
	return state.TrustedHash != "" && !isOff(state.Enabled)
}
