package hosts

import (
	"errors"
	"strings"
	"time"
)

// Cursor is the name of Anysphere's editor and agent.
const Cursor = "cursor"

// Cursor gets one hook, on the event that precedes every tool, so that nothing is asked twice.
// Its manual does not name the arguments of the file tools, so each likely name is read.
func cursor() Host {
	alias := []string{"path", "target_file", "filePath"}
	return Host{
		Name: Cursor, Title: "Cursor", Program: "cursor-agent", Files: cursorFiles,
		Protocol: Protocol{
			Before: "preToolUse",
			Tools: Tools{
				{Name: "Shell", Kind: Shell, Subject: "command", Dir: "working_directory"},
				{Name: "Read", Kind: Read, Subject: "file_path", Also: alias},
				{Name: "Grep", Kind: Search, Subject: "file_path", Also: alias, Pattern: "pattern", Glob: "glob"},
				{Name: "Write", Kind: Write, Subject: "file_path", Also: alias},
				{Name: "Edit", Kind: Write, Subject: "file_path", Also: alias},
				{Name: "StrReplace", Kind: Write, Subject: "file_path", Also: alias},
				{Name: "Delete", Kind: Delete, Subject: "file_path", Also: alias},
				{Name: "WebFetch", Kind: Fetch, Subject: "url"},
			},
			Timeout: time.Minute, ProjectVariable: "CURSOR_PROJECT_DIR", MCP: cursorMCP,
			Read: cursorCall, Sample: sampleFlat, Effect: effectOf[cursorAnswer],
			Deny: func(reason string) Reply { return answer(cursorAnswer{"deny", signed(reason), signed(reason)}) },
			// With failClosed, no answer counts as a failure.
			Pass: answer(cursorAnswer{Permission: "allow"}),
		},
		Hook: handlerList{of: func(line string, seconds float64) handler {
			return handler{Command: line, Timeout: seconds, FailClosed: true}
		}},
		// It runs the user's Claude Code hook too, which a project's file must not silence.
		Borrows: &Borrowing{From: ClaudeCode, Sent: func(payload Object) bool { return payload.Has("conversation_id") }, Scopes: []Scope{User, System}},
		Steps: func(site Site, _ bool) []string {
			return append(trustProjectStep(site), untriedStep(site),
				"Check that Cursor still prompts where you want it to. It takes silence for a failure, so all that guardexec lets pass is answered with allow.")
		},
	}
}

func cursorFiles(scope Scope, m Machine) Files {
	places := dirs{m.Home + "/.cursor", ".cursor", "/etc/cursor", "/Library/Application Support/Cursor"}
	return places.files(scope, m, func(dir string) Files { return Files{Hooks: dir + "/hooks.json"} })
}

type cursorAnswer struct {
	Permission string `json:"permission"`
	ForUser    string `json:"user_message,omitempty"`
	ForAgent   string `json:"agent_message,omitempty"`
}

func (a cursorAnswer) denial() (string, bool) { return a.ForAgent, a.Permission == "deny" }

// cursorCall also reads the events for one kind of tool, for a hook that is written by hand.
func cursorCall(payload Object) (Call, error) {
	c, err := readFlat(payload)
	c.Session, c.Input = Optional[string](payload, "conversation_id"), inputOf(payload["tool_input"])
	switch c.Event {
	case "beforeShellExecution":
		c.Event, c.Tool, c.Input = "", "Shell", Object{"command": payload["command"]}
	case "beforeReadFile":
		c.Event, c.Tool, c.Input = "", "Read", Object{"file_path": payload["file_path"]}
	case "beforeMCPExecution":
		if c.Tool == "" {
			err = errors.New("the payload names no tool")
		}
		c.Event, c.Tool = "", "MCP:"+c.Tool
	case "PreToolUse":
		c.Event = ""
	}
	if c.Tool == "Bash" { // as Claude Code's hooks may be told
		c.Tool = "Shell"
	}
	c.inRoots(Optional[[]string](payload, "workspace_roots"))
	return c, err
}

func cursorMCP(c Call) (server, tool string) {
	if tool, found := strings.CutPrefix(c.Tool, "MCP:"); found {
		return Optional[string](c.payload, "mcp_server_name"), tool
	}
	return "", ""
}
