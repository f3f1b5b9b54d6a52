package codetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/reader/code"
)

// Grammar makes programs at random. In its forms, <T> stands for a form of Texts, and <S> for one of Statements.
type Grammar struct {
	Start                       string
	Literals, Texts, Statements []string
	// Noise lists what is inserted at random places, to reach the corners of the syntax.
	Noise []string
}

func (g Grammar) expand(r *rand.Rand, form string, depth int) string {
	pick := func(forms []string) string { return g.expand(r, forms[r.IntN(len(forms))], depth+1) }
	for strings.Contains(form, "<S>") {
		form = strings.Replace(form, "<S>", pick(g.Statements), 1)
	}
	for strings.Contains(form, "<T>") {
		forms := g.Texts
		if depth > 2 || r.IntN(2) == 0 {
			forms = g.Literals
		}
		form = strings.Replace(form, "<T>", pick(forms), 1)
	}
	return form
}

// Compare has a real interpreter run seeded programs that are understood, and
// checks that each file they write is in the footprint. The interpreter reads a
// JSON list of programs, and prints for each the list of names that it would
// write. It runs them with a stand-in that only records the name.
func Compare(t *testing.T, l *code.Language, g Grammar, interpreter ...string) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	var sources []string
	var footprints []code.Footprint
	for range 700 {
		source := g.expand(r, "<S>\n<S>\n<S>\n", 0)
		for range r.IntN(3) {
			at := r.IntN(len(source))
			source = source[:at] + g.Noise[r.IntN(len(g.Noise))] + source[at:]
		}
		if footprint := Read(l, g.Start+source, "/ws"); footprint.Doubt == "" {
			sources, footprints = append(sources, g.Start+source), append(footprints, footprint)
		}
	}
	var written [][]string
	Ask(t, sources, &written, interpreter...)
	seen := 0
	for i, names := range written {
		for _, name := range names {
			seen++
			if !slices.ContainsFunc(footprints[i].Files, func(f code.File) bool { return f.Use == code.Write && covers(f.Path, name) }) {
				t.Errorf("%s\nwrites %q, which is not in %s", sources[i], name, Describe(footprints[i]))
			}
		}
	}
	if t.Logf("%d programs were understood, and wrote %d files", len(sources), seen); seen < 150 {
		t.Error("too few writes were compared")
	}
}

func covers(pattern, name string) bool {
	matched, _ := path.Match(strings.NewReplacer(`\`, `\\`, "[", `\[`, code.AnyNumber, "*", code.AnyWord, "*").Replace(pattern), name)
	return matched || pattern == name
}

// Ask gives a program JSON on its standard input, in an empty directory, and decodes what it prints.
func Ask(t *testing.T, question, answer any, argv ...string) {
	t.Helper()
	input, err := json.Marshal(question)
	if err != nil {
		t.Fatal(err)
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = t.TempDir(), bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		t.Fatal(fmt.Errorf("%s: %w\n%s", argv[0], err, &complaints))
	}
}
