package gist_test

import (
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/rules/gist"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/parse"
)

// examples returns texts that between them take each alternative of a pattern.
func examples(re *syntax.Regexp) (texts []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}
	case syntax.OpCharClass:
		return []string{string(min(re.Rune[len(re.Rune)-1], 'z'))}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"z"}
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus, syntax.OpQuest:
		for _, sub := range re.Sub {
			texts = append(texts, examples(sub)...)
		}
		return texts
	case syntax.OpConcat:
		texts = []string{""}
		for _, sub := range re.Sub {
			ends, starts := examples(sub), texts
			texts = make([]string, max(len(starts), len(ends)))
			for i := range texts {
				texts[i] = starts[i%len(starts)] + ends[i%len(ends)]
			}
		}
		return texts
	default:
		return []string{""}
	}
}

// The names come from the rules' own patterns, so a new one that notable.rego does not cover shows here.
func TestNoGistHidesANameThatTheRulesMention(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	var names []string
	for _, file := range rulefiles.Builtin().List {
		for _, quoted := range regexp.MustCompile("`[^`\n]*/[^`\n]*`").FindAllString(file.Text, -1) {
			if re, err := syntax.Parse(strings.Trim(quoted, "`"), syntax.Perl); err == nil {
				names = append(names, examples(re.Simplify())...)
			}
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) < 300 {
		t.Fatalf("only %d names were found", len(names))
	}
	for _, top := range []string{m.options.Home, m.options.Dir} {
		for _, program := range []string{"cat", "touch"} {
			hidden := []string{}
			for _, name := range names {
				short, _ := gist.Of(m.exec(t, "default", program, path.Join(top, name)))
				if c := short.Facts.Commands[0]; slices.ContainsFunc(slices.Concat(c.Reads, c.Writes), func(p parse.Path) bool { return p.Path == "/any" }) {
					hidden = append(hidden, path.Join(top, name))
				}
			}
			for some := range slices.Chunk(hidden, 16) {
				m.compare(t, m.exec(t, "default", append([]string{program}, some...)...))
			}
		}
	}
}
