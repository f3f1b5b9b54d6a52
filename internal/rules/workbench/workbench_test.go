package workbench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
)

const examples = "../../../testdata/policies"

func TestExamplePoliciesLintCleanAndPassTheirTests(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"production", "protected-branches", "curl-hosts", "ci-agent", "bound-secrets",
		"package-list", "release-hours", "rate-limit", "private-data"} {
		dir := filepath.Join(examples, name)
		if faults, remarks, err := Lint(rules.Layer{Dir: dir, Trusted: true}); err != nil || len(faults)+len(remarks) > 0 {
			t.Errorf("%s: %v %v %v", name, faults, remarks, err)
		}
		if _, err := config.Load(config.Dirs{System: dir, User: t.TempDir()}); err != nil {
			t.Error(err)
		}
		report, err := Test(t.Context(), dir, nil)
		if err != nil || report.Percent() < 100 {
			t.Errorf("%s: coverage %+v: %v", name, report.Coverage, err)
		}
		for _, result := range report.Results {
			if result.Failure != "" {
				t.Errorf("%s:%d: %s: %s", result.File, result.Line, result.Name, result.Failure)
			}
		}
	}
}

func TestLintFindsTheFaultOfEachBrokenExample(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"syntax":          "rule.rego:4: unexpected",
		"wrong-package":   "rule.rego:1: package guardexec.commands would never be evaluated",
		"mistyped-field":  "rule.rego:5: undefined ref: path.zoen",
		"no-reason":       `rule.rego:3: the finding has no "reason"`,
		"network-call":    "rule.rego:4: undefined function http.send",
		"unknown-waiver":  `rule.rego:3: waives "git.psuh"`,
		"mistyped-effect": `rule.rego:3: effects never holds "publish" (the nearest is "publishes")`,
		"missing-data":    "rule.rego:3: no rule and no data.json or data.yaml defines data.banned.programs",
	} {
		faults, _, err := Lint(rules.Layer{Dir: filepath.Join(examples, "broken", name), Trusted: true})
		if err != nil || len(faults) == 0 || !strings.Contains(faults[0].Error(), want) {
			t.Errorf("%s: got %v (%v), want %s", name, faults, err, want)
		}
	}
}

func TestLintFindsRulesThatCannotWork(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		`denny contains {"rule": "a", "reason": "b"}`:                     "nothing reads the set denny",
		`waive contains id if some id in {"git.push", "git.pull"}`:        `waives "git.pull"`,
		`waive contains "syntax.invalid"`:                                 "cannot be waived",
		`waive contains "secret.use"`:                                     "belongs in package guardexec.request",
		`allow if { some p in input.command.reads; p.zone in {"tmp"} }`:   `zone never holds "tmp"`,
		`allow if input.request.env.target == "anything"`:                 "",
		`allow if ours` + "\n" + `ours if input.command.stdin != "piped"`: `stdin never holds "piped"`,
	} {
		faults, _, err := Lint(rules.Layer{Files: map[string]string{"a.rego": "package guardexec.command\n" + rule}, Trusted: true})
		if err != nil || !strings.Contains(faults.Error(), want) || want == "" && len(faults) > 0 {
			t.Errorf("%s: got %v (%v), want %q", rule, faults, err, want)
		}
	}
}

func TestUnitTestsRunAsStrictlyAsEnforcement(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tests := "package a_test\ntest_swallows_an_error if not to_number(\"x\")\ntest_false if 1 == 2\ntodo_test_later if false\n"
	if err := os.WriteFile(filepath.Join(dir, "a_test.rego"), []byte(tests), 0o644); err != nil {
		t.Fatal(err)
	}
	report, err := Test(t.Context(), dir, nil)
	if err != nil || report.Failures() != 2 || !report.Results[2].Skipped {
		t.Errorf("got %+v (%v)", report.Results, err)
	}
}

func TestABadLineOfATableIsNoCase(t *testing.T) {
	t.Parallel()
	for _, line := range []string{`[]`, `{}`, `{"command": "ls", "want": "permit"}`, `{"command": "ls"} {"command": "ls"}`, `{"command": 1}`} {
		if _, err := decodeCase([]byte(line)); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func TestACaseCannotWriteOutsideItsMachine(t *testing.T) {
	t.Parallel()
	machine, err := NewMachine()
	if err != nil {
		t.Fatal(err)
	}
	defer machine.Close()
	for _, name := range []string{"../../x", filepath.Join(t.TempDir(), "x"), "~/../x"} {
		if _, err := machine.Input(t.Context(), Case{Command: "ls", Files: map[string]string{name: ""}}); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}
