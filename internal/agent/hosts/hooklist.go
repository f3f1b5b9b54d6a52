package hosts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/guardexec/guardexec/internal/text/confedit"
	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// Every host runs the command if its hook crashes or is missing, and two do so
// even after a silent exit 2. The inner sh keeps the line valid in any shell.
const (
	blockOnFailure = ` || /bin/sh -c 'echo "guardexec: the hook failed, so the call is blocked. Ask the user to run: guardexec doctor" >&2; exit 2'`
	warnOnFailure  = ` || /bin/sh -c 'echo "guardexec: the outcome was not recorded" >&2; exit 1'`
	// addedMark ends the line if guardexec turned the safeguard on, so that a user's own outlives the hook.
	addedMark = " # guardexec added "
)

// hookList is the format that Claude Code began: in a JSON file, under "hooks",
// a list of matchers and shell lines for each event.
type hookList struct {
	// unit is that of a timeout.
	unit time.Duration
	// name and onFailure, if set, are members of the handler.
	name, onFailure string
	// safeguard, if set, is a top-level setting to turn on unless the user has set it.
	safeguard string
	// comments and byteOrderMark say what the host's parser takes. If members
	// is set, it takes no other top-level member.
	comments, byteOrderMark bool
	members                 []string
}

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
func (h hookHandler) runs(host Host) bool {
	words := strings.Fields(h.Command)
	at := slices.Index(words, "hook")
	return at > 0 && slices.Contains(words[at:], host.Name) && strings.Contains(h.Command, ownName)
}

func (l hookList) Entries(site Site, argv []string, timeout time.Duration) []Entry {
	host, line := site.Host, shellquote.Join(argv)
	group := func(tools []string, command, onFailure string) *hookGroup {
		handler := hookHandler{Name: l.name, Type: "command", Command: command, Timeout: float64(timeout / l.unit), OnFailure: onFailure}
		return &hookGroup{Matcher: strings.Join(tools, "|"), Hooks: []hookHandler{handler}}
	}
	put := func(doc *confedit.JSON) error {
		before := line + blockOnFailure
		added := l.safeguard != "" && (l.setting(doc) == nil || l.ownsSafeguard(host, doc))
		if added {
			before += addedMark + l.safeguard
		}
		err := setHooks(host, doc, group(host.Tools.Names(), before, l.onFailure), group(host.Tools.Names(Shell, PowerShell), line+warnOnFailure, ""))
		if err != nil || !added {
			return err
		}
		return doc.Set([]string{l.safeguard}, true)
	}
	drop := func(doc *confedit.JSON) error {
		if l.ownsSafeguard(host, doc) {
			doc.Delete([]string{l.safeguard})
		}
		return setHooks(host, doc, nil, nil)
	}
	return []Entry{jsonEntry("hook", site.Files().Hooks, put, drop)}
}

func (l hookList) setting(doc *confedit.JSON) (value *bool) {
	_, _ = doc.Get([]string{l.safeguard}, &value) // nil stands for all that is not true or false
	return value
}

func (l hookList) ownsSafeguard(host Host, doc *confedit.JSON) bool {
	_, handler, _, _ := findHook(host, doc) // setHooks reports a list that cannot be read
	return l.safeguard != "" && strings.HasSuffix(handler.Command, addedMark+l.safeguard) && !isOff(l.setting(doc))
}

func setHooks(host Host, doc *confedit.JSON, before, after *hookGroup) error {
	err := setHook(host, doc, []string{"hooks", host.Before}, before)
	for _, event := range host.After {
		if err == nil {
			err = setHook(host, doc, []string{"hooks", event}, after)
		}
	}
	return err
}

// setHook leaves wanted as guardexec's only hook for an event, or none if it is
// nil. A stale group is replaced where it stands, since Codex keeps its trust
// in other hooks by their position.
func setHook(host Host, doc *confedit.JSON, at []string, wanted *hookGroup) error {
	var groups []hookGroup
	if _, err := doc.Get(at, &groups); err != nil {
		return err
	}
	for i, group := range slices.Backward(groups) {
		groupAt := below(at, confedit.Index(i))
		shared := slices.ContainsFunc(group.Hooks, func(h hookHandler) bool { return !h.runs(host) })
		switch {
		case shared || len(group.Hooks) == 0:
			for j, handler := range slices.Backward(group.Hooks) {
				if handler.runs(host) {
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

// findHook returns guardexec's first hook before a call, with its matcher. All are zero if there is none.
func findHook(host Host, doc *confedit.JSON) (hook Hook, handler hookHandler, matcher string, err error) {
	var groups []hookGroup
	_, err = doc.Get([]string{"hooks", host.Before}, &groups)
	for i, group := range groups {
		if j := slices.IndexFunc(group.Hooks, func(h hookHandler) bool { return h.runs(host) }); j >= 0 {
			return Hook{Command: []string{"/bin/sh", "-c", group.Hooks[j].Command}, group: i, handler: j}, group.Hooks[j], group.Matcher, err
		}
	}
	return hook, handler, matcher, err
}

func (l hookList) Read(site Site, text string, hadMark bool) (Hook, error) {
	doc, err := confedit.ParseJSON(text)
	if err != nil {
		return Hook{}, err
	}
	hook, handler, matcher, err := findHook(site.Host, doc)
	if hook.Command == nil {
		return hook, err
	}
	add := func(applies bool, format string, args ...any) {
		if applies {
			hook.Obstacles = append(hook.Obstacles, always(format, args...))
		}
	}
	line, failsClosed := strings.CutSuffix(strings.TrimSuffix(handler.Command, addedMark+l.safeguard), blockOnFailure)
	if words, err := shell.Fields(line, func(string) string { return "" }); err == nil && shellquote.Join(words) == line {
		hook.Words = words
	}
	hook.Unseen = slices.DeleteFunc(site.Host.Tools.Names(), func(tool string) bool { return matches(matcher, tool) })
	timeout, shellTool, flaw := cmp.Or(time.Duration(handler.Timeout*float64(l.unit)), site.Host.Timeout), site.Host.Tools[0].Name, l.flaw(doc, hadMark)
	add(timeout < toldTimeout(handler), "the hook's timeout is shorter than its wait, and the host would then run the command; install it again")
	add(!failsClosed, "the hook's line would let a command run if guardexec crashed; install it again")
	add(slices.Contains(hook.Unseen, shellTool), "the hook's matcher leaves out %s; install it again", shellTool)
	add(flaw != "", "%s does not read %s, because it has %s; take that out", site.Host.Title, site.Files().Hooks, flaw)
	return hook, err
}

func matches(matcher, tool string) bool {
	pattern, err := regexp.Compile("^(" + matcher + ")$")
	return matcher == "" || matcher == "*" || err == nil && pattern.MatchString(tool)
}

// toldTimeout returns the timeout that the hook has been told it has.
func toldTimeout(handler hookHandler) time.Duration {
	_, rest, _ := strings.Cut(handler.Command, " --host-timeout ")
	value, _, _ := strings.Cut(rest, " ")
	timeout, _ := time.ParseDuration(value) // without the flag there is nothing to compare
	return timeout
}

// flaw names what in the file is more than the host's parser takes. The host
// then carries on without the hook.
func (l hookList) flaw(doc *confedit.JSON, hadMark bool) string {
	if !l.comments && !doc.Standard() {
		return "a comment or a trailing comma"
	}
	if !l.byteOrderMark && hadMark {
		return "a byte order mark"
	}
	var members map[string]json.RawMessage
	if _, err := doc.Get(nil, &members); err == nil && l.members != nil {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if !slices.Contains(l.members, name) {
				return fmt.Sprintf("the member %q", name)
			}
		}
	}
	return ""
}
