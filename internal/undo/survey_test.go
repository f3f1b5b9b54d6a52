package undo

import (
	"os"
	"testing"
)

func TestACrowdedFolderComesLast(t *testing.T) {
	t.Parallel()
	s := newSite(t, "echo .env > .gitignore; commit; mkdir set; for i in {0..1000}; do echo > set/$i; done; seq 99 | tee .env set/app.db notes >/dev/null")
	look := s.survey(plan{})
	defer look.git.Close()
	(&walk{survey: look, found: files{}, top: name(s.dir), root: root{Reach: tree}, scanning: true, left: maxEntries}).run()
	look.choose()
	if len(look.wanted) != 1005 {
		t.Fatalf("%d files are wanted", len(look.wanted))
	}
	for i, w := range look.wanted {
		if inCrowd := w.node.Size == 1; w.crowded != inCrowd || inCrowd != (i >= 4) {
			t.Fatalf("%s is number %d, crowded: %v", w.path, i, w.crowded)
		}
	}
}

func TestAStoreThatLostADirectory(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{draftsDir, objectsDir} {
		s := newSite(t, "put a b; sleep 0.05")
		s.run(opaque("true"))
		if err := os.RemoveAll(s.path(dir)); err != nil {
			t.Fatal(err)
		}
		before := s.state()
		s.mustUndo(s.run(opaque("rm a")))
		s.mustUndo(s.run("rm b"))
		s.wantState(before, "without "+dir)
	}
}

func TestAStoreThatCannotBeWrittenAsks(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("root can write anywhere")
	}
	s := newSite(t, "put a b")
	s.run("rm a")
	if err := os.Chmod(s.path(draftsDir), 0o500); err != nil {
		t.Fatal(err)
	}
	if unsaved := s.Unsaved(s.input("rm b"), s.within()); len(unsaved) != 1 {
		t.Errorf("got %+v", unsaved)
	}
}
