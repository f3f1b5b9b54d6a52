package javascript

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/reader/code/codetest"
)

func TestFootprints(t *testing.T) { codetest.Check(t, Language(), "testdata/cases.txt") }

func TestDeepCodeIsNotUnderstood(t *testing.T) {
	for _, source := range []string{strings.Repeat("(", 1000) + strings.Repeat(")", 1000), "1" + strings.Repeat("+1", 5000), strings.Repeat("-", 5000) + "1"} {
		if codetest.Read(Language(), source, "/ws").Doubt == "" {
			t.Errorf("%.20s… is understood", source)
		}
	}
}

func FuzzRead(f *testing.F) { codetest.Fuzz(f, Language(), "testdata/cases.txt", ";globalThis") }
