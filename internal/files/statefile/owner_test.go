package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAForeignFileIsNamedWithItsRemedy(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	keys := filepath.Join(home, "keys")
	if err := errors.Join(os.Mkdir(keys, 0o700), CheckOwners(home)); err != nil {
		t.Fatal(err)
	}
	denied := &fs.PathError{Op: "open", Path: filepath.Join(keys, "requester"), Err: syscall.EACCES}
	if err := Explain(denied); err.Error() != denied.Error() {
		t.Errorf("a file of the user's own: %v", err)
	}
	if err := os.Chown(keys, os.Geteuid()+1, -1); err != nil {
		t.Skipf("only root can give a file away: %v", err)
	}
	for _, err := range []error{Explain(denied), CheckOwners(home)} {
		if err == nil || !strings.Contains(err.Error(), keys+" belongs to") || !strings.Contains(err.Error(), "sudo chown -R 0 "+home) {
			t.Errorf("got %v", err)
		}
	}
}
