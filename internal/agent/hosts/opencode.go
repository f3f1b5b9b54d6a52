package hosts

import (
	_ "embed" // for the plugin's source
	"encoding/json"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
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
				{Name: "write", Kind: Write, Subject: "filePath"},
				{Name: "edit", Kind: Write, Subject: "filePath"},
				{Name: "multiedit", Kind: Write, Subject: "filePath"},
				{Name: "patch", Kind: Patch, Subject: "patchText"},
				{Name: "apply_patch", Kind: Patch, Subject: "patchText"},
			},
			Timeout: 10 * time.Minute,
			Read:    openCodeCall, Sample: openCodeSample, Outcome: openCodeOutcome,
			Deny:   func(reason string) Reply { return Reply{Status: statusBlock, Stderr: signed(reason) + "\n"} },
			Effect: openCodeEffect,
		},
		Hook:   openCodePlugin{},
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
		commented := plain + "c"
		files := Files{Hooks: dir + "/plugins/guardexec.js", MCP: plain, Switches: []string{plain, commented}}
		if !exists(plain) && exists(commented) {
			files.MCP = commented
		}
		return files
	})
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

func openCodeEffect(r Reply) (Effect, string) {
	switch reason := strings.TrimSpace(r.Stderr); {
	case r.Status == 0:
		return GoesOn, ""
	case strings.HasPrefix(reason, signed("")) && !strings.HasPrefix(reason, failedPrefix):
		return Denied, reason
	default:
		return Failed, reason
	}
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

const openCodeMark = `// Written by "guardexec install opencode"`

// openCodePlugin is the one line of the plugin that varies.
type openCodePlugin struct {
	Command    []string `json:"command"`
	TimeoutMs  int64    `json:"timeoutMs"`
	ShellTools []string `json:"shellTools"`
	WriteTools []string `json:"writeTools"`
}

func (openCodePlugin) Entries(site Site, argv []string, timeout time.Duration) []Entry {
	files, tools := site.Files(), site.Host.Tools
	plugin := openCodePlugin{argv, timeout.Milliseconds(), tools.Names(Shell), tools.Names(Write, Patch)}
	entries := []Entry{{What: "hook", Path: files.Hooks, Put: plugin.put, Drop: plugin.drop}}
	if site.Scope == System {
		// OpenCode looks for plugins in no managed directory, so the settings name this one.
		address := url.URL{Scheme: "file", Path: site.Host.Files(System, Machine{Home: site.Machine.Home}).Hooks}
		entries = append(entries, elementEntry("plugin entry", files.MCP, []string{"plugin"}, address.String()))
	}
	return entries
}

func (p openCodePlugin) put(text string) (string, error) {
	if text != "" && !strings.HasPrefix(text, openCodeMark) {
		return "", errors.New("it is a plugin that guardexec did not write; move it away")
	}
	line, err := json.Marshal(p)
	return strings.Replace(openCodeSource, "SETTINGS", string(line), 1), err
}

func (openCodePlugin) drop(text string) (string, error) {
	if strings.HasPrefix(text, openCodeMark) {
		return "", nil
	}
	return text, nil
}

func (openCodePlugin) Read(site Site, text string, _ bool) (Hook, error) {
	var plugin openCodePlugin
	_, line, _ := strings.Cut(text, "\nconst settings = ")
	err := json.NewDecoder(strings.NewReader(line)).Decode(&plugin)
	hook, seen := Hook{Command: plugin.Command, Words: plugin.Command}, slices.Concat(plugin.ShellTools, plugin.WriteTools)
	hook.Unseen = slices.DeleteFunc(site.Host.Tools.Names(), func(tool string) bool { return slices.Contains(seen, tool) })
	if current, _ := plugin.put(""); err != nil || len(plugin.Command) == 0 || current != strings.ReplaceAll(text, "\r\n", "\n") {
		return hook, errors.New("the plugin was edited, or another version of guardexec wrote it")
	}
	return hook, nil
}
