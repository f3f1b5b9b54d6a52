package parse

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSharedZonesAreResolvedAgainAfterACommandThatCouldMoveThem(t *testing.T) {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	options := Options{Dir: top, Workspace: []string{top}, Guard: []string{top + "/own/keys"}, Zones: new(Zones)}
	read := func(argv ...string) Command {
		facts, err := Argv(t.Context(), argv, options)
		if err != nil {
			t.Fatal(err)
		}
		return facts.Commands[0]
	}
	if zone := read("cat", "real/keys").Reads[0].Zone; zone != ZoneWorkspace || options.Zones.known.Load() == nil {
		t.Fatalf("the zone is %q, or was not kept", zone)
	}
	read("ln", "-s", "real", "own")
	if err := os.Symlink("real", top+"/own"); err != nil {
		t.Fatal(err)
	}
	if zone := read("cat", "real/keys").Reads[0].Zone; zone != ZoneGuard {
		t.Errorf("the zone is %q", zone)
	}
}
