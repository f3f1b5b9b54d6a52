package hosts

import (
	_ "embed" // for the plugin's source
	"errors"
	"net/url"
	"path/filepath"
	"time"
)

// OpenCode is the name of the agent from opencode.ai.
const OpenCode = "opencode"

// OpenCode has no command hooks. A plugin calls the hook, and throws unless it exits cleanly.
func openCode() Host {
	return Host{
		Name: OpenCode, Title: "OpenCode", Program: "opencode", Files: openCodeFiles,
		Protocol: Protocol{
			Before: "tool.execute.before", After: []string{"tool.execute.after"},
			Tools: Tools{
				{Name: "bash", Kind: Shell, Subject: "command", Dir: "workdir"},
				{Name: "read", Kind: Read, Subject: "filePath"},
				{Name: "grep", Kind: Search, Subject: "path", Pattern: "pattern", Glob: "include"},
				{Name: "webfetch", Kind: Fetch, Subject: "url"},
				{Name: "write", Kind: Write, Subject: "filePath"},
				{Name: "edit", Kind: Write, Subject: "filePath"},
				{Name: "multiedit", Kind: Write, Subject: "filePath"},
				{Name: "patch", Kind: Patch, Subject: "patchText"},
				{Name: "apply_patch", Kind: Patch, Subject: "patchText"},
			},
			Timeout: 10 * time.Minute, MCP: mcpNamed("", "_"),
			Read: openCodeCall, Sample: openCodeSample, Outcome: openCodeOutcome,
			Deny:   pluginDeny,
			Effect: pluginEffect,
		},
		Hook:   plugin{handler: openCodeSource, more: openCodeEntries},
		Server: ServerFormat{Entries: openCodeServer, Read: readOpenCodeServer},
	}
}

func openCodeFiles(scope Scope, m Machine) Files {
	places := dirs{m.variable("XDG_CONFIG_HOME", m.Home+"/.config") + "/opencode", ".opencode", "/etc/opencode", "/Library/Application Support/opencode"}
	return places.files(scope, m, func(dir string) Files {
		plain := dir + "/opencode.json"
		if scope == Project {
			plain = filepath.Join(m.Project, "opencode.json")
		}
		return pluginFiles(dir, plain)
	})
}

// pluginFiles are those of a directory whose settings are in plain, or in that file's .jsonc.
func pluginFiles(dir, plain string) Files {
	commented := plain + "c"
	files := Files{Hooks: dir + "/plugins/guardexec.js", MCP: plain, Switches: []string{plain, commented}}
	if !exists(plain) && exists(commented) {
		files.MCP = commented
	}
	return files
}

// openCodeCall reads the two arguments of a plugin's function.
func openCodeCall(payload Object) (Call, error) {
	input := Optional[Object](payload, "input")
	c := Call{
		Session: Optional[string](input, "sessionID"), ID: Optional[string](input, "callID"),
		Input: Optional[Object](Optional[Object](payload, "output"), "args"), payload: payload,
	}
	if c.Input == nil {
		c.Input = Optional[Object](input, "args") // after the call
	}
	var errs [2]error
	c.Event, errs[0] = payload.Text("event")
	c.Tool, errs[1] = input.Text("tool")
	return c, errors.Join(errs[:]...)
}

func openCodeSample(c Call) any {
	return struct {
		Input  map[string]string `json:"input"`
		Output map[string]Object `json:"output"`
	}{map[string]string{"tool": c.Tool, "sessionID": c.Session}, map[string]Object{"args": c.Input}}
}

func openCodeOutcome(c Call) Outcome {
	return Outcome{ExitCode: Optional[*int](Optional[Object](Optional[Object](c.payload, "output"), "metadata"), "exit")}
}

func openCodeServer(files Files, argv []string) []Entry {
	return []Entry{jsonServer(files.MCP, "mcp", struct {
		Type    string   `json:"type"`
		Command []string `json:"command"`
		Timeout int64    `json:"timeout"`
	}{"local", argv, callTimeout.Milliseconds()})}
}

func readOpenCodeServer(text string) (argv []string, err error) {
	err = getJSON(text, []string{"mcp", ownName, "command"}, &argv)
	return argv, err
}

//go:embed opencode.js
var openCodeSource string

// openCodeEntries names a managed plugin in the settings, since OpenCode looks for plugins in no managed directory.
func openCodeEntries(site Site) []Entry {
	if site.Scope != System {
		return nil
	}
	address := url.URL{Scheme: "file", Path: site.Host.Files(System, Machine{Home: site.Machine.Home}).Hooks}
	return []Entry{elementEntry("plugin entry", site.Files().MCP, []string{"plugin"}, address.String())}
}
