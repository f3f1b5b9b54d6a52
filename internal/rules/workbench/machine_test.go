package workbench

import (
	"os"
	"path/filepath"
	"testing"
)

func TestACaseSeesItsOwnFilesAndNoOthersInTemp(t *testing.T) {
	stray, err := os.MkdirTemp("/tmp", "guardexec-stray-") //nolint:usetesting // cases name /tmp, wherever TMPDIR points
	if err != nil {
		t.Skip(err)
	}
	defer os.RemoveAll(stray)
	if err := os.WriteFile(filepath.Join(stray, "a"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	machine, err := NewMachine()
	if err != nil {
		t.Fatal(err)
	}
	defer machine.Close()
	for path, want := range map[string]bool{"a": true, "/tmp": true, stray: false, stray + "/a": false} {
		input, err := machine.Input(t.Context(), Case{Command: "cat " + path, Files: map[string]string{"a": ""}})
		if err != nil {
			t.Fatal(err)
		}
		if got := input.Facts.Commands[0].Reads[0].Exists; got != want {
			t.Errorf("%s exists: %t", path, got)
		}
	}
}
