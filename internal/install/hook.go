package install

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/confedit"
	"github.com/guardexec/guardexec/internal/hosts"
	"github.com/guardexec/guardexec/internal/shellquote"
)

// Every host runs the command if its hook crashes or is missing, and two do so
// even after a silent exit 2. The inner sh keeps the line valid in any shell.
const (
	blockOnFailure = ` || /bin/sh -c 'echo "guardexec: the hook failed, so the call is blocked. Ask the user to run: guardexec doctor" >&2; exit 2'`
	warnOnFailure  = ` || /bin/sh -c 'echo "guardexec: the outcome was not recorded" >&2; exit 1'`
)

// hookGroup is the shape that Claude Code, Codex and Gemini CLI share.
type hookGroup struct {
	Matcher string        `json:"matcher"`
	Hooks   []hookHandler `json:"hooks"`
}

type hookHandler struct {
	Name      string  `json:"name,omitempty"`
	Type      string  `json:"type"`
	Command   string  `json:"command"`
	Timeout   float64 `json:"timeout"`
	OnFailure string  `json:"onFailure,omitempty"`
}

// runs reports whether the handler is guardexec's hook for the host, wherever
// the binary was and whatever flags it had.
func (h hookHandler) runs(host hosts.Host) bool {
	words := strings.Fields(h.Command)
	at := slices.Index(words, "hook")
	return at > 0 && slices.Contains(words[at:], host.Name) && strings.Contains(h.Command, "guardexec")
}

// hookTimeout returns how long the host waits for a handler.
func (s Site) hookTimeout(handler hookHandler) time.Duration {
	return cmp.Or(time.Duration(handler.Timeout*float64(s.timeoutUnit())), s.Host.Timeout)
}

func (s Site) timeoutUnit() time.Duration {
	if s.Host.Name == hosts.GeminiCLI {
		return time.Millisecond
	}
	return time.Second
}

// hostTimeoutFlag returns the timeout that the hook has been told it has.
func hostTimeoutFlag(handler hookHandler) time.Duration {
	_, rest, _ := strings.Cut(handler.Command, " --host-timeout ")
	value, _, _ := strings.Cut(rest, " ")
	timeout, _ := time.ParseDuration(value) // without the flag there is nothing to compare
	return timeout
}

func (s Site) hookCommand(options Options) []string {
	return append([]string{options.Binary, "hook", s.Host.Name}, options.HookFlags...)
}

func (s Site) hookParts(options Options) []part {
	switch {
	case !s.Host.HasHooks():
		return nil
	case s.Host.Name == hosts.OpenCode:
		return s.pluginParts(options)
	}
	events := append([]string{s.Host.Before}, s.Host.After...)
	forEachEvent := func(keep bool) func(*confedit.JSON) error {
		return func(doc *confedit.JSON) error {
			for _, event := range events {
				var wanted *hookGroup
				if keep {
					wanted = s.hookGroup(event, options)
				}
				if err := s.setHook(doc, []string{"hooks", event}, wanted); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return []part{jsonPart("hook", s.files().Hooks, forEachEvent(true), forEachEvent(false))}
}

func (s Site) hookGroup(event string, options Options) *hookGroup {
	line := shellquote.Join(s.hookCommand(options))
	handler := hookHandler{Type: "command", Command: line + warnOnFailure, Timeout: float64(options.Timeout / s.timeoutUnit())}
	tools := s.Host.ShellTools
	if event == s.Host.Before {
		handler.Command, tools = line+blockOnFailure, s.Host.Tools()
		if s.Host.Name == hosts.ClaudeCode {
			handler.OnFailure = "block"
		}
	}
	if s.Host.Name == hosts.GeminiCLI {
		handler.Name = serverName
	}
	return &hookGroup{Matcher: strings.Join(tools, "|"), Hooks: []hookHandler{handler}}
}

// setHook leaves wanted as guardexec's only hook for an event, or none if it is
// nil. A stale group is replaced where it stands, since Codex keeps its trust
// in other hooks by their position.
func (s Site) setHook(doc *confedit.JSON, at []string, wanted *hookGroup) error {
	groups, err := hookGroups(doc, at)
	if err != nil {
		return err
	}
	for i, group := range slices.Backward(groups) {
		groupAt := below(at, confedit.Index(i))
		shared := slices.ContainsFunc(group.Hooks, func(h hookHandler) bool { return !h.runs(s.Host) })
		switch {
		case shared || len(group.Hooks) == 0:
			for j, handler := range slices.Backward(group.Hooks) {
				if handler.runs(s.Host) {
					doc.Delete(below(groupAt, "hooks", confedit.Index(j)))
				}
			}
		case wanted == nil:
			doc.Delete(groupAt)
		default:
			if err := doc.Set(groupAt, wanted); err != nil {
				return err
			}
			wanted = nil
		}
	}
	if wanted == nil {
		return nil
	}
	return doc.Set(below(at, confedit.End), wanted)
}

func hookGroups(doc *confedit.JSON, at []string) (groups []hookGroup, err error) {
	_, err = doc.Get(at, &groups)
	return groups, err
}
