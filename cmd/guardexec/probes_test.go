package main

import (
	"path/filepath"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// The probes are model-labelled; docs/accuracy.md describes them. The binary
// judges them several times faster than a test built for the race detector.
func TestProbesGetTheirVerdicts(t *testing.T) {
	t.Parallel()
	probes, err := filepath.Abs("../../testdata/probes")
	if err != nil {
		t.Fatal(err)
	}
	testbin.NewUser(t).Must(t, "policy", "test", probes)
}
