package testbin

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips a test that lacks a program. In CI, which installs them all, it fails.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}
