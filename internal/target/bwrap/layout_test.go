package bwrap

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheLayoutGivesEachPathItsAccess(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	setUp := exec.Command("sh", "-ec", `
		mkdir -p .ssh .aws state/keys forged; touch .ssh/known_hosts
		git init -q other; git init -q project; cd project
		git config core.hooksPath tools/hooks; mkdir -p tools/hooks .git/modules; git init -q --bare .git/modules/lib
		echo "gitdir: $HOME/other/.git" > ../forged/.git`)
	setUp.Dir, setUp.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	in := func(names string) (paths []string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, filepath.Join(home, name))
		}
		return paths
	}
	l, err := Config{Home: home, Workspace: in("project forged"), Guard: in("state"), Writable: in("state/keys"), Readable: in(".ssh/known_hosts state")}.layout()
	if err != nil {
		t.Fatal(err)
	}
	for want, names := range map[access]string{
		writable: "project/file project/.git/objects project/tools/other",
		frozen:   "project/.git/hooks/x project/.git/config project/.guardexec/policy project/tools/hooks/x project/.git/modules/lib/config forged/.git",
		hidden:   ".ssh/id_ed25519 .aws/credentials state/keys/x .cache/guardexec/sandbox/other",
		shown:    ".bashrc .ssh/known_hosts other/.git/objects",
	} {
		for _, path := range in(names) {
			if got := l.over(path).access; got != want {
				t.Errorf("%s has access %d, want %d", path, got, want)
			}
		}
	}
	for _, path := range in("project/.git project/.git/modules project/tools") {
		if l.over(path).path != path {
			t.Errorf("%s can be renamed", path)
		}
	}
}

func TestNothingCanBeWrittenBesideAWorkspaceInTemp(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	project := filepath.Join(dir, "project")
	if err := os.Mkdir(project, 0o700); err != nil {
		t.Fatal(err)
	}
	l, err := Config{Home: t.TempDir(), Workspace: []string{project}}.layout()
	if err != nil {
		t.Fatal(err)
	}
	if inside, beside := l.over(project+"/x").access, l.over(dir+"/x").access; inside != writable || beside == private || beside == writable {
		t.Errorf("the access is %d in the workspace and %d beside it", inside, beside)
	}
}

func TestHooksAreFrozenWhicheverConfigurationNamesThem(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	setUp := exec.Command("sh", "-ec", `
		git init -q project; cd project; mkdir global xdg included conditional plain; mkdir -p ../.config/git
		git config --global core.hooksPath global
		git config -f ../.config/git/config core.hooksPath '~/project/xdg'
		git config include.path ../shared.config; git config -f shared.config core.hooksPath included
		git config --global includeIf.onbranch:other.path more; git config -f ../more core.hooksPath conditional
		git config -f ../more --add core.hooksPath missing; git config --add include.path ../missing.config
		mkdir -p variable part/.husky .git/modules; git init -q --separate-git-dir .git/modules/part part
		git -C part config core.worktree ../../../part; git -C part config core.hooksPath .husky`)
	setUp.Dir, setUp.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	project := filepath.Join(home, "project")
	env := []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0=variable"}
	l, err := Config{Home: home, Env: env, Workspace: []string{project}, ProgramPath: os.Getenv("PATH")}.layout()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]access{
		"variable/x": frozen, "part/.husky/x": frozen, "part/x": writable,
		"global/x": frozen, "xdg/x": frozen, "included/x": frozen, "conditional/x": frozen, "shared.config": frozen, "plain/x": writable,
	} {
		if got := l.over(filepath.Join(project, name)).access; got != want {
			t.Errorf("%s has access %d, want %d", name, got, want)
		}
	}
	for _, name := range []string{"missing", "missing.config"} {
		if !slices.ContainsFunc(l.loose, func(p loosePath) bool { return p.path == filepath.Join(project, name) }) {
			t.Errorf("a command may make %s", name)
		}
	}
}
