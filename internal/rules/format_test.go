package rules

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/open-policy-agent/opa/v1/format"
)

func TestRegoIsFormatted(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"../../policy/rego/*.rego", "../../policy/rego/lib/*.rego", "../../testdata/policies/*/*.rego"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			formatted, err := format.Source(path, text)
			if err != nil {
				t.Fatal(err)
			}
			checkGenerated(t, path, formatted)
		}
	}
}
