package approval_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAStoredDenialKeepsAllItsFields(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	frozen, path := string(must(os.ReadFile("testdata/formats/v1/ticket-denied.json"))), ".local/state/guardexec/approvals/closed/7035f457"
	// Lifting it reads the ticket and writes it again.
	m.write(path, strings.Replace(frozen, `"lifted":true,`, "", 1))
	must(m.requests().Lift(t.Context(), "7035"))
	_, optional, _ := strings.Cut(strings.TrimSuffix(frozen, "}"), `"deed":`)
	if saved := string(must(os.ReadFile(filepath.Join(m.home, path)))); optional == "" || !strings.Contains(saved, optional) {
		t.Errorf("got %s, want it to hold %s", saved, optional)
	}
}
