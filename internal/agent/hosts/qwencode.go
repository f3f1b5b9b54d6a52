package hosts

import "time"

// QwenCode is the name of Alibaba's agent.
const QwenCode = "qwen-code"

// Qwen Code has Gemini CLI's tools, and Claude Code's hooks.
func qwenCode() Host {
	return Host{
		Name: QwenCode, Title: "Qwen Code", Program: "qwen", Files: qwenFiles,
		Protocol: Protocol{
			Before: "PreToolUse", After: []string{"PostToolUse", "PostToolUseFailure"},
			Tools: Tools{
				{Name: "run_shell_command", Kind: Shell, Subject: "command", Dir: "directory"},
				{Name: "monitor", Kind: Shell, Subject: "command", Dir: "directory"},
				{Name: "read_file", Kind: Read, Subject: "file_path", Also: []string{"absolute_path"}},
				{Name: "read_many_files", Kind: Read, Subject: "paths", Also: []string{"include"}, Wildcards: true},
				{Name: "grep_search", Kind: Search, Subject: "path", Pattern: "pattern", Glob: "glob"},
				{Name: "write_file", Kind: Write, Subject: "file_path"},
				{Name: "edit", Kind: Write, Subject: "file_path"},
				{Name: "notebook_edit", Kind: Write, Subject: "notebook_path"},
				{Name: "web_fetch", Kind: Fetch, Subject: "url"},
			},
			// It takes a timeout of 1000 or more for milliseconds.
			Timeout: time.Minute, MaxTimeout: 999 * time.Second, ProjectVariable: "QWEN_PROJECT_DIR", MCP: mcpNamed("mcp__", "__"),
			Read: readFlat, Sample: sampleFlat, Outcome: flatOutcome, Deny: deciding("deny"), Effect: effectOf[permission],
		},
		Hook:      hookList{unit: time.Second, comments: true},
		Server:    ServerFormat{Entries: geminiServer, Read: readJSONServer},
		Obstacles: disabledAllHooks, Steps: skippedBy("--safe-mode or --bare"),
	}
}

func qwenFiles(scope Scope, m Machine) Files {
	places := dirs{m.variable("QWEN_HOME", m.Home+"/.qwen"), ".qwen", "/etc/qwen-code", "/Library/Application Support/QwenCode"}
	return places.files(scope, m, func(dir string) Files {
		settings := dir + "/settings.json"
		return Files{Hooks: settings, MCP: settings, Switches: []string{settings}}
	})
}
