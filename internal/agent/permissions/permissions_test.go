package permissions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func place(t *testing.T, files map[string]string) Place {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Place{Dir: filepath.Join(root, "agent"), Workspace: filepath.Join(root, "project")}
}

func wantImport(t *testing.T, found *Import, err error, rules, skipped []string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var gotRules, gotSkipped []string
	for _, rule := range found.Rules {
		text := rule.Verdict + " " + rule.Command
		if rule.Workspace != "" {
			text += " in " + filepath.Base(string(rule.Workspace))
		}
		gotRules = append(gotRules, text)
	}
	for _, s := range found.Skipped {
		gotSkipped = append(gotSkipped, s.Rule)
	}
	if diff := cmp.Diff([][]string{rules, skipped}, [][]string{gotRules, gotSkipped}); diff != "" {
		t.Error(diff)
	}
}

func TestClaudeCodeRulesAreCarriedOverOrListed(t *testing.T) {
	t.Parallel()
	found, err := ClaudeCode(place(t, map[string]string{
		"agent/settings.json": "\ufeff" + `{"permissions": {"deny": ["Bash(pat * main)", "Read(./.env)", "Bash(bad:*)"], "ask": ["Bash(git push *)"],
			"allow": ["Bash(npm run test:*)", "Bash(exact one)", "Bash(ls*)", "Bash(pat:*)", "Bash", "Bash(a && b)", "Bash(exact one)"]}}`,
		"project/.claude/settings.json":       `{"permissions": {"allow": ["Bash(cloned:*)"], "deny": ["Bash(shipit:*)"]}}`,
		"project/.claude/settings.local.json": `{"permissions": {"allow": ["Bash(mine:*)", /* a note */],}}`,
	}))
	wantImport(t, found, err,
		[]string{"deny bad *", "ask git push *", "allow npm run test *", "allow exact one", "allow ls *", "deny shipit * in project", "allow mine * in project"},
		[]string{"deny Bash(pat * main)", "deny Read(./.env)", "allow Bash(ls*)", "allow Bash", "allow Bash(a && b)", "allow Bash(cloned:*)", "allow Bash(pat:*)"})

	if _, err := ClaudeCode(place(t, map[string]string{"agent/settings.json": `{"permissions": {"deny": "Bash"}}`})); err == nil {
		t.Error("settings that cannot be read must not pass for empty ones")
	}
}

func TestCodexRulesAreCarriedOverOrListed(t *testing.T) {
	t.Parallel()
	found, err := Codex(place(t, map[string]string{"agent/rules/default.rules": `# prefix_rule(pattern=["no"])
prefix_rule(pattern=["gh", "pr", ["view", 'list']])
prefix_rule(
    pattern = ["bad", "*", "a \"b\" #"],  # why
decision = "forbidden", justification = """it's
bad""", match = [["bad", "x"], "bad y"],
)
prefix_rule(pattern=["tool"], decision="allow")
for p in ["tool"]:
    prefix_rule(pattern=[p, "drop"], decision="prompt")
prefix_rule(pattern=["a" + "b"])
prefix_rule(pattern=[])
prefix_rule(pattern=["x"
`}))
	wantImport(t, found, err,
		[]string{"allow gh pr view *", "allow gh pr list *", `deny bad '*' 'a "b" #' *`},
		[]string{
			`for p in ["tool"]: prefix_rule(pattern=[p, "drop"], decision="prompt")`, `prefix_rule(pattern=["a" + "b"])`, `prefix_rule(pattern=[])`,
			`prefix_rule(pattern=["x"`, `prefix_rule(pattern=["tool"], decision="allow")`,
		})
}

func TestRulesPastALimitWidenNothing(t *testing.T) {
	t.Parallel()
	long := `prefix_rule(pattern=["acme", "` + strings.Repeat("x", 5000) + `"], decision="forbidden")` + "\nprefix_rule(pattern=[\"acme\"])\n"
	if found, err := Codex(place(t, map[string]string{"agent/rules/a.rules": long})); err != nil || len(found.Rules) > 0 || len(found.Skipped) != 2 {
		t.Errorf("got %.300v, %v", found, err)
	}
	var many strings.Builder
	for i := range maxRules/maxAlternatives + 1 {
		fmt.Fprintf(&many, "prefix_rule(pattern=['p%d', %s])\n", i, strings.Repeat("['a', 'b'], ", 8))
	}
	if _, err := Codex(place(t, map[string]string{"agent/rules/a.rules": many.String()})); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
