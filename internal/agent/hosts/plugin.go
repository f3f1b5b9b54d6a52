package hosts

import (
	_ "embed" // for the plugins' source
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// pluginSource is the part of a plugin that calls the hook.
//
//go:embed plugin.js
var pluginSource string

// plugin is the format of hosts that have no command hooks, and load JavaScript instead.
type plugin struct {
	// handler is the host's own part of the source.
	handler string
	// more, which is optional, returns the other entries that make the host load it.
	more func(Site) []Entry
}

// pluginSettings is the one line of a plugin that varies.
type pluginSettings struct {
	Command    []string `json:"command"`
	TimeoutMs  int64    `json:"timeoutMs"`
	ShellTools []string `json:"shellTools"`
	// EveryTool is absent from the plugins that were called only for the shell and for writes.
	EveryTool bool `json:"everyTool"`
}

// writtenBy starts a comment that marks a whole file as guardexec's.
func writtenBy(host Host) string { return fmt.Sprintf(`Written by "guardexec install %s"`, host.Name) }

func (p plugin) source(host Host, settings pluginSettings) string {
	line, _ := json.Marshal(settings) // strings and numbers always encode
	return fmt.Sprintf("// %s, which replaces any change made here.\n// \"guardexec uninstall %s\" removes it.\n%s\n%s",
		writtenBy(host), host.Name, strings.Replace(pluginSource, "SETTINGS", string(line), 1), p.handler)
}

func (p plugin) Entries(site Site, argv []string, timeout time.Duration) []Entry {
	source := p.source(site.Host, pluginSettings{argv, timeout.Milliseconds(), site.Host.Tools.Names(Shell), true})
	entries := []Entry{ownFile("hook", site.Files().Hooks, "// "+writtenBy(site.Host), source)}
	if p.more != nil {
		entries = append(entries, p.more(site)...)
	}
	return entries
}

func (p plugin) Read(site Site, text string, _ bool) (Hook, error) {
	var settings pluginSettings
	text = strings.ReplaceAll(text, "\r\n", "\n")
	_, line, _ := strings.Cut(text, "\nconst settings = ")
	err := json.NewDecoder(strings.NewReader(line)).Decode(&settings)
	hook := Hook{Command: settings.Command, Words: settings.Command}
	switch {
	case err == nil && len(settings.Command) > 0 && !settings.EveryTool:
		hook.Unseen = append(site.Host.Tools.Names(Read, Search, Fetch), otherTools)
		hook.PassesIfEmpty = true
	case err != nil || len(settings.Command) == 0 || text != p.source(site.Host, settings):
		return hook, errors.New("the plugin was edited, or another version of guardexec wrote it")
	}
	return hook, nil
}

// ownFile is an entry that is a whole file. One that does not start with mark is someone else's.
func ownFile(what, path, mark, content string) Entry {
	return Entry{
		What: what, Path: path,
		Put: func(text string) (string, error) {
			if text != "" && !strings.HasPrefix(text, mark) {
				return "", errors.New("it is a file that guardexec did not write; move it away")
			}
			return content, nil
		},
		Drop: func(text string) (string, error) {
			if strings.HasPrefix(text, mark) {
				return "", nil
			}
			return text, nil
		},
	}
}

// pluginDeny makes a plugin block, as all but a clean exit does.
func pluginDeny(reason string) Reply {
	return Reply{Status: statusBlock, Stderr: signed(reason) + "\n"}
}

func pluginEffect(r Reply) (Effect, string) {
	if r.Status == 0 {
		return GoesOn, ""
	}
	return blockedFor(strings.TrimSpace(r.Stderr))
}

// readEvent reads the two arguments of a handler, whose event has the tool's arguments in the member input.
func readEvent(input string) func(Object) (Call, error) {
	return func(payload Object) (c Call, err error) {
		event, context := Optional[Object](payload, "event"), Optional[Object](payload, "ctx")
		c = Call{
			Session: Optional[string](context, "sessionId"), Dir: Optional[string](context, "cwd"),
			ID: Optional[string](event, "toolCallId"), Input: Optional[Object](event, input), payload: event,
		}
		c.Tool, err = event.Text("toolName")
		return c, err
	}
}

func sampleEvent(input string) func(Call) any {
	return func(c Call) any {
		return map[string]Object{"event": {"toolName": encoded(c.Tool), input: encoded(c.Input)}, "ctx": {"sessionId": encoded(c.Session)}}
	}
}
