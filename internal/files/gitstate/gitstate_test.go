package gitstate

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// project runs a script in a new directory, and returns that.
func project(t testing.TB, script string) string {
	t.Helper()
	testbin.Need(t, "git", "bash")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-ec", `put() { for f; do mkdir -p "$(dirname "$f")"; echo "$f" >> "$f"; done; }
save() { git add -A; git commit -qm next; }
`+script)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.test",
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return dir
}

// wantStates checks each file by name, and that a listing holds just the unsaved ones.
func wantStates(t *testing.T, dir string, want map[State]string) {
	t.Helper()
	named, whole := New(), New()
	defer named.Close()
	defer whole.Close()
	unsaved, listed := map[string]State{}, map[string]State{}
	for state, names := range want {
		for name := range strings.FieldsSeq(names) {
			if got := named.State(dir + "/" + name); got != state {
				t.Errorf("%s is %q, want %q", name, got, state)
			}
			if state.Unsaved() {
				unsaved[name] = state
			}
		}
	}
	listing := whole.Unsaved(dir, Scope{})
	for _, file := range listing.Files {
		listed[strings.TrimPrefix(file.Path, dir+"/")] = file.State
	}
	if diff := cmp.Diff(unsaved, listed); diff != "" || listing.Incomplete {
		t.Errorf("incomplete: %v; listing (-want +got):\n%s", listing.Incomplete, diff)
	}
}

func TestStatesInEachFormatOfRepository(t *testing.T) {
	t.Parallel()
	for name, format := range map[string]struct{ init, then string }{
		"loose":     {},
		"packed":    {then: "git gc -q --aggressive"},
		"by id":     {then: "git -c repack.useDeltaBaseOffset=false repack -qadf"},
		"version 4": {then: "git update-index --index-version 4"},
		"sha256":    {init: "--object-format=sha256", then: "git gc -q"},
		"detached":  {then: "git checkout -q --detach"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := project(t, `git init -q `+format.init+`
mkdir many; for i in {1..600}; do echo same > many/$i; done
put same touched edited staged reverted hidden mode uncached a/b/deep a/b/edited; ln -s same link; ln -s same relinked
printf '*.log\n!keep.log\ndata/\n' > .gitignore; save; put many/1; save; put many/2; save; git reset -q --hard HEAD~1
put edited staged reverted hidden a/b/edited new added meant many/599 run.log keep.log data/x/y
git add staged reverted added; git add -N meant; echo reverted > reverted; git rm -q --cached uncached
git update-index --assume-unchanged hidden; touch touched; chmod +x mode; ln -sf edited relinked; mkfifo pipe
`+format.then)
			wantStates(t, dir, map[State]string{
				Committed: "same touched link a/b/deep many/1 many/300 many/600 .gitignore",
				Modified:  "edited staged reverted hidden mode uncached relinked a/b/edited added meant many/599",
				Untracked: "new keep.log", Ignored: "run.log data/x/y", Absent: "gone same/below",
			})
		})
	}
}

func TestWorktreesAndSubmodulesHaveTheirOwnState(t *testing.T) {
	t.Parallel()
	wantStates(t, project(t, `git init -q; put a b; echo trees > .gitignore; save; git worktree add -q trees/one
git init -q lib; (cd lib; put c d; save); git submodule -q add ./lib lib; git commit -qm lib; git submodule -q absorbgitdirs
put trees/one/a trees/one/new lib/c`), map[State]string{
		Committed: "a trees/one/b lib/d", Modified: "trees/one/a lib/c", Untracked: "trees/one/new",
	})
}

func TestWhatCannotBeReadIsUnsaved(t *testing.T) {
	t.Parallel()
	for script, state := range map[string]State{
		"rm -rf .git": Untracked, "rm -rf .git/objects/??": Modified, "truncate -s 40 .git/index": Modified,
		"git update-index --split-index": Modified, "rm .git/index; mkfifo .git/index": Modified, "git checkout -q --orphan new": Modified,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			wantStates(t, project(t, "git init -q; put a; save; "+script), map[State]string{state: "a"})
		})
	}
}

func TestBuildOutputNeedsEvidence(t *testing.T) {
	t.Parallel()
	wantStates(t, project(t, `git init -q; printf '/dist\n/tools/bin\n/results\n' > .gitignore
put bin/tool.py api/a.csproj node_modules/patched.js; save
put bin/new.py build/notes.md build/app.wasm dist/app.js dist/a/b/c/d.js dist/live.db api/bin/a.json api/obj/b tools/bin/ship.sh
put results/run.csv node_modules/{patched.js,x/cache.db} src/a.pyc env/{pyvenv.cfg,lib/a.py} out/{CMakeCache.txt,CMakeLists.txt}
printf '\177ELF' > bin/server`), map[State]string{
		BuildOutput: "build/app.wasm dist/app.js dist/a/b/c/d.js api/bin/a.json api/obj/b node_modules/x/cache.db src/a.pyc env/lib/a.py bin/server",
		Committed:   "bin/tool.py", Modified: "node_modules/patched.js",
		Untracked: "bin/new.py build/notes.md out/CMakeCache.txt out/CMakeLists.txt", Ignored: "dist/live.db tools/bin/ship.sh results/run.csv",
	})
}

func TestAListingStopsAtItsLimit(t *testing.T) {
	t.Parallel()
	view := New()
	defer view.Close()
	if got := view.Unsaved(project(t, "put a b c/d"), Scope{Limit: 2}); len(got.Files) != 2 || !got.Incomplete {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkLargeRepository(b *testing.B) {
	dir := project(b, `git init -q; for d in {1..500}; do mkdir d$d; for f in {1..100}; do echo $f > d$d/file$f.txt; done; done
sleep 1; save; put d{1..5}/file1.txt d{6..10}/new`)
	for name, look := range map[string]func(*View){
		"named file": func(v *View) { v.State(dir + "/d499/file50.txt") },
		"listing":    func(v *View) { v.Unsaved(dir, Scope{}) },
		"git status": func(*View) { _ = exec.Command("git", "-C", dir, "status", "--porcelain").Run() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				view := New()
				look(view)
				view.Close()
			}
		})
	}
}
