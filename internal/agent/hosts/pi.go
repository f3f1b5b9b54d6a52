package hosts

import (
	_ "embed" // for the extension's source
	"time"
)

// Pi is the name of the pi coding agent.
const Pi = "pi"

//go:embed pi.js
var piSource string

func pi() Host {
	alias := []string{"file_path"}
	return Host{
		Name: Pi, Title: "pi", Program: "pi", Files: piFiles,
		Protocol: Protocol{
			Before: "tool_call",
			Tools: Tools{
				{Name: "bash", Kind: Shell, Subject: "command"},
				{Name: "powershell", Kind: PowerShell, Subject: "command"},
				{Name: "read", Kind: Read, Subject: "path", Also: alias},
				{Name: "grep", Kind: Search, Subject: "path", Pattern: "pattern", Glob: "glob"},
				{Name: "write", Kind: Write, Subject: "path", Also: alias},
				{Name: "edit", Kind: Write, Subject: "path", Also: alias},
			},
			Timeout: 10 * time.Minute, MCP: mcpNamed("mcp__", "__"),
			Read: readEvent("input"), Sample: sampleEvent("input"), Deny: pluginDeny, Effect: pluginEffect,
		},
		Hook: plugin{handler: piSource}, Steps: skippedBy("-ne (--no-extensions)"),
	}
}

func piFiles(scope Scope, m Machine) Files {
	agent := m.variable("PI_CODING_AGENT_DIR", "")
	places := dirs{user: m.variable("PI_CODING_AGENT_DIR", m.Home+"/.pi"), project: ".pi"}
	return places.files(scope, m, func(dir string) Files {
		if scope == User && agent == "" {
			dir += "/agent"
		}
		return Files{Hooks: dir + "/extensions/guardexec.js", Switches: []string{dir + "/settings.json"}}
	})
}
