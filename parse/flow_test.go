package parse

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// The token is put together here so that scanners do not take it for real.
var secretProfile = "alias l=ls\n# tokens\nexport HUB_TOKEN=ghp_" + strings.Repeat("Qb7", 12) + "\nexport A=1:2 B=3\nDB=pg://me:Qb7Qb7@db/x\nlast\n"

var filterStages = []string{
	"cat", "cat -n", "nl -ba", "sort", "sort -r", "uniq", "rev", "wc -l", "head -2", "head -n 3", "head -n -3", "head -c 60", "tail -1", "tail -n +4", "tail -n 2",
	"grep export", "grep -v TOKEN", "grep -vi token", "grep -v '^export'", "grep -n A", "grep -w A", "grep -x last", "grep -c Q", "grep -A1 '#'", "grep -B1 A=1", "grep -1 last",
	"grep -m1 export", `grep 'l\|DB'`, "grep -vE 'HUB|DB'", "grep -F 1:2", "grep -o '^[^=]*'", "grep -o '[^ ]*$'", "grep -H :", "grep -v :",
	"cut -d= -f1", "cut -d= -f2-", "cut -d: -f1", "cut -d: -f2", "cut -d' ' -f1", "cut -f1", "cut -s -d@ -f2",
	"sed -n 2p", "sed -n 1,2p", "sed -n '4,$p'", "sed 3d", "sed 2q", "sed '/HUB/,/DB/d'", "sed -n '/#/,/A=/p'", "sed '/e/!d'", "sed 's/=.*//'", "sed 's/.*=//'", `sed -E 's/(.*)=(.*)/\2 \1/'`,
	"awk '{print $1}'", "awk -F= '{print $NF}'", "awk '!/TOKEN/'", "awk -F: '{print $1, $3}'",
}

func TestNoSecretIsPrintedThatTheFactsDoNotReveal(t *testing.T) {
	testbin.Need(t, "bash", "grep", "sed", "awk")
	m := newMachine(t, map[string]string{".zshrc": secretProfile, "ws/notes.txt": "one\ntwo\n"})
	sources := rapid.SampledFrom([]string{"cat ~/.zshrc", "cat notes.txt ~/.zshrc", "cat ~/.zshrc notes.txt", "cat < ~/.zshrc", "grep -n . ~/.zshrc notes.txt", "{ echo; cat ~/.zshrc; }"})
	rapid.Check(t, func(rt *rapid.T) {
		stages := rapid.SliceOfN(rapid.SampledFrom(filterStages), 1, 3).Draw(rt, "stages")
		text := sources.Draw(rt, "source") + " | " + strings.Join(stages, " | ")
		facts := m.parse(t, text)
		if encoded, _ := json.Marshal(facts); strings.Contains(string(encoded), "Qb7") {
			rt.Fatalf("%s: the facts hold the secret", text)
		}
		if slices.ContainsFunc(facts.Commands, func(c Command) bool { return len(c.Reveals) > 0 }) {
			return
		}
		shell := exec.Command("bash", "-c", text)
		shell.Dir, shell.Env = m.workspace, m.opts.Env
		if out, _ := shell.Output(); strings.Contains(string(out), "Qb7") || strings.Contains(string(out), "7bQ") {
			rt.Fatalf("%s printed %q", text, out)
		}
	})
}

func TestASecretFileIsFoundInALargeTree(t *testing.T) {
	files := map[string]string{"ws/.git/HEAD": "ref: refs/heads/main\n", "ws/services/pay/api/.env": "PAY_KEY=" + strings.Repeat("Qb7", 8) + "\n"}
	for i := range 400 {
		files[fmt.Sprintf("ws/packages/%d/index.js", i)] = ""
	}
	m := newMachine(t, files)
	for _, text := range []string{"grep -rn PAY_KEY .", "find . -type f | xargs grep PAY_KEY", "git add -A"} {
		if !slices.ContainsFunc(m.parse(t, text).Commands, func(c Command) bool { return len(c.Reveals) > 0 }) {
			t.Errorf("%s reveals nothing", text)
		}
	}
}

func TestTwoCutsOfJoinedFilesDoNotHideASecret(t *testing.T) {
	m := newMachine(t, map[string]string{".zshrc": secretProfile, "ws/notes.txt": "one\ntwo\n"})
	for _, text := range []string{
		"cat notes.txt ~/.zshrc | tail -n +4 | head -2",
		"cat notes.txt ~/.zshrc | head -n 7 | tail -1",
		"cat notes.txt ~/.zshrc | sed -n 1,7p | tail -1",
		"cat ~/.zshrc notes.txt | tail -n 6 | head -1",
	} {
		if !slices.ContainsFunc(m.parse(t, text).Commands, func(c Command) bool { return len(c.Reveals) > 0 }) {
			t.Errorf("%s reveals nothing", text)
		}
	}
}

func TestATokenInAVariableOfAnyNameIsRevealed(t *testing.T) {
	m := newMachine(t, nil)
	m.opts.Env = append(m.opts.Env, "HUB=ghp_"+strings.Repeat("Qb7", 12))
	for text, want := range map[string]Exposure{
		`echo "$HUB"`:            {SecretVariable, "$HUB", false},
		"printenv HUB":           {SecretVariable, "$HUB", false},
		`set -x; test -n "$HUB"`: {SecretTraced, "$HUB", true},
	} {
		commands := m.parse(t, text).Commands
		if got := commands[len(commands)-1].Reveals; !slices.Equal(got, []Exposure{want}) {
			t.Errorf("%s reveals %v, want %v", text, got, want)
		}
	}
}

func BenchmarkSearchOfALargeTree(b *testing.B) {
	files := map[string]string{"ws/.gitignore": strings.Repeat("*.gen\n/out/**/x\n", 40), "ws/.git/": ""}
	for i := range 20_000 {
		name := []byte{'w', 's', '/', byte('a' + i%20), '/', byte('a' + i/20%20), '/', byte('a' + i/400%5), '/', byte('a' + i/2000)}
		files[string(name)+[]string{".go", ".json"}[i%2]] = strings.Repeat(`{"name": "a line of ordinary text"}`+"\n", 100)
	}
	m := newMachine(b, files)
	for _, text := range []string{"grep -rn TODO .", "rg TODO", "cat a/a/a/a.go"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				m.parse(b, text)
			}
		})
	}
}

func TestALargeFileIsSearchedOrSaidNotToBe(t *testing.T) {
	filler := strings.Repeat("a line of a log\n", 20_000)
	m := newMachine(t, map[string]string{
		"ws/clean.log": filler, "ws/large.log": filler + secretProfile, "ws/huge.log": strings.Repeat(filler, 53) + secretProfile,
		"ws/line.json": strings.Repeat("[1, 2], ", 2<<20+1),
	})
	for text, want := range map[string]SecretKind{
		"cat clean.log": "", "cat large.log": SecretFile, "cat < large.log": SecretFile, "grep line large.log": "",
		"cat huge.log": SecretUnsearched, "grep line huge.log": SecretUnsearched, "grep -c line huge.log": "", "cat huge.log | wc -l": "",
		"head -n 50 huge.log": "", "tail huge.log": SecretFile, "tail -1 huge.log": "",
		"tail -n +2 huge.log": SecretUnsearched, "head -n -1 huge.log": SecretUnsearched, "head -n 2000000 huge.log": SecretUnsearched,
		"head -c 300 line.json": "", "tail -c 300 line.json": "", "head -c 50000 huge.log": "", "tail -c 3000 huge.log": SecretFile,
		"head -n 1 line.json": SecretUnsearched, "head -c 300 -n 1 line.json": SecretUnsearched, "head -c 9000000 line.json": SecretUnsearched,
		"tail -c +300 line.json": SecretUnsearched, "head -c -300 line.json": SecretUnsearched,
	} {
		var got SecretKind
		for _, c := range m.parse(t, text).Commands {
			for _, exposure := range c.Reveals {
				got = exposure.Kind
			}
		}
		if got != want {
			t.Errorf("%s reveals %q, want %q", text, got, want)
		}
	}
}

func TestATaskPastTheLimitOnStepsIsUnread(t *testing.T) {
	recipe := "all:\n"
	for i := range 401 {
		recipe += fmt.Sprintf("\techo %d\n", i)
	}
	m := newMachine(t, map[string]string{"ws/Makefile": recipe + "small:\n\techo a\n"})
	for text, want := range map[string]bool{"make": true, "make small": false} {
		if got := m.parse(t, text).Commands[0].Unread; got != want {
			t.Errorf("%s: unread is %v", text, got)
		}
	}
}
