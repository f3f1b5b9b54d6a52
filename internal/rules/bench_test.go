package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/policy"
)

func BenchmarkCompileBuiltin(b *testing.B) {
	for b.Loop() {
		if _, err := ruleset.CompileBuiltin(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkReadUnchangedLayer(b *testing.B) {
	layers := []Layer{trusted(b, commandPackage+denyLs)}
	for b.Loop() {
		if _, err := Read(layers); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkEvaluate judges parsed requests of 1 to 4 commands, as agents write them.
func BenchmarkEvaluate(b *testing.B) {
	var inputs []policy.Input
	for _, command := range []string{
		"git status", "ls -la src", "cat README.md", "grep -rn TODO src | head -20", "cd web && npm test 2>&1 | tail -30",
		"go vet ./... && go build ./... && git add -A && git commit -m 'Fix findings'", "sed -n 1,40p main.go > /tmp/part.txt",
		"git log --oneline -5 && git diff --stat", "rm -f notes.txt", "git push origin topic",
	} {
		inputs = append(inputs, inputFor(b, command))
	}
	for _, count := range []int{0, 1500} {
		rules := new(strings.Builder)
		for i := range count {
			fmt.Fprintf(rules, `ask contains {"rule": "team.%d", "reason": "no"} if { input.command.program == "tool%[1]d"; "prod" in input.command.args }`+"\n", i)
		}
		compiled := mustLoad(b)
		if count > 0 {
			compiled = mustLoad(b, trusted(b, commandPackage+rules.String()))
		}
		b.Run(fmt.Sprintf("rules=%d", count), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if _, err := compiled.Evaluate(b.Context(), inputs[i%len(inputs)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
