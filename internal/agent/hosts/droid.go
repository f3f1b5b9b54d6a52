package hosts

import (
	"encoding/json"
	"time"
)

// Droid is the name of Factory's agent.
const Droid = "droid"

// Droid runs the command if it is told to ask when headless.
func droid() Host {
	return Host{
		Name: Droid, Title: "Droid", Program: "droid", Files: droidFiles,
		Protocol: Protocol{
			Before: "PreToolUse", After: []string{"PostToolUse"},
			Tools: Tools{
				{Name: "Execute", Kind: Shell, Subject: "command"},
				{Name: "Read", Kind: Read, Subject: "file_path"},
				{Name: "Grep", Kind: Search, Subject: "path", Pattern: "pattern", Glob: "glob_pattern", Mode: "output_mode"},
				{Name: "Create", Kind: Write, Subject: "file_path"},
				{Name: "Edit", Kind: Write, Subject: "file_path"},
				{Name: "MultiEdit", Kind: Write, Subject: "file_path"},
				{Name: "ApplyPatch", Kind: Patch, Subject: "input", Also: []string{"patch"}},
				{Name: "FetchUrl", Kind: Fetch, Subject: "url"},
			},
			Timeout: time.Minute, ProjectVariable: "FACTORY_PROJECT_DIR", MCP: droidMCP,
			Read: readFlat, Sample: sampleFlat, Outcome: flatOutcome, Deny: deciding("deny"), Effect: effectOf[permission],
		},
		Hook:      hookList{unit: time.Second, bareIn: "hooks.json", comments: true},
		Obstacles: disabledAllHooks,
	}
}

func droidMCP(c Call) (server, tool string) {
	if server, tool = mcpNamed("mcp__", "__")(c); tool != "" {
		return server, tool
	}
	return mcpNamed("", "___")(c)
}

// droidFiles follows Droid, which reads hooks.json in place of the hooks in the settings.
// So a project gets that file only if it would displace none.
func droidFiles(scope Scope, m Machine) Files {
	return dirs{user: m.Home + "/.factory", project: ".factory"}.files(scope, m, func(dir string) Files {
		settings, own := dir+"/settings.json", dir+"/hooks.json"
		files := Files{Hooks: settings, Switches: []string{settings, dir + "/settings.local.json", own}}
		if exists(own) || scope == Project && readSettings[map[string]json.RawMessage](settings)["hooks"] == nil {
			files.Hooks = own
		}
		return files
	})
}
