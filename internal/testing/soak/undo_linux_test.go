package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// Each kill waits for a sign that the save or the restore has got so far, so a slow machine is hit in the same places.
func TestNoFileIsLostWhenASaveOrAnUndoIsKilled(t *testing.T) {
	const files = 120
	rounds := 3
	if *full {
		rounds = 100
	}
	adoptOrphans(t)
	s := &soak{t: t, user: testbin.NewUser(t)}
	random := rand.New(rand.NewPCG(*seed, 0))
	data, objects := filepath.Join(s.user.Project, "data"), filepath.Join(s.user.Home, ".local/state/guardexec/undo/objects")
	wipe := []string{"run", "--wait", "0s", "--", "rm"}
	for i := range files {
		wipe = append(wipe, fmt.Sprint("data/", i))
	}
	var saves, restores int
	for round := range rounds {
		content := func(i int) string { return strings.Repeat(fmt.Sprintln(round, i), 4000) }
		for i := range files {
			if err := os.MkdirAll(data, 0o755); err != nil || os.WriteFile(fmt.Sprint(data, "/", i), []byte(content(i)), 0o640) != nil {
				t.Fatal("writing the files:", err)
			}
		}
		// whole counts the files, each of which must be all there or not at all.
		whole := func() (count int) {
			for i := range files {
				if got, err := os.ReadFile(fmt.Sprint(data, "/", i)); err == nil && string(got) != content(i) {
					t.Fatalf("round %d: file %d is torn", round, i)
				} else if err == nil {
					count++
				}
			}
			return count
		}
		if s.killAt(objects, entriesIn(objects)+1+random.IntN(files/2), wipe...) {
			saves++
		}
		s.checkNoProcessIsLeft()
		if whole() == files {
			s.user.Must(t, wipe...)
		}
		id, _, _ := strings.Cut(s.user.Must(t, "changes", "--limit", "1"), " ")
		if s.killAt(data, 1+random.IntN(files/2), "undo", id) {
			restores++
		}
		whole()
		s.user.Must(t, "undo", id)
		if whole() != files || entriesIn(data) != files {
			t.Fatalf("round %d: %d of %d files are back, among %d", round, whole(), files, entriesIn(data))
		}
	}
	s.user.Must(t, "audit", "verify")
	s.checkNoProcessIsLeft()
	t.Logf("killed in %d rounds: %d saves, %d restores", rounds, saves, restores)
}

func entriesIn(dir string) int {
	entries, _ := os.ReadDir(dir)
	return len(entries)
}

// killAt kills guardexec once dir has so many entries, and reports whether it had not ended by then.
func (s *soak) killAt(dir string, entries int, args ...string) bool {
	cmd := s.user.Command(args...)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(ended) == 0 && entriesIn(dir) < entries {
		time.Sleep(200 * time.Microsecond)
	}
	_ = cmd.Process.Kill()
	<-ended
	return !cmd.ProcessState.Exited()
}
