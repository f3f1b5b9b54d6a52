package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadText(t *testing.T, text string) (*Set, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "own.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func checkExamples(t *testing.T, set *Set, host Machine, examples string) {
	t.Helper()
	for example := range strings.Lines(strings.TrimSpace(examples)) {
		checkExample(t, set, host, strings.TrimSpace(example))
	}
}

func TestVersion1SpecsLoad(t *testing.T) {
	t.Parallel()
	set, err := Load("testdata/formats/v1", filepath.Join(t.TempDir(), "missing"))
	if err != nil {
		t.Fatal(err)
	}
	checkExamples(t, set, exampleHost(), `
		shipit -C web app ls => queries dir:web
		shipit deploy -f app.yaml => changes-infrastructure input:app.yaml
		shipit deploy -n => dry-run
		shipit deploy -n --dry-run=false => changes-infrastructure
		shipit deploy --note -n => dry-run unknown:flag
		shipit export --with-secrets out => queries reads-credentials writes:out
		shipit nuke => unknown`)
	if set.Digest() == Builtin().Digest() {
		t.Error("the digest ignores the user's specs")
	}
}

func TestASpecFileEndsInTomlInAnyLetterCase(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Own.TOML"), []byte("[shipit]\neffects = 'publishes'"), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	checkExamples(t, set, exampleHost(), "shipit => publishes")
}

func TestOwnSpecsExtendBuiltinOnesWithoutChangingThem(t *testing.T) {
	t.Parallel()
	set, err := loadText(t, "\xef\xbb\xbf[git]\r\ncommands.read-only = 'town'\r\n\r\n[\"npm install\"] # ours\r\nwhen = [{ if = '--force', add = 'discards-work' }]\r\n[g]\r\nlike = 'git'")
	if err != nil {
		t.Fatal(err)
	}
	checkExamples(t, set, exampleHost(), `
		git town => read-only
		g push -f => publishes rewrites-history
		npm i -f => installs-declared discards-work`)
	checkExamples(t, Builtin(), exampleHost(), "git town => unknown")
}

func TestFaultsInOwnSpecsNameFileAndLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"version = 2":                                 "own.toml:1: version 2 is newer",
		"\nfamly = 'x'":                               `own.toml:2: unknown key "famly"; the nearest known key is "family"`,
		"syntax = 'lose'":                             `own.toml:1: unknown syntax "lose"`,
		"[a]\n\n[b]\n# efects\nefects = 'edits'":      `own.toml:5: unknown key "efects"; the nearest known key is "effects"`,
		"[a]\neffects = 'harmless'":                   `own.toml:2: unknown effect "harmless"`,
		"[a]\n\neffects = ['edits']":                  "own.toml:3: ",
		"[a]\n\neffects = 'edits":                     "own.toml:3: ",
		"[a]\noptions = '''-a\n -o=wirtes'''":         `own.toml:3: unknown role "wirtes"`,
		"[a]\noptions = 'force'":                      "own.toml:2: option",
		"[a]\noperands = 'reads... writes...'":        "own.toml:2: operands",
		"[a]\nwhen = [\n{ if = 'x', add = 'edits' }]": "own.toml:3: condition",
		"[a]\nwhen = [{ add = 'edits' }]":             `a rule needs an "if"`,
		"[a]\nwhen = [{ if = '-a', ad = 'edits' }]":   `own.toml:2: unknown key "when.ad"`,
		"[a]\ncommands.reads = 'x'":                   `own.toml:2: unknown effect "reads"`,
		"[a]\ncommands.edits = [1]":                   "own.toml:2: expected a string",
		"[a]\nreader = 'magic'":                       `own.toml:2: unknown reader "magic"`,
		"[a]\nlike = 'b'\n[b]\nlike = 'a'":            "own.toml:2: like",
		"[a]\nlike = 'no-such-program'":               "own.toml:2: like",
		"[a]\n[a.commands]":                           "own.toml:2: a line that starts",
		"[a]\n[[a.when]]":                             "own.toml:2: a line that starts",
		"  [a]\neffects = 'edits'":                    "own.toml:1: unknown key",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
