package hosts

import (
	"cmp"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/text/confedit"
)

// handlerList is the format of Copilot CLI and Cursor: in a JSON file of version 1,
// under "hooks", a flat list of shell lines for each event.
type handlerList struct {
	// of makes the handler, with the members that the host knows.
	of func(line string, seconds float64) handler
}

type handler struct {
	Type       string  `json:"type,omitempty"`
	Bash       string  `json:"bash,omitempty"`
	Command    string  `json:"command,omitempty"`
	Matcher    string  `json:"matcher,omitempty"`
	TimeoutSec float64 `json:"timeoutSec,omitempty"`
	Timeout    float64 `json:"timeout,omitempty"`
	FailClosed bool    `json:"failClosed,omitempty"`
}

func (h handler) line() string { return cmp.Or(h.Bash, h.Command) }

// ownHandler returns guardexec's handler and its path, which is the end of the list if there is none.
func ownHandler(host Host, doc *confedit.JSON) (own handler, at []string, err error) {
	var handlers []handler
	at = []string{"hooks", host.Before}
	_, err = doc.Get(at, &handlers)
	if i := slices.IndexFunc(handlers, func(h handler) bool { return runsHook(h.line(), host) }); i >= 0 {
		return handlers[i], below(at, confedit.Index(i)), err
	}
	return own, below(at, confedit.End), err
}

func (l handlerList) Entries(site Site, argv []string, timeout time.Duration) []Entry {
	version := []string{"version"}
	put := func(doc *confedit.JSON) error {
		_, at, err := ownHandler(site.Host, doc)
		if has, _ := doc.Get(version, new(float64)); err == nil && !has {
			err = doc.Set(version, 1)
		}
		if err != nil {
			return err
		}
		return doc.Set(at, l.of(callLine(argv)+blockOnFailure, timeout.Seconds()))
	}
	drop := func(doc *confedit.JSON) error {
		own, at, err := ownHandler(site.Host, doc)
		if own.line() == "" {
			return err
		}
		doc.Delete(at)
		var rest Object
		if _, err := doc.Get(nil, &rest); err == nil && len(rest) == 1 {
			doc.Delete(version)
		}
		return err
	}
	return []Entry{jsonEntry("hook", site.Files().Hooks, put, drop)}
}

func (l handlerList) Read(site Site, text string, hadMark bool) (Hook, error) {
	doc, err := confedit.ParseJSON(text)
	if err != nil {
		return Hook{}, err
	}
	own, _, err := ownHandler(site.Host, doc)
	if own.line() == "" {
		return Hook{}, err
	}
	hook := lineHook(site.Host, own.line(), own.Matcher, time.Duration(cmp.Or(own.TimeoutSec, own.Timeout)*float64(time.Second)))
	hook.faultIf(l.of("", 0).FailClosed && !own.FailClosed, "without failClosed, a command runs if the hook times out; install it again")
	flaw := hookList{}.flaw(doc, hadMark)
	hook.faultIf(flaw != "", "%s may not read %s, because it has %s; take that out", site.Host.Title, site.Files().Hooks, flaw)
	return hook, err
}
