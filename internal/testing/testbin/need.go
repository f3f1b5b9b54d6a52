package testbin

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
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

// NeedAccount skips a test that logs in, where this user id has no account.
func NeedAccount(t testing.TB) *user.User {
	t.Helper()
	account, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if err != nil {
		t.Skip(err)
	}
	return account
}

// NeedFeature skips a test if obstacle, which says why this machine lacks a
// feature, is not nil. In CI, whose machine has them all, it fails.
func NeedFeature(t testing.TB, obstacle error) {
	t.Helper()
	if obstacle != nil && os.Getenv("CI") != "" {
		t.Fatal(obstacle)
	} else if obstacle != nil {
		t.Skip(obstacle)
	}
}
