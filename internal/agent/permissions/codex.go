package permissions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// maxAlternatives bounds the rules that one pattern may come to, and its words.
const maxAlternatives = 256

// Codex reads the user's rule files. They are Starlark programs, of which only calls with literal arguments are understood.
func Codex(place Place) (*Import, error) {
	dir := filepath.Join(place.Dir, "rules")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := newImport()
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".rules" {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		data, err := textfile.Read(file, maxFileSize)
		if err != nil {
			return nil, err
		}
		found.Files = append(found.Files, file)
		for _, s := range statements(string(data)) {
			found.addCodexRule(Skipped{Place: fmt.Sprintf("%s:%d", file, s.line), Rule: strings.Join(strings.Fields(s.text), " ")}, s)
		}
	}
	return found.finish()
}

func (i *Import) addCodexRule(origin Skipped, s statement) {
	name, arguments, isLiteral := s.call()
	if !isLiteral || name != "prefix_rule" {
		i.skip(origin, "only a prefix_rule with literal arguments is understood")
		if slices.Contains(s.strings(), "forbidden") || slices.Contains(s.strings(), "prompt") {
			i.restricted = append(i.restricted, s.strings()...)
		}
		return
	}
	verdict := allow
	if decision, given := arguments["decision"]; given {
		verdict = map[string]string{"allow": allow, "prompt": ask, "forbidden": deny}[decision.text]
	}
	commands := alternatives(arguments["pattern"].items)
	if verdict == "" || len(commands) == 0 {
		i.skip(origin, fmt.Sprintf("it needs a known decision, and a pattern of at most %[1]d words and %[1]d alternatives", maxAlternatives))
		if verdict != allow {
			i.restricted = append(i.restricted, s.strings()...)
		}
		return
	}
	for _, words := range commands {
		rule := config.Rule{Command: shellquote.Join(words) + " *", Verdict: verdict, Reason: arguments["justification"].text}
		if !i.add(origin, rule) && verdict != allow {
			i.restricted = append(i.restricted, words[0])
		}
	}
}

// alternatives lists the commands that a pattern stands for, or none if it is not well formed.
func alternatives(pattern []literal) [][]string {
	if len(pattern) == 0 || len(pattern) > maxAlternatives {
		return nil
	}
	commands := [][]string{nil}
	for _, element := range pattern {
		choices := []literal{element}
		if element.isList {
			choices = element.items
		}
		if len(commands)*len(choices) > maxAlternatives || slices.ContainsFunc(choices, func(l literal) bool { return l.isList }) {
			return nil
		}
		var longer [][]string
		for _, words := range commands {
			for _, choice := range choices {
				longer = append(longer, append(slices.Clip(words), choice.text))
			}
		}
		commands = longer
	}
	return commands
}
