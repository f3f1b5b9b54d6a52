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
	const workspace = "/home/user/project"
	if got, err := Trusted("testdata/formats/v1", workspace); err != nil || !strings.HasPrefix(got, "sha256:924ec107") {
		t.Errorf("the sample gave %q, %v", got, err)
	}
	state := t.TempDir()
	if err := statefile.Replace(path(state, workspace), []byte(`{"v":2,"digest":["sha256:1"]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Trusted(state, workspace); got != "" || err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a later one gave %q, %v", got, err)
	}
}
