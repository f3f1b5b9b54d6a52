package hosts

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/confedit"
)

const (
	warnOnFailure = ` || /bin/sh -c 'echo "guardexec: the outcome was not recorded" >&2; exit 1'`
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
	// bareIn, if set, names a file that has the events at its top. top is the path to them.
	bareIn string
	top    []string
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

func (h hookHandler) runs(host Host) bool { return runsHook(h.Command, host) }

// in returns the format as a site's file has it.
func (l hookList) in(site Site) hookList {
	if filepath.Base(site.Files().Hooks) != l.bareIn {
		l.top = []string{"hooks"}
	}
	return l
}

func (l hookList) Entries(site Site, argv []string, timeout time.Duration) []Entry {
	l = l.in(site)
	host, line := site.Host, callLine(argv)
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
		err := l.setHooks(host, doc, group([]string{everyTool}, before, l.onFailure), group(host.Tools.Names(Shell, PowerShell), line+warnOnFailure, ""))
		if err != nil || !added {
			return err
		}
		return doc.Set([]string{l.safeguard}, true)
	}
	drop := func(doc *confedit.JSON) error {
		if l.ownsSafeguard(host, doc) {
			doc.Delete([]string{l.safeguard})
		}
		return l.setHooks(host, doc, nil, nil)
	}
	return []Entry{jsonEntry("hook", site.Files().Hooks, put, drop)}
}

func (l hookList) setting(doc *confedit.JSON) (value *bool) {
	_, _ = doc.Get([]string{l.safeguard}, &value) // nil stands for all that is not true or false
	return value
}

func (l hookList) ownsSafeguard(host Host, doc *confedit.JSON) bool {
	_, handler, _, _ := l.findHook(host, doc) // setHooks reports a list that cannot be read
	return l.safeguard != "" && strings.HasSuffix(handler.Command, addedMark+l.safeguard) && !isOff(l.setting(doc))
}

func (l hookList) setHooks(host Host, doc *confedit.JSON, before, after *hookGroup) error {
	err := setHook(host, doc, below(l.top, host.Before), before)
	for _, event := range host.After {
		if err == nil {
			err = setHook(host, doc, below(l.top, event), after)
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
func (l hookList) findHook(host Host, doc *confedit.JSON) (hook Hook, handler hookHandler, matcher string, err error) {
	var groups []hookGroup
	_, err = doc.Get(below(l.top, host.Before), &groups)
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
	hook, handler, matcher, err := l.in(site).findHook(site.Host, doc)
	if hook.Command == nil {
		return hook, err
	}
	found := lineHook(site.Host, strings.TrimSuffix(handler.Command, addedMark+l.safeguard), matcher, time.Duration(handler.Timeout*float64(l.unit)))
	found.group, found.handler = hook.group, hook.handler
	flaw := l.flaw(doc, hadMark)
	found.faultIf(flaw != "", "%s does not read %s, because it has %s; take that out", site.Host.Title, site.Files().Hooks, flaw)
	// doctor runs the line as it stands.
	found.Command = hook.Command
	return found, err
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
	if l.members == nil {
		return ""
	}
	var members map[string]json.RawMessage
	if _, err := doc.Get(nil, &members); err == nil {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if !slices.Contains(l.members, name) {
				return fmt.Sprintf("the member %q", name)
			}
		}
	}
	return ""
}
