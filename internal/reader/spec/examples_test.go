package spec

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fakeMachine is a machine with a few files, seen from /ws.
type fakeMachine struct {
	env   map[string]string
	files map[string]string // a name that ends in a slash is a directory
	stdin *string
}

func (h fakeMachine) Getenv(name string) (string, bool) {
	value, set := h.env[name]
	return value, set
}

func (h fakeMachine) Abs(name string) (string, bool) {
	if !path.IsAbs(name) {
		name = "/ws/" + name
	}
	return path.Clean(name), !strings.Contains(name, Hole)
}

func (h fakeMachine) Stat(name string) (exists, isDir bool) {
	abs, _ := h.Abs(name)
	for file := range h.files {
		if strings.HasPrefix(file, strings.TrimSuffix(abs, "/")+"/") {
			return true, true
		}
	}
	_, exists = h.files[abs]
	return exists, false
}

func (h fakeMachine) ReadFile(name string) ([]byte, bool) {
	abs, _ := h.Abs(name)
	content, exists := h.files[abs]
	return []byte(content), exists
}

func (h fakeMachine) Versions(name string) ([]string, bool) {
	if content, exists := h.ReadFile(name); exists {
		return []string{string(content)}, true
	}
	return nil, true
}

func (h fakeMachine) Stdin() (string, bool) {
	if h.stdin == nil {
		return "", false
	}
	return *h.stdin, true
}

func exampleHost() fakeMachine {
	return fakeMachine{
		env:   map[string]string{"HOME": "/home/u"},
		files: map[string]string{"/ws/src/main.go": "", "/ws/README.md": "", "/tmp/": "", "/ws/node_modules/.bin/tsc": ""},
	}
}

var holes = regexp.MustCompile(`\$[xq]\b`)

// callOf splits a line into words, in which $x is an unknown value that may
// split, and $q one that is quoted.
func callOf(t testing.TB, line string, host Machine) Call {
	t.Helper()
	words, closed := splitWords(line)
	if !closed || len(words) == 0 {
		t.Fatalf("cannot split %q", line)
	}
	call := Call{Program: words[0], Machine: host}
	for i, word := range words[1:] {
		text := holes.ReplaceAllString(word, Hole)
		call.Args = append(call.Args, Arg{Text: text, Many: text != word && strings.Contains(word, "$x"), Index: i})
	}
	return call
}

// summary renders a Reading in the notation of the examples.
func summary(r Reading) []string {
	var parts []string
	add := func(format string, args ...any) {
		parts = append(parts, strings.ReplaceAll(fmt.Sprintf(format, args...), Hole, "?"))
	}
	if !r.Known {
		add("unknown")
	}
	for _, effect := range r.Effects {
		add("%s", effect)
	}
	for _, dir := range r.Dirs {
		add("dir:%s", dir.Text)
	}
	for _, use := range r.Paths {
		role := string(use.Role)
		if use.Wildcard {
			role += "-some"
		} else if use.Recursive {
			role += "-tree"
		}
		add("%s:%s", role, use.Arg.Text)
	}
	for _, host := range r.Hosts {
		add("host:%s", host)
	}
	for _, name := range r.Expands {
		add("variable:%s", name)
	}
	for _, inner := range r.Inner {
		add("%s", innerSummary(inner))
	}
	if r.Code != nil {
		add("code:%s", codeSummary(r.Code))
	}
	for _, u := range r.Unknowns {
		add("unknown:%s", u.Kind)
	}
	return parts
}

func innerSummary(inner Inner) string {
	where := ""
	if inner.Remote != "" {
		where = "@" + inner.Remote
	}
	if inner.Text != nil {
		return "shell" + where + "(" + inner.Text.Text + ")"
	}
	return "runs" + where + "(" + joinArgs(slices.Concat(inner.Env, inner.Argv), " ").Text + ")"
}

func codeSummary(code *Code) string {
	switch {
	case code.Understood:
		return "understood"
	case code.Inline != nil:
		return "inline"
	case code.File != nil:
		return code.File.Text
	case code.Module != "":
		return "module"
	}
	return "stdin"
}

// checkExample compares a line of the form "command => reading".
//
// In the command, `$q` is a quoted unknown value and `$x` an unquoted one. The reading lists these in any order, with
// `?` for an unknown part, as in `timeout $x ls => wraps runs(ls) unknown:argument`.
//
//	edits               An effect
//	deletes-tree:build  A path, after its role
//	host:example.com    A host. Likewise `dir:`, `variable:` and `code:`.
//	runs(argv)          A command that it starts. `@remote` may stand before the parenthesis.
//	shell(text)         The same for shell text
//	unknown:argument    A doubt, with its kind
//	unknown             The command has no spec
func checkExample(t *testing.T, set *Set, host Machine, example string) {
	t.Helper()
	split := strings.LastIndex(example, " => ")
	if split < 0 {
		t.Fatalf("example without a result: %s", example)
	}
	line, want := example[:split], example[split+len(" => "):]
	got := strings.Join(summary(set.Read(callOf(t, line, host))), " ")
	words := func(text string) []string { return slices.Compact(slices.Sorted(strings.FieldsSeq(text))) }
	if !slices.Equal(words(got), words(want)) {
		t.Errorf("%s\n   got %s\n  want %s", line, got, want)
	}
}

func TestEveryBuiltinSpecIsValidAndMeetsItsExamples(t *testing.T) {
	t.Parallel()
	for _, embedded := range builtinFiles() {
		t.Run(embedded.stem(), func(t *testing.T) {
			t.Parallel()
			f := &file{name: embedded.name, text: embedded.text}
			sections := f.split()
			if err := f.check(sections); err != nil {
				t.Fatal(err)
			}
			for _, sec := range sections {
				if err := Builtin().checkLike(sec); err != nil {
					t.Error(err)
				}
				for example := range strings.Lines(sec.def.Examples) {
					checkExample(t, Builtin(), exampleHost(), strings.TrimSpace(example))
				}
			}
		})
	}
}
