package trust

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

func TestTrustBelongsToOneWorkspaceUntilRevoked(t *testing.T) {
	state := t.TempDir()
	expect := func(workspace, want string) {
		t.Helper()
		if got, err := Trusted(state, workspace); err != nil || got != want {
			t.Errorf("Trusted(%s) = %q, %v; want %q", workspace, got, err, want)
		}
	}
	if err := Trust(state, "/a", "sha256:1"); err != nil {
		t.Fatal(err)
	}
	expect("/a", "sha256:1")
	expect("/b", "")
	if err := Revoke(state, "/a"); err != nil {
		t.Fatal(err)
	}
	expect("/a", "")
}

func TestVersionOneOpensAndALaterOneIsRefused(t *testing.T) {
	const stored = `{"v":1,"workspace":"/home/user/project","digest":"sha256:1"}`
	for text, want := range map[string]string{stored: "sha256:1", strings.Replace(stored, "1", "2", 1): ""} {
		state := t.TempDir()
		if err := statefile.Replace(path(state, "/home/user/project"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Trusted(state, "/home/user/project"); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %q, %v", text, got, err)
		}
	}
}
