// Package codetest checks a language's reader against tables and real interpreters.
package codetest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/reader/code"
)

// Read reads code in the directory dir, with the argument arg.json and a project whose one module is app.
func Read(l *code.Language, source, dir string) code.Footprint {
	return l.Read(source, code.Setting{
		Dir: dir, Args: []string{code.AnyWord, "arg.json"}, PrintsResult: true,
		Getenv: func(name string) string {
			if name == "HOME" {
				return "/home"
			}
			return code.AnyText
		},
		IsProject: func(module string, _ []string) bool {
			return strings.HasPrefix(strings.TrimPrefix(module, "./"), "app")
		},
	})
}

// Describe gives a footprint as sorted tags. A doubt is "?".
func Describe(f code.Footprint) string {
	var tags []string
	for _, file := range f.Files {
		tags = append(tags, []string{"r:", "w:", "rm:", "rm-r:"}[file.Use]+file.Path)
	}
	for _, start := range f.Starts {
		tags = append(tags, start.Dir+"("+start.Shell+strings.Join(start.Argv, ",")+")")
	}
	for _, name := range f.Variables {
		tags = append(tags, "$"+name)
	}
	if f.RunsProject {
		tags = append(tags, "project")
	}
	if f.Doubt != "" {
		tags = append(tags, "?")
	}
	slices.Sort(tags)
	holes := strings.NewReplacer(code.AnyText, "…", code.AnyNumber, "#", code.AnyEntry, "*", code.AnyDepth, "**", code.AnyWord, "~")
	return holes.Replace(strings.Join(slices.Compact(tags), " "))
}

// Case is code, and the tags of its footprint. A lone "?" accepts any footprint with a doubt.
type Case struct{ Source, Want string }

// Cases reads a file in which each piece of code is followed by a line "=> tags".
func Cases(t testing.TB, file string) (cases []Case) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	source := ""
	for line := range strings.Lines(string(text)) {
		if want, isEnd := strings.CutPrefix(line, "=>"); isEnd {
			cases, source = append(cases, Case{source, strings.TrimSpace(want)}), ""
		} else {
			source += line
		}
	}
	return cases
}

// Check compares the footprints with a file of cases.
func Check(t *testing.T, l *code.Language, file string) {
	t.Helper()
	for _, c := range Cases(t, file) {
		footprint := Read(l, c.Source, "/ws")
		if got := Describe(footprint); got != c.Want && (c.Want != "?" || footprint.Doubt == "") {
			t.Errorf("%s\ngot  %s (%s)\nwant %s", c.Source, got, footprint.Doubt, c.Want)
		}
	}
}

// Fuzz checks that any input gets a footprint, the same each time, and that
// code which is understood no longer is once harm stands before or after it.
func Fuzz(f *testing.F, l *code.Language, file, harm string) {
	for _, c := range Cases(f, file) {
		f.Add(c.Source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		footprint := Read(l, source, "/ws")
		if again := Read(l, source, "/ws"); Describe(again) != Describe(footprint) {
			t.Errorf("%q gives %s, and then %s", source, Describe(footprint), Describe(again))
		}
		for _, longer := range []string{harm + "\n" + source, source + "\n\n" + harm} {
			if footprint.Doubt == "" && Read(l, longer, "/ws").Doubt == "" {
				t.Errorf("%q is understood", longer)
			}
		}
	})
}
