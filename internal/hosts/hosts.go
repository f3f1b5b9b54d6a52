// Package hosts describes the coding agents that guardexec can stand in front
// of: their tools, their hook events and where they keep their settings.
package hosts

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The names of the hosts.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
	GeminiCLI  = "gemini-cli"
	OpenCode   = "opencode"
	Hermes     = "hermes"
)

// Host is a coding agent.
type Host struct {
	Name  string
	Title string
	// Program is the host's executable.
	Program string
	// Before is the event that precedes a tool call; empty if there are no hooks.
	Before string
	// After lists the events that report a call's outcome.
	After []string
	// ShellTools run commands, and WriteTools change files.
	ShellTools, WriteTools []string
	// Timeout is how long the host waits for a hook that sets no timeout.
	Timeout time.Duration
	// ProjectVariable, if set, names the project in a hook's environment.
	// Other hosts start their hooks in the project.
	ProjectVariable string
}

// All returns every host.
func All() []Host {
	return []Host{
		{
			Name: ClaudeCode, Title: "Claude Code", Program: "claude",
			Before: "PreToolUse", After: []string{"PostToolUse", "PostToolUseFailure"},
			ShellTools: []string{"Bash", "Monitor"}, WriteTools: []string{"Write", "Edit", "MultiEdit", "NotebookEdit"},
			Timeout: 10 * time.Minute, ProjectVariable: "CLAUDE_PROJECT_DIR",
		},
		{
			Name: Codex, Title: "Codex", Program: "codex",
			Before: "PreToolUse", After: []string{"PostToolUse"},
			ShellTools: []string{"Bash"}, WriteTools: []string{"apply_patch"},
			Timeout: 10 * time.Minute,
		},
		{
			Name: GeminiCLI, Title: "Gemini CLI", Program: "gemini",
			Before: "BeforeTool", After: []string{"AfterTool"},
			ShellTools: []string{"run_shell_command"}, WriteTools: []string{"write_file", "replace"},
			Timeout: time.Minute, ProjectVariable: "GEMINI_PROJECT_DIR",
		},
		{
			Name: OpenCode, Title: "OpenCode", Program: "opencode",
			Before: "tool.execute.before", After: []string{"tool.execute.after"},
			ShellTools: []string{"bash"}, WriteTools: []string{"write", "edit", "multiedit", "patch", "apply_patch"},
			Timeout: 10 * time.Minute,
		},
		{Name: Hermes, Title: "Hermes", Program: "hermes"},
	}
}

// Names returns the name of every host.
func Names() []string {
	var names []string
	for _, host := range All() {
		names = append(names, host.Name)
	}
	return names
}

// Find returns the host with this name.
func Find(name string) (Host, error) {
	for _, host := range All() {
		if host.Name == name {
			return host, nil
		}
	}
	return Host{}, fmt.Errorf("unknown host %q; it must be one of: %s", name, strings.Join(Names(), ", "))
}

// HasHooks reports whether the host can ask guardexec before it runs a command.
func (h Host) HasHooks() bool { return h.Before != "" }

// Tools returns the tools whose calls the hook must see.
func (h Host) Tools() []string { return slices.Concat(h.ShellTools, h.WriteTools) }
