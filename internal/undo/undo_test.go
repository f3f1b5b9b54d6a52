package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/secrets"
)

func TestCommandsAreUndone(t *testing.T) {
	t.Parallel()
	const many = "mkdir many; for i in {1..70}; do echo $i > many/$i; done; "
	for _, c := range []struct{ setUp, command, then string }{
		{setUp: "put a b c", command: "for f in a b c; do mv $f z; done"},
		{setUp: "put a; ln -s a l", command: "sed -i s/a/b/ l"},
		{setUp: "put d/a", command: "ln -sfn x d"},
		{setUp: "put d/a; ln -s a d/l", command: "mv d/l d/m; echo new > d/m"},
		{setUp: "put a; ln a b", command: "echo new > a"},
		{setUp: "put a", command: "gzip a"},
		{setUp: "mkdir -p a/b/c", command: "rmdir -p a/b/c"},
		{setUp: "put d/x; chmod 555 d", command: "chmod 755 d && rm -r d && echo > d"},
		{setUp: `put $'d/\xff'; ln -s $'\xfe' d/l`, command: "rm -r d"},
		{setUp: "put d/x ../outside/x", command: "rm -r d; ln -s ../outside d"},
		{setUp: "put lib/a; (cd lib; commit)", command: "rm -rf lib"},
		{setUp: "put p/node_modules/x p/a", command: "mv p q"},
		{setUp: "put d/a d/sub/b; ln d/a d/c; chmod 555 d/sub; sleep .03", command: "mv d e; chmod 600 e/a; echo > d"},
		{setUp: "put a b c; sleep .03", command: "mv a x; mv b a; mv c y; echo new >> y"},
		{setUp: "put a; touch -r a t; sleep .03", command: "mv a x; echo b > x; touch -r t x"},
		{setUp: "put a b; echo .env > .gitignore; commit; put a new staged .env; git add staged", command: "git reset -q --hard; git clean -qfdx", then: "git gc -q --prune=now"},
		{setUp: many + "chmod 600 many/1; commit; sleep .03", command: opaque("rm -r many"), then: "mv .git ../gone"},
		{setUp: many + `echo '* text eol=crlf' > .gitattributes; commit; rm many/*; git checkout -q .; sleep .03`, command: opaque("rm many/3")},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, c.setUp)
			before := s.state()
			s.run(c.command)
			after := s.state()
			if cmp.Equal(before, after) {
				t.Fatal("the command changed nothing")
			}
			s.sh(c.then)
			s.mustUndo("")
			s.wantState(before, "after the undo")
			s.mustUndo("")
			s.wantState(after, "after undoing the undo")
		})
	}
}

func TestOnlyWhatIsNeededIsCopied(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mkdir many; for i in {1..300}; do echo $i > many/$i; done; commit; put many/1 new node_modules/x; sleep .03")
	s.run("cat new | wc -l; git status >/dev/null; ls -R")
	if _, err := os.Stat(s.path()); err == nil {
		t.Error("a command that only reads made a store")
	}
	for range 2 {
		if s.run(opaque("true")); s.objects() != 3 {
			t.Errorf("%d objects, want two files and a listing", s.objects())
		}
	}
	_ = filepath.WalkDir(s.path(), func(path string, entry fs.DirEntry, _ error) error {
		if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return nil
	})
	// What was left with git is copied once git no longer has it.
	s.sh("git update-ref -d HEAD; git rm -qrf --cached .; git reflog expire --expire=now --all; git gc -q --prune=now")
	s.run(opaque("rm many/2"))
	s.mustUndo("")
	s.wantFile("many/2", "2\n")
}

func TestAMoveIsUndoneByMoving(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put d/a d/b d/c; sleep .03")
	was := look(name(s.dir + "/d/a"))
	id := s.run("mv d e")
	s.mustUndo(id, "d/c")
	s.wantFile("e/c", "d/c\n")
	s.sh("echo later >> e/b")
	_, err := s.undo(id, Options{})
	wantConflict(t, err, "e/b")
	if _, err := s.undo(id, Options{Force: true}); err != nil {
		t.Fatal(err)
	}
	s.wantFile("d/b", "d/b\n")
	if now := look(name(s.dir + "/d/a")); !now.sameFile(&was) {
		t.Errorf("%+v is a copy of %+v", now, was)
	}
}

func wantConflict(t *testing.T, err error, path string) {
	t.Helper()
	if conflict, ok := errors.AsType[*ConflictError](err); !ok || len(conflict.Files) != 1 || conflict.Files[0].Path != path {
		t.Fatalf("got %v, want a conflict over %s", err, path)
	}
}

func TestLaterWorkNeedsForceAndSurvivesIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a b")
	id := s.run("echo new > a; rm b; mkdir d; echo made > d/x")
	s.sh("put a d/later")
	later := s.state()
	_, err := s.undo(id, Options{})
	wantConflict(t, err, "a")
	if outcome, err := s.undo(id, Options{Force: true, DryRun: true}); err != nil || len(outcome.Files) != 4 {
		t.Fatal(outcome, err)
	}
	s.wantState(later, "after a refusal and a dry run")
	forced, err := s.undo(id, Options{Force: true})
	if err != nil {
		t.Fatal(err)
	}
	s.wantFile("a", "a\n")
	s.wantFile("d/later", "d/later\n")
	s.mustUndo(forced.ID)
	s.wantState(later, "after undoing the undo")
	s.mustUndo(id, "b")
	s.wantFile("b", "b\n")
	s.wantFile("a", "new\na\n")
}

func TestUndoNeverWritesThroughALaterLink(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put d/x ../outside/x")
	id := s.run("rm d/x")
	s.sh("rmdir d; ln -s ../outside d")
	if outcome, err := s.undo(id, Options{Force: true}); err != nil || len(outcome.Left) != 1 {
		t.Fatal(outcome, err)
	}
	s.wantFile("../outside/x", "../outside/x\n")
}

func TestWithNoClosingCall(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a b c")
	first := s.start(opaque("rm a"))
	s.start(opaque("echo new > b"))
	s.mustUndo(first)
	s.wantFile("a", "a\n")
	s.wantFile("b", "new\n")

	removal := s.start("rm c")
	s.sh("echo later > c")
	_, err := s.undo(removal, Options{})
	wantConflict(t, err, "c")
}

func TestALongRequestIsNotBlamedForOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a b")
	job := s.start(opaque("rm a"))
	s.run("echo new > b; echo made > c")
	if diff := cmp.Diff(&api.Changes{Removed: []string{"a"}, Overwritten: []string{}, NotKept: []string{}, Undo: "guardexec undo " + job}, s.end(job)); diff != "" {
		t.Error(diff)
	}
	s.mustUndo(job)
	s.wantFile("b", "new\n")
	s.wantFile("c", "made\n")

	earlier := s.begin("echo side > b")
	script := s.begin(opaque("true"))
	s.sh("echo side > b")
	s.end(earlier)
	s.end(script)
	_, err := s.undo(script, Options{})
	wantConflict(t, err, "b")
}

func TestAnApprovedExecKeepsWhatItFinds(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a ../outside")
	id := s.begin(opaque("true"))
	s.sh("put a")
	exec := s.input("rm a ../outside")
	exec.Request.Intercepted = true
	if err := s.Begin(t.Context(), Request{ID: id, Input: exec, Workspace: s.within()}); err != nil {
		t.Fatal(err)
	}
	s.sh("rm a ../outside")
	s.end(id)
	entries, _, err := s.List(t.Context(), Query{Workspace: s.dir}, ListOptions{})
	if err != nil || len(entries) != 2 {
		t.Fatal(entries, err)
	}
	s.mustUndo(s.mustUndo(entries[0].ID).ID)
	s.mustUndo(id)
	s.wantFile("a", "a\n")
	s.wantFile("../outside", "../outside\n")
	if _, err := s.undo(entries[0].ID, Options{Force: true}); err != nil {
		t.Fatal(err)
	}
	s.wantFile("a", "a\na\n")
}

func TestWhatIsTooLarge(t *testing.T) {
	t.Parallel()
	s := newSite(t, "seq 999 > saved; commit; put small; mkdir d; seq 1000 | tee big d/big big.log >/dev/null")
	s.settings.Undo.MaxFileSize = 1000
	for command, want := range map[string]string{
		"rm big": "big", "echo > big": "big", "rm -r d": "d/big", "mv small big": "big", "mv big x; rm x": "big", "rm b?g": "big",
		"mv big x; mv small x": "big", "mv big d/x; rm d/x": "big", "mv big x && mv d e && echo > small": "",
		"git mv big x": "", "git mv -f small big": "big",
		"rm small saved": "", "mv big x": "", "chmod +x big": "", "echo >> big.log": "", "cat big": "", "make": "",
	} {
		var got string
		for _, file := range s.Unsaved(s.input(command), s.within()) {
			got += strings.TrimPrefix(file.Path, s.dir+"/")
		}
		if got != want {
			t.Errorf("%s: %q cannot be saved, want %q", command, got, want)
		}
	}
	if err := s.Begin(t.Context(), Request{ID: "ff", Input: s.input("rm big"), Workspace: s.within()}); err == nil {
		t.Error("a file that grew after the verdict did not stop the command")
	}
	before := s.state()
	s.mustUndo(s.run("mv big small"))
	s.mustUndo(s.run("mv d e"))
	s.wantState(before, "after moves")

	outcome, err := s.undo(s.run("cp big copy"), Options{Force: true})
	if _, statErr := os.Stat(s.dir + "/copy"); err != nil || len(outcome.Left) != 1 || statErr != nil {
		t.Errorf("undo must leave what it cannot save: %+v, %v", outcome, err)
	}
	id := s.start("head -c 9 big > part; rm big")
	if report := s.end(id); !cmp.Equal(report.NotKept, []string{"big"}) {
		t.Errorf("got %+v", report)
	}
	_, err = s.undo(id, Options{})
	wantConflict(t, err, "part")
}

func TestTheStorePrunesItself(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.settings.Undo.MaxSize = 64 << 10
	var ids []string
	for i := range 12 {
		s.sh(fmt.Sprintf("yes %d | head -c 16000 > a || :", i))
		ids = append(ids, s.run("rm a"))
	}
	if s.objects() > 4 {
		t.Errorf("%d objects of 16 KB are within 64 KB", s.objects())
	}
	if _, err := s.undo(ids[0], Options{}); !errors.Is(err, ErrNoRequest) {
		t.Errorf("the oldest: %v", err)
	}
	s.mustUndo(ids[11])
	s.settings.Undo.MaxAge = config.Duration(time.Nanosecond)
	if entries, _, err := s.List(t.Context(), Query{Workspace: s.dir}, ListOptions{}); err != nil || len(entries)+s.objects() > 0 {
		t.Errorf("past max_age: %v, %d objects, %v", entries, s.objects(), err)
	}
}

func TestConcurrentRequestsAndPruningLoseNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put 0 1 2 3 4 5")
	before := s.state()
	var group sync.WaitGroup
	for i := range 6 {
		own := *s
		own.requests = i
		group.Go(func() {
			own.run(fmt.Sprint("rm ", i))
			_ = os.WriteFile(s.path(growthFile), []byte("@0\n"), 0o600)
			s.pruneIfDue(t.Context())
		})
	}
	group.Wait()
	for i := range 6 {
		s.mustUndo(fmt.Sprintf("%04x", i+1))
	}
	s.wantState(before, "after undoing each")
}

func TestADamagedCopyOverwritesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a")
	id := s.run("echo new > a")
	s.sh("sed -i s/a/b/ " + s.path(objectsDir) + "/*")
	if outcome, err := s.undo(id, Options{}); err != nil || len(outcome.Left) != 1 {
		t.Fatal(outcome, err)
	}
	s.wantFile("a", "new\n")
}

func TestDiffsHideSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t, `printf 'TOKEN=hunter2\nhunter3==\n' > .env; echo hunter4 > denied; printf 'plain\nstored-value\n' > a; echo hunter5 > ../outside`)
	s.run("mv .env moved")
	s.run("rm moved denied ../outside; echo new > a")
	entries, _, err := s.List(t.Context(), Query{Workspace: s.dir}, ListOptions{Diffs: &Diffs{
		Masker:  secrets.NewMasker([]secrets.Secret{{Name: "S", Value: "stored-value"}}),
		MayRead: func(path string) bool { return !strings.HasSuffix(path, "denied") },
	}})
	all := fmt.Sprint(entries)
	if err != nil || strings.Contains(all, "hunter") || strings.Contains(all, "stored-value") ||
		!strings.Contains(all, "-TOKEN=[masked]\n") || !strings.Contains(all, "-plain\n") || !strings.Contains(all, "+new\n") {
		t.Errorf("%v:\n%s", err, all)
	}
}

func TestManySmallDiffsEndToo(t *testing.T) {
	t.Parallel()
	asked := 0
	differ := newSite(t, "").differ(&record{Workspace: "/p"}, nil, &Diffs{
		Masker: secrets.NewMasker(nil), MayRead: func(string) bool { asked++; return true },
	})
	var last string
	for range 3000 {
		last = differ(change{Path: "/p/a", After: node{Kind: link, Target: "b"}})
	}
	if asked > maxDiffs/perDiff || !strings.Contains(last, "too much to show") {
		t.Errorf("the policy was asked %d times, and the last diff is %q", asked, last)
	}
}

func TestASessionReachesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a b")
	own := s.run("rm a")
	s.session = "two"
	other := s.run("rm b")
	s.session = "one"
	for arguments, want := range map[string]bool{
		"undo": true, "undo " + other: true, "undo 0": true, "undo $ID": true, "changes --diff": true, "changes " + other: true, "undo --session two": true,
		"undo " + own: false, "undo --session one": false, "changes": false, "changes --diff " + own: false,
	} {
		if got := s.Foreign(s.input("guardexec " + arguments)); got != want {
			t.Errorf("%s: foreign is %v", arguments, got)
		}
	}
	q := Query{ID: other, Workspace: s.dir, Session: "one", Confined: true}
	if _, err := s.Undo(t.Context(), q, Options{Force: true}); !errors.Is(err, ErrNoRequest) {
		t.Errorf("got %v", err)
	}
	q.ID = ""
	if outcome, err := s.Undo(t.Context(), q, Options{}); err != nil || outcome.Undoes != own {
		t.Error(outcome, err)
	}
}

func TestWhatASessionHasMade(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put theirs edited")
	s.run("mkdir -p own/d mixed; echo 1 > own/d/x; echo 2 > touched; echo 3 > again; mv theirs moved; echo 4 > edited")
	s.run("echo 5 > again")
	s.sh("sleep .02; put touched mixed/theirs")
	made := MadeBy(s.settings, "", "one")
	for path, want := range map[string]bool{"own": true, "own/d/x": true, "again": true, "touched": false, "mixed": false, "moved": false, "edited": false} {
		if got := made.Has(s.dir + "/" + path); got != want {
			t.Errorf("%s: made is %v", path, got)
		}
	}
	if MadeBy(s.settings, "", "two").Has(s.dir + "/own") {
		t.Error("another session has the credit")
	}
}

func TestWhatACommandWithSecretsWroteIsNotCopied(t *testing.T) {
	t.Parallel()
	s := newSite(t, "put a")
	input := s.input("echo hunter2 > a")
	input.Request.SecretRefs, input.Request.Command = []string{"TOKEN"}, "echo $TOKEN > a"
	if err := s.Begin(t.Context(), Request{ID: "ff", Input: input, Workspace: s.within()}); err != nil {
		t.Fatal(err)
	}
	s.sh("echo hunter2 > a")
	s.end("ff")
	s.sh("! grep -r hunter2 " + s.path())
	s.mustUndo("ff")
	s.wantFile("a", "a\n")
}

func TestAVerdictWaitsForNoWalkOfTheMachine(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	for path, r := range planOf(s.input("chmod -R u+r / /usr ~").Facts, s.within()).Named {
		if r.Reach != itself {
			t.Errorf("%s is walked", path)
		}
	}
}
