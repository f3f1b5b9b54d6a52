package spec

import (
	"io/fs"
	"iter"
	"slices"
	"strings"
	"testing"
)

func recordedLines(t *testing.T) iter.Seq[string] {
	t.Helper()
	names, err := fs.Glob(tables, "options/*.txt")
	if err != nil || len(names) == 0 {
		t.Fatal("no tables", err)
	}
	return func(yield func(string) bool) {
		for _, name := range names {
			text, _ := tables.ReadFile(name)
			for line := range strings.Lines(string(text)) {
				if !strings.HasPrefix(line, "#") && !yield(strings.TrimSpace(line)) {
					return
				}
			}
		}
	}
}

// deliberate lists where a spec departs from a program's help on purpose.
var deliberate = map[string]string{
	// Git takes the next word only if there is one. The spec reads it as an operand.
	"git branch": "--contains,--no-contains,--merged,--no-merged",
	"git tag":    "--contains,--no-contains,--merged,--no-merged,--points-at",
	// Pull shares the entry of fetch, where the value may be the next word.
	"git pull": "-j,--jobs",
	// All that follows is for the test binary.
	"go test": "-args",
}

func TestSpecsAgreeWithTheRealProgramsOnWhichOptionsTakeAValue(t *testing.T) {
	t.Parallel()
	for line := range recordedLines(t) {
		command, entries, isTable := strings.Cut(line, ": ")
		if !isTable {
			continue
		}
		options, err := parseOptions(entries)
		if err != nil {
			t.Errorf("%s: %v", command, err)
		}
		command = strings.TrimSuffix(command, " *")
		r := Builtin().read(callOf(t, command, exampleHost()), 0)
		if !r.Known { // it asks whatever its options are
			continue
		}
		if r.subcommand() == strings.Join(strings.Fields(command)[1:], " ") && len(r.recorded()) < len(options) {
			t.Errorf("%s does not find its table", command)
		}
		for _, entry := range options {
			for _, name := range entry.names {
				listed := findOption(r.options, name)
				if listed != nil && listed.needsValue() != entry.needsValue() && matchWord(deliberate[command], name) == 0 {
					t.Errorf("%s %s: takes the next word in the spec: %v, in the help: %v", command, name, listed.needsValue(), entry.needsValue())
				}
			}
		}
	}
}

func TestEachRealAliasIsReadAsItsCommandOrNotAtAll(t *testing.T) {
	t.Parallel()
	for line := range recordedLines(t) {
		alias, command, isAlias := strings.Cut(line, " = ")
		if !isAlias {
			continue
		}
		short, full := Builtin().Read(callOf(t, alias+" x", exampleHost())), Builtin().Read(callOf(t, command+" x", exampleHost()))
		harmless := full.Known && !slices.ContainsFunc(full.Effects, func(e Effect) bool { return !everyday(e) })
		if (short.Known || harmless) && (short.Known != full.Known || !slices.Equal(short.Effects, full.Effects)) {
			t.Errorf("%s is %v, but %s is %v", alias, summary(short), command, summary(full))
		}
	}
}
