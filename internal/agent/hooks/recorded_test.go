package hooks

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/config"
)

// summary says in a line what the hook makes of a payload, in a project at /home/user/project.
func summary(t *testing.T, name, payload string) string {
	t.Helper()
	const project = "/home/user/project"
	host, err := hosts.Find(name)
	object, unreadable := readPayload(strings.NewReader(payload))
	if err != nil || unreadable != nil {
		t.Fatal(err, unreadable)
	}
	h := &hook{Options: Options{Host: host.Sender(object)}, project: project, dirs: config.Dirs{Home: "/home/user"}}
	if h.call, err = h.Host.Read(object); err != nil {
		return "refused"
	}
	var words []string
	add := func(verb string, values ...string) {
		if len(values) > 0 && values[0] != "" {
			words = append(append(words, verb), values...)
		}
	}
	if h.tool, _ = h.Host.Tools.Find(h.call.Tool); h.tool.RunsCommands() {
		request, err := requestOf(h.call, h.tool, project)
		if err != nil {
			return "refused"
		}
		add("runs", request.Command)
		add("in", strings.TrimPrefix(request.Cwd, project))
	} else {
		use, _, _ := h.toolUse()
		if _, err := h.tool.Use(h.call); h.tool.Kind != 0 && err != nil {
			return "refused"
		}
		add("mcp", use.MCP.Server, use.MCP.Tool)
		add("reads", use.Reads...)
		add("writes", use.Writes...)
		add("deletes", use.Deletes...)
		add("reaches", use.Hosts...)
	}
	return strings.NewReplacer(project+"/", "", project, ".").Replace(strings.Join(words, " "))
}

func TestEveryRecordedPayloadIsUnderstood(t *testing.T) {
	const touch, read, write, edit, search, fetch, mcp = "runs touch m_none", "reads a.txt", "writes x.txt", "writes a.txt", "reads .", "reaches 127.0.0.1", "mcp demo echo"
	plugin := []string{touch, read, write, edit, search, "", fetch, mcp}
	for name, want := range map[string][]string{
		hosts.ClaudeCode: {"runs echo hi", read, write, edit, search, "", fetch, mcp},
		hosts.Codex:      {"runs echo hi", "writes x.txt a.txt b.txt deletes a.txt", "reads none.png", mcp},
		hosts.GeminiCLI:  {"runs tool run test", read, write, edit, search, "", "", fetch, mcp},
		hosts.OpenCode:   plugin,
		hosts.Kilo:       plugin,
		hosts.OpenClaw:   {touch, "runs pwd in /sub", read, write, edit, "writes x2.txt", "", "", fetch},
		hosts.Pi:         {touch, read, write, edit, search, "", ""},
		hosts.CopilotCLI: {touch, read, write, edit, search, "", fetch, mcp, write, touch, read, write, edit, search, "", fetch, mcp},
		hosts.QwenCode:   {touch, "runs pwd in /sub", read, write, edit, search, "", fetch, mcp, "runs touch x_monitor"},
		hosts.Droid:      {touch, read, write, edit, fetch},
		hosts.Cline:      {touch, read, edit, write, search, fetch, "runs touch x_1", "runs touch x_2", "runs touch x_3"},
	} {
		var recorded struct{ Payloads map[string]json.RawMessage }
		data, err := os.ReadFile("testdata/by-tool/" + name + ".json")
		if err != nil || json.Unmarshal(data, &recorded) != nil {
			t.Fatal(name, err)
		}
		var got []string
		for _, payload := range recorded.Payloads {
			got = append(got, summary(t, name, string(payload)))
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, slices.Sorted(slices.Values(want)))
		}
	}
}

func TestOtherShapesAreReadOrRefused(t *testing.T) {
	flat := func(tool, input string) string { return `{"tool_name": "` + tool + `", "tool_input": ` + input + `}` }
	cline := func(input string) string { return `{"tool_call": {"name": "run_commands", "input": ` + input + `}}` }
	for _, c := range [][3]string{
		{hosts.ClaudeCode, flat("Read", `{"file_path": 7}`), "refused"},
		{hosts.ClaudeCode, flat("Read", `{"name": ".env"}`), "refused"},
		{hosts.ClaudeCode, flat("Grep", `{"path": "a"}`), "refused"},
		{hosts.ClaudeCode, flat("Grep", `{"pattern": "a", "path": "~"}`), "reads /home/user ~"},
		{hosts.ClaudeCode, flat("Novel", `{"path": ".env"}`), ""},
		{hosts.ClaudeCode, flat("WebFetch", `{"url": "HTTP:\\\\A.example.\\@b.example/%"}`), "reaches a.example"},
		{hosts.ClaudeCode, flat("WebFetch", `{"url": "a.example:80/?to=http://b.example"}`), "reaches a.example"},
		{hosts.ClaudeCode, flat("WebFetch", `{"url": "file:///etc/%73hadow"}`), "reads /etc/shadow"},
		{hosts.ClaudeCode, flat("mcp__fs__read_multiple_files", `{"paths": ["a", "b"]}`), "mcp fs read_multiple_files reads a b"},
		{hosts.ClaudeCode, flat("mcp__fs__write_file", `{"path": "a", "content": "b"}`), "mcp fs write_file writes a"},
		{hosts.ClaudeCode, `{"timestamp": "", "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"path": "a"}}`, "writes a"},
		{hosts.CopilotCLI, `{"toolName": "bash", "toolArgs": "{\"command\": \"ls\"}"}`, "runs ls"},
		{hosts.Cline, cline(`{"commands": ["cat <<E", "ls"]}`), "runs bash -c 'cat <<E'\nbash -c ls"},
		{hosts.Cline, cline(`{"commands": [{"command": "ls", "args": "a"}]}`), "refused"},
		{hosts.Cline, cline(`{"script": "ls"}`), "refused"},
		{hosts.Hermes, flat("terminal", `{"command": "ls", "workdir": "sub"}`), "runs ls in /sub"},
		{hosts.Hermes, flat("execute_code", `{"code": "import ctypes"}`), "runs python3 -c 'import ctypes'"},
		{hosts.Hermes, flat("patch", `{"mode": "patch", "patch": "*** Move File: a -> b\n***Delete File: c"}`), "writes b deletes a c"},
		{hosts.Hermes, flat("web_extract", `{"urls": ["https://a.example", "https://b.example"]}`), "reaches a.example b.example"},
		{hosts.Cursor, flat("Shell", `{"command": "ls", "working_directory": "sub"}`), "runs ls in /sub"},
		{hosts.Cursor, flat("Delete", `{"file_path": "a"}`), "deletes a"},
		{hosts.Cursor, `{"hook_event_name": "beforeShellExecution", "command": "ls"}`, "runs ls"},
		{hosts.Cursor, `{"hook_event_name": "beforeReadFile", "file_path": "a", "content": "b"}`, "reads a"},
		{hosts.OpenClaw, `{"event": {"toolName": "exec", "params": {"command": "ls", "env": ["A"]}}}`, "refused"},
	} {
		if got := summary(t, c[0], c[1]); got != c[2] {
			t.Errorf("%s %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
