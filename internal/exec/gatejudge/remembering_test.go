package gatejudge

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

func TestOneOperandAmongManyIsStillCaught(t *testing.T) {
	const teamRules = `package guardexec.command
deny contains {"rule": "team.path", "reason": "no"} if { some path in input.command.reads; path.relative == "src/payroll.go" }
deny contains {"rule": "team.word", "reason": "no"} if "./src/plans.go" in input.command.args
`
	home, _ := filepath.EvalSymlinks(t.TempDir())
	if err := os.Symlink("/etc/shadow", home+"/link"); err != nil {
		t.Fatal(err)
	}
	var plain []string
	for i := range 300 {
		plain = append(plain, fmt.Sprintf("./src/file%d.go", i))
	}
	for _, layers := range [][]rules.Layer{nil, {{Name: "user", Files: map[string]string{"team.rego": teamRules}, Trusted: true}}} {
		whole, err := new(warm.Cache).LoadAlone(layers)
		if err != nil {
			t.Fatal(err)
		}
		judge, zones := remember(whole, new(atomic.Int64)), new(parse.Zones)
		expect := func(want string, operands ...string) {
			t.Helper()
			options := parse.Options{Dir: home, Workspace: []string{home}, Guard: []string{home + "/own"}, Executable: "/usr/bin/cat", Indirect: true, Zones: zones}
			facts, err := parse.Argv(t.Context(), append([]string{"cat"}, operands...), options)
			if err != nil {
				t.Fatal(err)
			}
			decision, err := judge.Evaluate(t.Context(), policy.Input{Facts: facts, Request: policy.Request{Cwd: facts.Dir, Workspace: home, Intercepted: true}})
			got := string(decision.Verdict)
			if len(decision.Findings) > 0 {
				got = decision.Findings[0].Rule
			}
			if err != nil || got != want || decision.Policy != whole.Digest() {
				t.Errorf("with %d layers and %d operands: got %s, %v; want %s", len(layers), len(operands), got, err, want)
			}
		}
		expect("allow", plain...)
		for _, file := range plain[:2*fewExecs] {
			expect("allow", file)
		}
		odd := map[string]string{"./src/.env": "read.credentials", "link": "read.credentials", "own/key": "guard.tamper", "./src/payroll.go": "allow", "./src/plans.go": "allow"}
		if layers != nil {
			odd["./src/payroll.go"], odd["./src/plans.go"] = "team.path", "team.word"
		}
		for operand, want := range odd {
			expect(want, operand)
			expect(want, slices.Insert(slices.Clone(plain), 200, operand)...)
		}
	}
}
