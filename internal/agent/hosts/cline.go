package hosts

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// Cline is the name of the Cline CLI.
const Cline = "cline"

// Cline heeds no exit status. Only a cancellation blocks, and that ends its run.
func cline() Host {
	return Host{
		Name: Cline, Title: "Cline", Program: "cline", Files: clineFiles,
		Protocol: Protocol{
			Before: "tool_call",
			Tools: Tools{
				{Name: "run_commands", Kind: Shell, Subject: "command"},
				{Name: "read_files", Kind: Read, Subject: "files", Also: []string{"file_paths", "paths", "path", "file_path", "filePath", bareInput}},
				{Name: "search_codebase", Kind: Search, Subject: "path", Pattern: "queries"},
				{Name: "editor", Kind: Write, Subject: "path"},
				{Name: "apply_patch", Kind: Patch, Subject: bareInput},
				{Name: "fetch_web_content", Kind: Fetch, Subject: "requests", Also: []string{"url"}},
			},
			Timeout: 2 * time.Minute, MaxTimeout: 2 * time.Minute, MCP: mcpNamed("", "__"),
			Read: clineCall, Sample: clineSample, Effect: clineEffect,
			Deny: func(reason string) Reply { return clineCancel(signed(reason)) }, Fail: clineCancel,
		},
		Hook: clineScript{},
		Steps: func(Site, bool) []string {
			return []string{"A refusal ends Cline's run, and its model is not told why. Keep guardexec approvals --watch open to answer in time; guardexec audit show has the reasons."}
		},
	}
}

func clineFiles(scope Scope, m Machine) Files {
	places := dirs{user: m.variable("CLINE_DIR", m.Home+"/.cline"), project: ".cline"}
	return places.files(scope, m, func(dir string) Files { return Files{Hooks: dir + "/hooks/PreToolUse"} })
}

type clineAnswer struct {
	Cancel  bool   `json:"cancel"`
	Message string `json:"errorMessage"`
}

func (a clineAnswer) denial() (string, bool) { return a.Message, a.Cancel }

func clineCancel(text string) Reply { return answer(clineAnswer{true, text}) }

func clineEffect(r Reply) (Effect, string) { return effectOf[clineAnswer](Reply{Stdout: r.Stdout}) }

func clineCall(payload Object) (Call, error) {
	call := Optional[Object](payload, "tool_call")
	c := Call{ID: Optional[string](call, "id"), Input: inputOf(call["input"]), payload: payload}
	c.inRoots(Optional[[]string](payload, "workspaceRoots"))
	// The task's id is not taken for the session: an approval must outlast the run that a refusal ended.
	var errs [3]error
	c.Event, errs[0] = payload.Text("hookName")
	if c.Tool, errs[1] = call.Text("name"); c.Tool == "run_commands" {
		c.Input, errs[2] = clineCommands(c.Input)
	}
	return c, errors.Join(errs[:]...)
}

var errClineShape = errors.New("the input of run_commands has a shape that is not known")

// clineCommands makes one command of the many shapes in which Cline takes several.
func clineCommands(input Object) (Object, error) {
	var items []json.RawMessage
	for _, name := range []string{"commands", "cmd", bareInput} {
		if list := Optional[[]json.RawMessage](input, name); list != nil {
			items = append(items, list...)
		} else if input.Has(name) {
			items = append(items, input[name])
		}
	}
	if input.Has("command") {
		items = append(items, encoded(input))
	}
	var lines []string
	for _, item := range items {
		var line string
		if json.Unmarshal(item, &line) != nil {
			structured := inputOf(item)
			var args []string
			if line = Optional[string](structured, "command"); line == "" || structured.Has("args") && json.Unmarshal(structured["args"], &args) != nil {
				return nil, errClineShape
			} else if len(args) > 0 {
				line = shellquote.Join(append([]string{line}, args...))
			}
		}
		// Each gets a shell of its own, so that none can move or swallow the next.
		if len(items) > 1 {
			line = shellquote.Join([]string{"bash", "-c", line})
		}
		lines = append(lines, line)
	}
	if lines == nil {
		return nil, errClineShape
	}
	return Object{"command": encoded(strings.Join(lines, "\n"))}, nil
}

func clineSample(c Call) any {
	return Object{"hookName": encoded(c.Event), "tool_call": encoded(Object{"name": encoded(c.Tool), "input": encoded(c.Input)})}
}

// clineScript is the format of a hook that is an executable file.
type clineScript struct{}

const clineOnFailure = ` || echo '{"cancel":true,"errorMessage":"` + crashed + `"}'` + "\n"

func (clineScript) head(host Host) string {
	return "#!/bin/sh\n# " + writtenBy(host) + ", which replaces any change made here.\n"
}

func (s clineScript) Entries(site Site, argv []string, _ time.Duration) []Entry {
	head := s.head(site.Host)
	entry := ownFile("hook", site.Files().Hooks, head, head+callLine(argv)+clineOnFailure)
	entry.Executable = true
	return []Entry{entry}
}

func (s clineScript) Read(site Site, text string, hadMark bool) (Hook, error) {
	line, own := strings.CutPrefix(text, s.head(site.Host))
	line, failsClosed := strings.CutSuffix(line, clineOnFailure)
	if !own || !failsClosed {
		return Hook{}, errors.New("the script was edited, or guardexec did not write it")
	}
	hook := readCall(line)
	hook.Command = []string{"/bin/sh", "-c", line + clineOnFailure}
	info, err := os.Stat(site.Files().Hooks)
	hook.faultIf(err == nil && info.Mode()&0o100 == 0, "%s is not executable; install it again", site.Files().Hooks)
	hook.faultIf(hadMark, "%s cannot be started, because it has a byte order mark; take that out", site.Files().Hooks)
	return hook, nil
}
