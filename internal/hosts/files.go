package hosts

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"github.com/guardexec/guardexec/internal/environ"
)

// Scope is whom a host's settings apply to.
type Scope string

// The scopes.
const (
	User    Scope = "user"
	Project Scope = "project"
	System  Scope = "system"
)

// Scopes returns every scope.
func Scopes() []Scope { return []Scope{User, Project, System} }

// Machine is what decides where settings are.
type Machine struct {
	Home string
	// Project is empty where there is none.
	Project string
	// Root, if set, stands for / in the paths of the system scope.
	Root string
	Env  environ.List
}

// Files are a host's settings in one scope. All are empty if it has none there.
type Files struct {
	// Dir is the directory that belongs to the host.
	Dir string
	// Hooks holds the hook entries, or is the plugin.
	Hooks string
	// MCP lists the MCP servers; it is empty if none can be added in this scope.
	MCP string
	// Switches lists other files in which hooks can be turned off.
	Switches []string
}

// Files returns the host's settings in a scope.
func (h Host) Files(scope Scope, machine Machine) Files {
	dir := h.dir(scope, machine)
	if dir == "" {
		return Files{}
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	switch h.Name {
	case ClaudeCode:
		return claudeFiles(dir, scope, machine)
	case Codex:
		return Files{Dir: dir, Hooks: in("hooks.json"), MCP: in("config.toml"), Switches: []string{in("config.toml")}}
	case GeminiCLI:
		return Files{Dir: dir, Hooks: in("settings.json"), MCP: in("settings.json")}
	case OpenCode:
		return openCodeFiles(dir, scope, machine)
	}
	return Files{Dir: dir, MCP: in("config.yaml")}
}

func claudeFiles(dir string, scope Scope, machine Machine) Files {
	if scope == System {
		// No MCP: managed-mcp.json would switch off every user's own servers.
		return Files{Dir: dir, Hooks: filepath.Join(dir, "managed-settings.json"), Switches: []string{filepath.Join(dir, "managed-settings.d")}}
	}
	servers := filepath.Join(cmp.Or(machine.variable("CLAUDE_CONFIG_DIR"), machine.Home), ".claude.json")
	if scope == Project {
		servers = filepath.Join(machine.Project, ".mcp.json")
	}
	return Files{Dir: dir, Hooks: filepath.Join(dir, "settings.json"), MCP: servers, Switches: []string{filepath.Join(dir, "settings.local.json")}}
}

func openCodeFiles(dir string, scope Scope, machine Machine) Files {
	plain := filepath.Join(dir, "opencode.json")
	if scope == Project {
		plain = filepath.Join(machine.Project, "opencode.json")
	}
	commented := plain + "c"
	files := Files{Dir: dir, Hooks: filepath.Join(dir, "plugins", "guardexec.js"), MCP: plain, Switches: []string{plain, commented}}
	if !exists(plain) && exists(commented) {
		files.MCP = commented
	}
	return files
}

func (h Host) dir(scope Scope, m Machine) string {
	var user, project, linux, darwin string
	switch h.Name {
	case ClaudeCode:
		user = cmp.Or(m.variable("CLAUDE_CONFIG_DIR"), m.Home+"/.claude")
		project, linux, darwin = ".claude", "/etc/claude-code", "/Library/Application Support/ClaudeCode"
	case Codex:
		user = cmp.Or(m.variable("CODEX_HOME"), m.Home+"/.codex")
		project, linux, darwin = ".codex", "/etc/codex", "/etc/codex"
	case GeminiCLI:
		user = cmp.Or(m.variable("GEMINI_CLI_HOME"), m.Home) + "/.gemini"
		project, linux, darwin = ".gemini", "/etc/gemini-cli", "/Library/Application Support/GeminiCli"
	case OpenCode:
		user = cmp.Or(m.variable("XDG_CONFIG_HOME"), m.Home+"/.config") + "/opencode"
		project, linux, darwin = ".opencode", "/etc/opencode", "/Library/Application Support/opencode"
	case Hermes:
		user = cmp.Or(m.variable("HERMES_HOME"), m.Home+"/.hermes")
	}
	switch {
	case scope == User:
		return filepath.Clean(user)
	case scope == Project && project != "" && m.Project != "":
		return filepath.Join(m.Project, project)
	case scope == System && linux != "" && runtime.GOOS == "darwin":
		return filepath.Join(m.Root, darwin)
	case scope == System && linux != "":
		return filepath.Join(m.Root, linux)
	}
	return ""
}

// variable returns the value of a variable that names a directory.
func (m Machine) variable(name string) string {
	if dir := m.Env.Get(name); filepath.IsAbs(dir) {
		return dir
	}
	return ""
}

// Found reports whether the host seems to be on the machine: its program is on
// PATH, or the user has its settings directory.
func (h Host) Found(machine Machine) bool {
	for _, dir := range filepath.SplitList(machine.Env.Get("PATH")) {
		if info, err := os.Stat(filepath.Join(dir, h.Program)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return true
		}
	}
	return exists(h.dir(User, machine))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
