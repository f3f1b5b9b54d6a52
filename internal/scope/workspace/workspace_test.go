package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// newHome runs a set-up script in a new home and returns the home's real path.
func newHome(t *testing.T, script string) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const repo = `repo() { git init -q "$1"; git -C "$1" -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start; }; `
	cmd := exec.Command("bash", "-ec", repo+script)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return home
}

func TestTheWorkspaceIsFoundAsDocumented(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ script, named, launch, want string }{
		"git root":                 {"repo app; mkdir -p app/a/b", "", "app/a/b", "app"},
		"no repository":            {"mkdir -p app/a", "", "app/a", "app/a"},
		"named, through a link":    {"repo app; mkdir app/a; ln -s app/a link", "link", ".", "app/a"},
		"the home never counts":    {"true", "", ".", ""},
		"nor when it is named":     {"mkdir app", "..", "app", ""},
		"nor the root":             {"true", "/", ".", ""},
		"a repository of dotfiles": {"repo .; mkdir app", "", "app", "app"},
		"worktrees":                {"repo app; git -C app worktree add -q ../fix", "", "app", "app fix"},
		"from a worktree":          {"repo app; git -C app worktree add -q ../fix; git -C app worktree add -q ../new", "", "fix", "fix app new"},
		"a claimed worktree":       {"repo app; repo other; mkdir -p app/.git/worktrees/x; echo $PWD/other/.git > app/.git/worktrees/x/gitdir", "", "app", "app"},
		"a claimed repository":     {"repo other; git -C other worktree add -q ../fix; mkdir app; cp fix/.git app/.git", "", "app", "app"},
		"a linked repository":      {"repo other; git -C other worktree add -q ../fix; mkdir app; ln -s ../other/.git app/.git", "", "app", "app"},
	} {
		home := newHome(t, test.script)
		found, err := Find(test.named, filepath.Join(home, test.launch), home, nil)
		if got := strings.ReplaceAll(strings.Join(found.Dirs, " "), home+"/", ""); err != nil || got != test.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
}

func TestExtraDirectoriesJoinExceptTheHome(t *testing.T) {
	t.Parallel()
	home := newHome(t, "mkdir app lib")
	found, err := Find("", home+"/app", home, []string{home + "/lib", home, "/", home + "/gone"})
	if want := []string{home + "/app", home + "/lib"}; err != nil || !slices.Equal(found.Dirs, want) {
		t.Fatalf("got %v, %v", found.Dirs, err)
	}
	if !found.Contains(home+"/lib/x") || found.Contains(home+"/library") {
		t.Error("Contains must compare whole names")
	}
}

func TestRealDirFollowsLinksBeforeDotDot(t *testing.T) {
	t.Parallel()
	home := newHome(t, "mkdir -p app out/deep; ln -s ../out/deep app/link; touch app/file")
	if got, err := RealDir("directory", home+"/app", "link/.."); err != nil || got != home+"/out" {
		t.Errorf("got %s, %v", got, err)
	}
	for path, want := range map[string]string{"gone": "does not exist", "file": "is not a directory"} {
		if _, err := RealDir("directory", home+"/app", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
