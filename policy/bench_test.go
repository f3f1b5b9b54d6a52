package policy

import (
	"testing"

	"github.com/guardexec/guardexec/internal/ruleset"
)

func BenchmarkCompileBuiltin(b *testing.B) {
	for b.Loop() {
		if _, err := ruleset.CompileBuiltin(); err != nil {
			b.Fatal(err)
		}
	}
}
