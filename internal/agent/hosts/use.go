package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
)

// Use is what a call that runs no command touches, as the model named it.
type Use struct {
	Reads, Writes, Deletes, URLs []string
	// Patterns and Globs are those of a search.
	Patterns, Globs []string
	// NamesOnly is set if a search shows no lines.
	NamesOnly bool
}

// Use reads a call of the tool. Arguments of a shape that it does not know are an error.
func (t Tool) Use(call Call) (use Use, err error) {
	values := func(names ...string) (all []string) {
		for _, name := range names {
			texts, known := textsIn(call.Input[name])
			if !known {
				err = errors.Join(err, fmt.Errorf("%s has a shape that is not known for the tool %s", name, t.Name))
			}
			all = append(all, texts...)
		}
		return all
	}
	subjects, noun := values(append([]string{t.Subject}, t.Also...)...), "file"
	switch t.Kind {
	case Read:
		if use.Reads = subjects; t.Wildcards {
			use.searchWildcards()
		}
	case Search:
		if t.Target != "" && Optional[string](call.Input, t.Target) == "files" {
			return Use{}, err
		}
		use.Reads, use.Patterns, use.Globs = subjects, values(t.Pattern), values(t.Glob)
		use.NamesOnly = t.Mode != "" && Optional[string](call.Input, t.Mode) != "content"
		if len(use.Patterns) == 0 && !call.Input.Has(t.Pattern) {
			return use, errors.Join(err, fmt.Errorf("the payload has no %s for the tool %s", t.Pattern, t.Name))
		} else if len(subjects) == 0 {
			use.Reads = []string{"."}
		}
	case Write:
		use.Writes = subjects
		use.addPatches(values(t.Patch))
	case Delete:
		use.Deletes = subjects
	case Patch:
		use.addPatches(subjects)
	case Fetch:
		use.URLs, noun = subjects, "URL"
		for _, address := range urlInProse().FindAllString(strings.Join(values(t.Prose), " "), -1) {
			use.URLs = append(use.URLs, strings.TrimRight(address, `.,;:!?)>"'`))
		}
	}
	if err == nil && len(use.Reads)+len(use.Writes)+len(use.Deletes)+len(use.URLs) == 0 {
		err = fmt.Errorf("the payload names no %s for the tool %s", noun, t.Name)
	}
	return use, err
}

// searchWildcards makes a read of patterns a search for every line of the files that they match.
func (u *Use) searchWildcards() {
	for _, pattern := range u.Reads {
		if !strings.ContainsAny(pattern, "*?[{") {
			continue
		}
		// A search's globs are below its directory.
		if pattern = filepath.Clean(pattern); !filepath.IsLocal(pattern) {
			pattern = filepath.Base(pattern)
		}
		u.Globs = append(u.Globs, pattern)
	}
	if u.Globs != nil {
		u.Reads, u.Patterns = append(u.Reads, "."), []string{"."}
	}
}

// textsIn takes a string, an object with a path or a url, or a list of those.
func textsIn(value json.RawMessage) (texts []string, known bool) {
	var text string
	var list []json.RawMessage
	var object Object
	switch {
	case value == nil:
	case json.Unmarshal(value, &text) == nil:
		if text != "" {
			texts = []string{text}
		}
	case json.Unmarshal(value, &list) == nil:
		for _, item := range list {
			more, known := textsIn(item)
			if !known || item[0] == '[' {
				return nil, false
			}
			texts = append(texts, more...)
		}
	case json.Unmarshal(value, &object) == nil:
		for _, name := range []string{"path", "file_path", "filePath", "url"} {
			if text := Optional[string](object, name); text != "" {
				texts = append(texts, text)
			}
		}
		return texts, texts != nil
	default:
		return nil, false
	}
	return texts, true
}

var (
	urlInProse  = lazy.Regexp(`(?i)\b(https?|file):\S+`)
	patchHeader = lazy.Regexp(`^\*\*\*\s*(Add|Update|Delete|Move)\s+(File|to):\s*(.+)$`)
)

func (u *Use) addPatches(patches []string) {
	var updated string
	for line := range strings.Lines(strings.Join(patches, "\n")) {
		header := patchHeader().FindStringSubmatch(strings.TrimSpace(line))
		if header == nil {
			continue
		}
		switch verb, path := header[1]+" "+header[2], header[3]; verb {
		case "Delete File":
			u.Deletes = append(u.Deletes, path)
		case "Move File":
			from, to, _ := strings.Cut(path, "->")
			u.Deletes, u.Writes = append(u.Deletes, strings.TrimSpace(from)), append(u.Writes, strings.TrimSpace(to))
		case "Move to":
			if u.Writes = append(u.Writes, path); updated != "" {
				u.Deletes = append(u.Deletes, updated)
			}
		default:
			u.Writes, updated = append(u.Writes, path), path
		}
	}
}

// An MCP tool declares no meaning for its arguments, so their names and its own must tell.
var (
	pathArgument   = lazy.Regexp(`(?i)^((file|absolute|relative|source|src)_?)?(paths?|files?|file_?names?)$|^(source|src)$`)
	targetArgument = lazy.Regexp(`(?i)^(destination|dest|output|target)_?(path|file)$|^(destination|dest)$`)
	urlArgument    = lazy.Regexp(`(?i)^(ur[li]s?|endpoint)$`)
	changingTool   = lazy.Regexp(`(?i)write|edit|creat|updat|append|replace|patch|insert|save|move|rename`)
	deletingTool   = lazy.Regexp(`(?i)delete|remove|unlink`)
	listingTool    = lazy.Regexp(`(?i)^(list|ls$|stat$)|tree$|info$`)
)

// MCPUse returns what a call of the MCP tool with this name seems to touch.
func MCPUse(tool string, call Call) (use Use) {
	for _, name := range slices.Sorted(maps.Keys(call.Input)) {
		texts, _ := textsIn(call.Input[name]) // any shape is the server's to define
		// Text of several lines is content, whatever it is called.
		texts = slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(strings.TrimSpace(text), "\n") })
		switch {
		case urlArgument().MatchString(name):
			use.URLs = append(use.URLs, texts...)
		case targetArgument().MatchString(name):
			use.Writes = append(use.Writes, texts...)
		case !pathArgument().MatchString(name), listingTool().MatchString(tool):
		case deletingTool().MatchString(tool):
			use.Deletes = append(use.Deletes, texts...)
		case changingTool().MatchString(tool):
			use.Writes = append(use.Writes, texts...)
		default:
			use.Reads = append(use.Reads, texts...)
		}
	}
	return use
}
