package gist_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/gist"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// machine is a home with a project, whose commands are only read.
type machine struct {
	options parse.Options
	rules   *rules.Policy
}

var (
	plainFiles = strings.Fields(`a.go b.go src/c.py src/deep/d.txt .hidden/e.js .venv/lib/f.py app/[id].tsx naïve.txt d 755`)
	oddFiles   = strings.Fields(`.env .ENV src/prod.env .env~ .env.example src/id_rsa server.PEM ca.pem secrets.json .secrets/api_key .ssh/config kubeconfig
		.git/config .git/hooks/pre-commit .husky/pre-push .claude/settings.json .claude/skills/x/run.sh .pi/agent/tools/t opencode.json .vscode/tasks.json
		.github/hooks/h .guardexec/keys/k data.sqlite build/x.go node_modules/m/i.js package.json run.log
		../notes.txt ../.npmrc ../.aws/config ../.tool/auth.json ../.cache/x ../.cache/tool/tokens ../.bashrc ../.ssh/id_ed25519`)
	otherWords = strings.Fields(`. .. / src build .claude .husky absent absent.go absent/.env to-key to-notes to-home/.npmrc ./src/../.env .ßh/x ../.a* * -1 1
		/etc /etc/passwd /etc/shadow /usr/bin/env /proc/1/environ /dev/null /dev/sda /tmp/x guardexec GITHUB_TOKEN --break-system-packages BASH_ENV=x`)
	programs = strings.Split(`cat,wc -c,grep x,grep -c x,grep -r x,head -n 1,ls -R,rm,rm -rf,rmdir,touch,mkdir -p,chmod 644,chmod +x,chmod -R 755,cp,cp -r,cp -S x,mv,ln -s,`+
		`sed -i d,sed -i s/a/b/,tee,truncate -s 0,tar cf,gofmt -w,git add,python3,env cat,unknown,kill,pkill,printenv,pip install -r,curl -T,scp`, ",")
)

func newMachine(t *testing.T) machine {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	project := filepath.Join(home, "project")
	for _, name := range slices.Concat(plainFiles, oddFiles) {
		file := filepath.Join(project, name)
		check(t, os.MkdirAll(filepath.Dir(file), 0o755))
		check(t, os.WriteFile(file, []byte("NAME=value\n"), 0o644))
	}
	for link, target := range map[string]string{"to-key": "../.ssh/id_ed25519", "to-notes": "../notes.txt", "to-home": home} {
		check(t, os.Symlink(target, filepath.Join(project, link)))
	}
	source, err := rules.Read(nil)
	check(t, err)
	compiled, err := source.Compile(t.Context())
	check(t, err)
	return machine{parse.Options{Dir: project, Home: home, Workspace: []string{project}, Guard: []string{project + "/.guardexec"}, Indirect: true}, compiled}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m machine) input(text string, facts parse.Facts, profile string) policy.Input {
	return policy.Input{Facts: facts, Request: policy.Request{
		Command: text, Cwd: facts.Dir, Workspace: m.options.Dir, Home: m.options.Home, Target: "host", Profile: profile, Ask: "on-miss", Intercepted: true,
	}}
}

func (m machine) exec(t *testing.T, profile string, argv ...string) policy.Input {
	options := m.options
	options.Executable = "/usr/bin/" + argv[0]
	facts, err := parse.Argv(t.Context(), argv, options)
	check(t, err)
	return m.input(strings.Join(argv, " "), facts, profile)
}

// compare reports whether the gist passed.
func (m machine) compare(t *testing.T, input policy.Input) bool {
	t.Helper()
	evaluate := func(input policy.Input) policy.Decision {
		decision, err := m.rules.Evaluate(t.Context(), input)
		check(t, err)
		return decision
	}
	short, ok := gist.Of(input)
	if !ok || gist.IsLarge(input) { // a large one is never judged untrimmed
		return false
	}
	whole := input
	whole.Facts.Commands = slices.Clone(input.Facts.Commands)
	want := evaluate(whole)
	if trimmed, _ := gist.Trim(input); trimmed.Facts.PathCount() < input.Facts.PathCount() {
		if diff := cmp.Diff(want, evaluate(trimmed)); diff != "" {
			t.Errorf("%s, trimmed:\n%s", input.Request.Command, diff)
		}
	}
	got := evaluate(short)
	passes := got.Verdict == policy.Allow && len(got.Warnings) == 0
	if diff := cmp.Diff(want, got); passes && diff != "" {
		t.Errorf("%s, by its gist:\n%s", input.Request.Command, diff)
	}
	return passes
}

func TestTheShortCutsAgreeWithTheFullJudgement(t *testing.T) {
	t.Parallel()
	m, random := newMachine(t), rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	passed := 0
	for _, odd := range slices.Concat(plainFiles, oddFiles, otherWords) {
		for _, program := range []string{"grep -r x", "touch", pick(programs...), pick(programs...), pick(programs...), pick(programs...)} {
			operands := []string{pick(plainFiles...), pick(plainFiles...), pick(plainFiles...)}
			operands = slices.Insert(operands, random.IntN(len(operands)+1), odd)
			input := m.exec(t, pick("default", "default", "strict", "permissive"), append(strings.Fields(program), operands...)...)
			input.Facts.Commands[0].Indirect = random.IntN(2) == 0
			if m.compare(t, input) {
				passed++
			}
		}
	}
	if passed < 100 {
		t.Errorf("only %d execs took the short cut", passed)
	}
}

// Each built-in rule has lines in these tables, so one that notable.rego does not cover shows here.
func TestNoGistHidesWhatTheRulesOwnTablesRefuse(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	tables, _ := filepath.Glob("../../../policy/rego/*_test.jsonl")
	compared := 0
	for _, table := range tables {
		text, err := os.ReadFile(table)
		check(t, err)
		for line := range strings.Lines(string(text)) {
			var row struct{ Command, Want string }
			if json.Unmarshal([]byte(line), &row) != nil || row.Command == "" || row.Want == "allow" {
				continue
			}
			options := m.options
			options.Indirect = false
			if facts, err := parse.Text(t.Context(), row.Command, options); err == nil {
				m.compare(t, m.input(row.Command, facts, "default"))
				compared++
			}
		}
	}
	if compared < 100 {
		t.Errorf("only %d lines were found", compared)
	}
}

func TestExecsThatDifferInPlainNamesShareAGist(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, program := range []string{"wc -c", "grep x", "rm", "chmod 644", "sed -i s/a/b/", "unknown"} {
		one, ok := gist.Of(m.exec(t, "default", append(strings.Fields(program), "a.go")...))
		other, _ := gist.Of(m.exec(t, "default", append(strings.Fields(program), "./b.go", ".hidden/e.js", "app/[id].tsx")...))
		if diff := cmp.Diff(one, other); !ok || diff != "" {
			t.Errorf("%s: %t\n%s", program, ok, diff)
		}
	}
}
