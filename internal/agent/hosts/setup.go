package hosts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/confedit"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// ownName is what guardexec is called in a host's settings.
const ownName = "guardexec"

// Entry is one thing that guardexec keeps in one file. Both functions map the file's
// text to its new text, and "" stands for no file. Without the entry, Drop changes nothing.
type Entry struct {
	What, Path string
	Put, Drop  func(text string) (string, error)
	// Executable is set if the host runs the file.
	Executable bool
}

// HookFormat is how a host's settings hold a hook.
type HookFormat interface {
	// Entries make the host run argv, and wait for it that long.
	Entries(site Site, argv []string, timeout time.Duration) []Entry
	// Read finds the hook in the text of the site's Files.Hooks, which may have had a byte order mark.
	Read(site Site, text string, hadMark bool) (Hook, error)
}

// ServerFormat is how a host's settings hold an MCP server.
type ServerFormat struct {
	// Entries make the host start argv, and turn off its prompt for the tools, since guardexec does the asking.
	Entries func(files Files, argv []string) []Entry
	// Read finds argv in the text of Files.MCP.
	Read func(text string) ([]string, error)
	// ByDefault is set if an installation has the server without being asked to.
	ByDefault bool
}

// Hook is an installed hook.
type Hook struct {
	// Command starts it as the host would, and is nil if there is no hook.
	Command []string
	// Words is its program and arguments, if it runs nothing else.
	Words []string
	// Unseen lists the guarded tools for which it is not called.
	Unseen    []string
	Obstacles []Obstacle
	// PassesIfEmpty is set if it would take an empty executable for one that lets the call go on.
	PassesIfEmpty bool
	// group and handler are its place in a list of hooks.
	group, handler int
	// line is its command as the settings have it.
	line string
}

// Obstacle is a reason why a host would not call the hook, or not honour its failure.
type Obstacle struct {
	Text string
	// Sometimes is set if it does not hold for every command in every session.
	Sometimes bool
}

func always(format string, args ...any) Obstacle { return Obstacle{Text: fmt.Sprintf(format, args...)} }

func sometimes(format string, args ...any) Obstacle {
	return Obstacle{Text: fmt.Sprintf(format, args...), Sometimes: true}
}

func switchedOff(setting, path string) Obstacle {
	return always("%s in %s turns the hook off; take it out", setting, path)
}

func managedOnly(site Site, setting, path string) Obstacle {
	return always("%s in %s lets only managed hooks run; have an administrator run: guardexec install %s --system", setting, path, site.Host.Name)
}

func trustProjectStep(site Site) []string {
	if site.Scope != Project {
		return nil
	}
	return []string{"Trust this project in " + site.Host.Title + ", which otherwise ignores its settings."}
}

// skippedBy returns the steps for a host that has this way of starting without hooks.
func skippedBy(way string) func(Site, bool) []string {
	return func(site Site, _ bool) []string {
		return append(trustProjectStep(site), fmt.Sprintf("Do not start %s with %s, which skips the hook.", site.Host.Title, way))
	}
}

func untriedStep(site Site) string {
	return "This hook has not been tried on the real " + site.Host.Title + ". Have it run a command, and look for that in: guardexec audit show"
}

// disabledAllHooks finds the switch that Claude Code began. Only managed settings turn managed hooks off.
func disabledAllHooks(site Site, _ Hook) (found []Obstacle) {
	for _, scope := range Scopes() {
		for _, path := range site.filesIn(scope).Switches {
			set := readSettings[struct {
				Off bool `json:"disableAllHooks"`
			}](path)
			if set.Off && (site.Scope != System || scope == System) {
				found = append(found, switchedOff("disableAllHooks", path))
			}
		}
	}
	return found
}

// Guards reports whether the site has a hook that is called for every tool, and that fails closed.
func (s Site) Guards() bool {
	data, err := textfile.ReadRaw(s.Files().Hooks, maxSettingsBytes)
	if err != nil {
		return false
	}
	text, hadMark := strings.CutPrefix(string(data), "\ufeff")
	hook, err := s.Host.Hook.Read(s, text, hadMark)
	if s.Host.Obstacles != nil {
		hook.Obstacles = append(hook.Obstacles, s.Host.Obstacles(s, hook)...)
	}
	return err == nil && hook.Command != nil && len(hook.Unseen) == 0 && !slices.ContainsFunc(hook.Obstacles, func(o Obstacle) bool { return !o.Sometimes })
}

// jsonEntry makes an entry of two edits of a JSON document.
func jsonEntry(what, path string, put, drop func(*confedit.JSON) error) Entry {
	edit := func(change func(*confedit.JSON) error) func(string) (string, error) {
		return func(text string) (string, error) {
			doc, err := confedit.ParseJSON(text)
			if err != nil {
				return "", err
			}
			before := doc.String()
			if err := change(doc); err != nil {
				return text, err
			}
			switch after := doc.String(); {
			case after == before:
				return text, nil
			case doc.Empty():
				return "", nil
			default:
				return after, nil
			}
		}
	}
	return Entry{What: what, Path: path, Put: edit(put), Drop: edit(drop)}
}

// elementEntry is a string in an array.
func elementEntry(what, path string, at []string, value string) Entry {
	find := func(doc *confedit.JSON) (int, error) {
		var elements []any
		_, err := doc.Get(at, &elements)
		return slices.Index(elements, any(value)), err
	}
	return jsonEntry(what, path,
		func(doc *confedit.JSON) error {
			if index, err := find(doc); err != nil || index >= 0 {
				return err
			}
			return doc.Set(below(at, confedit.End), value)
		},
		func(doc *confedit.JSON) error {
			index, err := find(doc)
			if index >= 0 {
				doc.Delete(below(at, confedit.Index(index)))
			}
			return err
		})
}

func below(path []string, steps ...string) []string { return slices.Concat(path, steps) }
