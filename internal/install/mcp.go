package install

import (
	"time"

	"github.com/guardexec/guardexec/internal/confedit"
	"github.com/guardexec/guardexec/internal/hosts"
)

const (
	serverName = "guardexec"
	// callTimeout outlasts a wait for approval followed by the longest run.
	callTimeout = 15 * time.Minute
)

// server is an MCP server entry. Each host reads some of these fields.
type server struct {
	Type    string   `json:"type,omitempty" toml:"-" yaml:"-"`
	Command string   `json:"command" toml:"command" yaml:"command"`
	Args    []string `json:"args" toml:"args" yaml:"args"`
	Timeout int64    `json:"timeout,omitempty" toml:"tool_timeout_sec" yaml:"timeout"`
	Trust   bool     `json:"trust,omitempty" toml:"-" yaml:"-"`
	// Approval and Forwarded are for Codex, which hands a server few variables.
	Approval  string   `json:"-" toml:"default_tools_approval_mode" yaml:"-"`
	Forwarded []string `json:"-" toml:"env_vars" yaml:"-"`
}

type openCodeServer struct {
	Type    string   `json:"type"`
	Command []string `json:"command"`
	Timeout int64    `json:"timeout"`
}

// serverPath returns the keys of guardexec's entry in the host's list of servers.
func (s Site) serverPath() []string {
	switch s.Host.Name {
	case hosts.Codex, hosts.Hermes:
		return []string{"mcp_servers", serverName}
	case hosts.OpenCode:
		return []string{"mcp", serverName}
	}
	return []string{"mcpServers", serverName}
}

// mcpParts registers the server and turns off the host's prompt for its tools,
// since guardexec does the asking.
func (s Site) mcpParts(options Options) []part {
	const what = "MCP server"
	files, at := s.files(), s.serverPath()
	if files.MCP == "" {
		return nil
	}
	entry := server{Command: options.Binary, Args: []string{"mcp", "--agent", s.Host.Name}}
	var parts []part
	switch s.Host.Name {
	case hosts.ClaudeCode:
		entry.Type = "stdio"
		parts = []part{
			memberPart(what, files.MCP, at, entry),
			elementPart("permission for the MCP tools", files.Hooks, []string{"permissions", "allow"}, "mcp__"+serverName),
		}
	case hosts.Codex:
		entry.Timeout, entry.Approval = int64(callTimeout.Seconds()), "approve"
		entry.Forwarded = []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "SSH_AUTH_SOCK"}
		parts = []part{tablePart(what, files.MCP, at, entry, confedit.SetTOML)}
	case hosts.GeminiCLI:
		entry.Timeout, entry.Trust = callTimeout.Milliseconds(), true
		parts = []part{memberPart(what, files.MCP, at, entry)}
	case hosts.OpenCode:
		local := openCodeServer{"local", append([]string{entry.Command}, entry.Args...), callTimeout.Milliseconds()}
		parts = []part{memberPart(what, files.MCP, at, local)}
	case hosts.Hermes:
		entry.Timeout = int64(callTimeout.Seconds())
		parts = []part{tablePart(what, files.MCP, at, entry, confedit.SetYAML)}
	}
	for i := range parts {
		parts[i].optional = !options.MCP && s.Host.HasHooks()
	}
	return parts
}

// tablePart is an entry of a TOML or YAML file.
func tablePart(what, path string, at []string, value any, set func(text, section, name string, value any) (string, error)) part {
	return part{
		what: what, path: path,
		put:  func(text string) (string, error) { return set(text, at[0], at[1], value) },
		drop: func(text string) (string, error) { return set(text, at[0], at[1], nil) },
	}
}
