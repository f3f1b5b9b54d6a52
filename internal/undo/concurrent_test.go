package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// neighbour is another workspace, at a path below the home, that shares the store.
func (s *site) neighbour(path, script string) *site {
	s.requests += 0x100
	other := *s
	other.dir, other.requests = s.home+"/"+path, s.requests<<4
	s.sh("mkdir -p " + other.dir)
	other.sh(script)
	return &other
}

func TestAnUndoWaitsOnlyForThoseThatItCouldMeet(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a inner/a ../shared/a ../shared/b")
	busy, err := s.read(s.run("rm a inner/a ../shared/a"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		workspace, command string
		waits              bool
	}{
		{"project2", "echo > a", false},
		{"other", "rm ../shared/b", false},
		{"other", "echo > ../shared/a", true},
		{"other", "echo > b; echo > ../project/b", true},
		{"project/inner", "echo > a", true},
		{".", "echo > x; echo > project/x", true},
		{".", "echo > y", false},
	} {
		other := s.neighbour(c.workspace, "")
		id := other.run(c.command)
		endTurn, err := s.takeTurn(t.Context(), s.dir)
		if err != nil {
			t.Fatal(err)
		}
		release, err := s.claim(t.Context(), busy)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if c.waits {
			time.AfterFunc(20*time.Millisecond, cancel)
		}
		if _, err := s.Undo(ctx, Query{ID: id}, Options{}); c.waits != strings.Contains(fmt.Sprint(err), "another undo may be at work") || !c.waits && err != nil {
			t.Errorf("%s in %s: %v", c.command, c.workspace, err)
		}
		cancel()
		release()
		endTurn()
		other.mustUndo(id)
	}
}

func TestConcurrentUndosLoseNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	var group sync.WaitGroup
	start := make(chan struct{})
	for i := range 8 {
		// All need the same object, and every other workspace lies in the one before.
		own := s.neighbour(fmt.Sprint("w", i/2, strings.Repeat("/inner", i%2)), "put a b")
		own.run("rm a; echo new > b")
		// Each takes back the one before, so an odd number leaves the files restored.
		var undos sync.WaitGroup
		for range 3 {
			undos.Go(func() {
				<-start
				if outcome, err := own.undo("", Options{}); err != nil || len(outcome.Files) != 2 {
					t.Errorf("%s: %+v, %v", own.dir, outcome, err)
				}
				_ = os.WriteFile(s.path(growthFile), []byte("@0\n"), 0o600) // pruning is due
			})
		}
		group.Go(func() {
			undos.Wait()
			own.wantFile("a", "a\n")
			own.wantFile("b", "b\n")
		})
	}
	close(start)
	group.Wait()
}

func TestOtherWorkspacesRecordsAreNotRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a")
	foreign := s.neighbour("other", "put a").run("rm a")
	id := s.run("rm a")
	read := func() (ids string) {
		for _, r := range s.shelf().of(s.dir) {
			ids += r.ID + " "
		}
		return ids
	}
	for _, journal := range []string{"", "1 " + id + "\n1 " + foreign + "\n", "1 " + id + " abc1 " + foreign + " 12345678\n"} {
		if err := os.WriteFile(s.path(journalFile), []byte(journal), 0o600); err != nil || read() != id+" "+foreign+" " {
			t.Errorf("with the journal %q, these are read: %s, %v", journal, read(), err)
		}
	}
	if err := s.prune(t.Context()); err != nil || read() != id+" " {
		t.Errorf("after pruning, these are read: %s, %v", read(), err)
	}
	// Reading either of these would now show.
	for _, id := range []string{foreign, s.neighbour("other", "put a").run("rm a")} {
		s.sh("echo damaged > " + s.recordFile(id))
	}
	if entries, warning, err := s.List(t.Context(), Query{Workspace: s.dir}, ListOptions{}); len(entries) != 1 || warning != nil || err != nil {
		t.Error(entries, warning, err)
	}
	s.mustUndo("")
	s.wantFile("a", "a\n")
}

func TestAnOpenRequestIsNotBlamedForAnotherWorkspaces(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a inner/b")
	id := s.start(opaque("rm a"))
	s.neighbour("project/inner", "").run("echo new > b")
	s.mustUndo(id)
	s.wantFile("a", "a\n")
	s.wantFile("inner/b", "new\n")
}

func TestAKilledUndosDraftIsRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a b")
	s.run("rm a")
	killed, err := s.read(s.begin("rm b"))
	if err != nil {
		t.Fatal(err)
	}
	killed.Undoes, killed.Hooked = "0001", false
	draft := draftOf(name(s.dir + "/b"))
	if err := errors.Join(s.write(killed), os.WriteFile(draft, []byte("half"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if s.mustUndo(""); sizeOf(draft) > 0 {
		t.Error("it is still there")
	}
}
