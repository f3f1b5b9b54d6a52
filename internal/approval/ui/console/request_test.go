package console

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/guardexec/guardexec/broker"
)

func TestAScriptReplacedByALinkShowsNoOtherFile(t *testing.T) {
	const script, private = "deploy web\n", "other text\n"
	dir := t.TempDir()
	file := broker.File{Path: filepath.Join(dir, "step.sh")}
	file.Content.Size, file.Content.SHA256 = int64(len(script)), fmt.Sprintf("%x", sha256.Sum256([]byte(script)))
	if err := errors.Join(os.WriteFile(file.Path, []byte(script), 0o600), os.WriteFile(filepath.Join(dir, "private"), []byte(private), 0o600)); err != nil {
		t.Fatal(err)
	}
	if text, err := readScript(file); text != script || err != nil {
		t.Errorf("the script: %q, %v", text, err)
	}
	if err := errors.Join(os.Remove(file.Path), os.Symlink("private", file.Path)); err != nil {
		t.Fatal(err)
	}
	if text, err := readScript(file); text != "" || !errors.Is(err, errChanged) {
		t.Errorf("the link: %q, %v", text, err)
	}
}
