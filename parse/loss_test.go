package parse_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/guardexec/guardexec/parse"
)

func TestADeletedPathHasTheStateOfWhatItHolds(t *testing.T) {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"own/a.db", "mixed/a.db", "mixed/theirs.txt", "logs/a.log", "node_modules/a.js"} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	options := parse.Options{Dir: dir, Workspace: []string{dir}, Made: func(path string) bool { return filepath.Base(path) == "a.db" }}
	for text, want := range map[string]parse.State{
		"rm own/a.db": parse.StateSession, "rm -r own": parse.StateSession, "rm -r mixed": parse.StateUntracked,
		"rm logs/*": parse.StateLog, "rm -r node_modules": parse.StateBuildOutput, "rm -r gone": parse.StateAbsent,
		"rm gone/*": parse.StateUnknown, "mv mixed/theirs.txt own; rm -r own": parse.StateUntracked,
		"mv mixed/theirs.txt own/; mv own logs/; rm -r logs": parse.StateUntracked,
	} {
		facts, err := parse.Text(t.Context(), text, options)
		if err != nil {
			t.Fatal(err)
		}
		if got := facts.Commands[len(facts.Commands)-1].Deletes[0].State; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
