package hosts

import (
	"errors"
	"time"
)

// CopilotCLI is the name of GitHub's agent.
const CopilotCLI = "copilot-cli"

// Copilot CLI speaks two dialects: its own, and Claude Code's to the hooks in a project's
// .claude/settings.json. In that one the tools have Claude Code's names, and Copilot's arguments.
func copilotCLI() Host {
	search := Tool{Kind: Search, Subject: "path", Also: []string{"paths"}, Pattern: "pattern", Glob: "glob", Mode: "output_mode"}
	tools := Tools{{Name: "bash", Kind: Shell, Subject: "command"}}
	add := func(tool Tool, names ...string) {
		for _, tool.Name = range names {
			tools = append(tools, tool)
		}
	}
	add(tools[0], "Bash")
	add(Tool{Kind: PowerShell, Subject: "command"}, "powershell")
	add(Tool{Kind: Read, Subject: "path"}, "view", "Read")
	add(search, "grep", "rg", "Grep")
	add(Tool{Kind: Write, Subject: "path", Patch: bareInput}, "create", "edit", "str_replace_editor", "Write", "Edit")
	add(Tool{Kind: Patch, Subject: bareInput, Also: []string{"patch"}}, "apply_patch")
	add(Tool{Kind: Fetch, Subject: "url"}, "web_fetch", "WebFetch")
	return Host{
		Name: CopilotCLI, Title: "Copilot CLI", Program: "copilot", Files: copilotFiles,
		Protocol: Protocol{
			Before: "preToolUse", Tools: tools, Timeout: 30 * time.Second, MCP: mcpNamed("", "-"),
			Read: copilotCall, Sample: copilotSample, Effect: effectOf[permission],
			// It does not show the model what a failed hook wrote to stderr.
			Deny: func(reason string) Reply { return copilotDenial(signed(reason)) }, Fail: copilotDenial,
		},
		Hook: handlerList{of: func(line string, seconds float64) handler {
			return handler{Type: "command", Bash: line, TimeoutSec: seconds}
		}},
		Borrows:   &Borrowing{From: ClaudeCode, Sent: sentByCopilot, Scopes: Scopes()},
		Obstacles: copilotObstacles,
	}
}

func copilotFiles(scope Scope, m Machine) Files {
	places := dirs{user: m.variable("COPILOT_HOME", m.Home+"/.copilot"), project: ".github", linux: "/etc/github-copilot"}
	return places.files(scope, m, func(dir string) Files {
		switch scope {
		case System:
			return Files{Hooks: dir + "/policy.d/guardexec.json"}
		case Project:
			return Files{Hooks: dir + "/hooks/guardexec.json", Switches: []string{dir + "/copilot/settings.json", dir + "/copilot/settings.local.json"}}
		default:
			return Files{Hooks: dir + "/hooks/guardexec.json", Switches: []string{dir + "/settings.json", dir + "/config.json"}}
		}
	})
}

func sentByCopilot(payload Object) bool {
	return payload.Has("timestamp") && !payload.Has("transcript_path") && !payload.Has("tool_use_id")
}

func copilotCall(payload Object) (c Call, err error) {
	if payload.Has("tool_name") {
		c, err = readFlat(payload)
		if c.Input = inputOf(payload["tool_input"]); c.Event == "PreToolUse" {
			c.Event = ""
		}
	} else {
		c = Call{Session: Optional[string](payload, "sessionId"), Input: inputOf(payload["toolArgs"]), payload: payload}
		var errs [2]error
		c.Tool, errs[0] = payload.Text("toolName")
		c.Dir, errs[1] = payload.Text("cwd")
		err = errors.Join(errs[:]...)
	}
	c.Project = c.Dir
	return c, err
}

func copilotSample(c Call) any {
	return Object{"sessionId": encoded(c.Session), "toolName": encoded(c.Tool), "toolArgs": encoded(c.Input)}
}

// copilotDenial is in both dialects, since each ignores the other's.
func copilotDenial(text string) Reply {
	both := struct {
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
		permission
	}{Decision: "deny", Reason: text}
	both.Output.Event, both.Output.Decision, both.Output.Reason = "PreToolUse", "deny", text
	return answer(both)
}

func copilotObstacles(site Site, hook Hook) []Obstacle {
	found := disabledAllHooks(site, hook)
	if site.Scope == Project {
		found = append(found, sometimes("copilot -p skips a project's hooks, unless GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true is set. Set it, or install without --project."))
	}
	return found
}
