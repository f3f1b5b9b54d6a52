package undo

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// A site is a throw-away home with a project, in which commands really run.
type site struct {
	Store
	t         *testing.T
	home, dir string
	session   string
	requests  int
}

func newSite(t *testing.T, script string) *site {
	t.Helper()
	testbin.Need(t, "bash", "git")
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := &site{t: t, home: home, dir: home + "/project", session: "one"}
	dirs, err := config.FindDirs(s.env(), config.Dirs{System: home + "/etc"})
	if err != nil || os.Mkdir(s.dir, 0o755) != nil {
		t.Fatal(err)
	}
	if s.settings, err = config.Load(dirs); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", home).Run() })
	s.sh(script)
	return s
}

func (s *site) env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.test",
	}
}

func (s *site) bash(script string) ([]byte, error) {
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Env = s.dir, s.env()
	return cmd.CombinedOutput()
}

// sh runs a script that guardexec knows nothing of.
func (s *site) sh(script string) {
	s.t.Helper()
	const helpers = `set -e; put() { for f; do [[ $f != */* ]] || mkdir -p "${f%/*}"; echo "$f" >> "$f"; done; }
commit() { git init -q --template=; git add -A; git commit -qm next --allow-empty; }
`
	if output, err := s.bash(helpers + script); err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (s *site) within() workspace.Workspace {
	return workspace.Workspace{Root: s.dir, Dirs: []string{s.dir}}
}

func (s *site) input(command string) policy.Input {
	s.t.Helper()
	facts, err := parse.Text(s.t.Context(), command, parse.Options{Dir: s.dir, Home: s.home, Workspace: []string{s.dir}, Env: s.env()})
	if err != nil {
		s.t.Fatal(err)
	}
	return policy.Input{Facts: facts, Request: policy.Request{Command: command, Session: s.session, Workspace: s.dir, Home: s.home}}
}

// begin is the first hook call.
func (s *site) begin(command string) (id string) {
	s.t.Helper()
	s.requests++
	id = fmt.Sprintf("%04x", s.requests)
	input := s.input(command)
	warned := len(s.Unsaved(input, s.within())) > 0
	if err := s.Begin(s.t.Context(), Request{ID: id, Input: input, Workspace: s.within(), Hooked: true, Warned: warned}); err != nil {
		s.t.Fatal(err)
	}
	return id
}

// start runs a command whose end is not reported. It may fail.
func (s *site) start(command string) (id string) {
	s.t.Helper()
	id = s.begin(command)
	_, _ = s.bash(command)
	return id
}

func (s *site) end(id string) *api.Changes {
	s.t.Helper()
	report, err := s.End(s.t.Context(), id)
	if err != nil {
		s.t.Fatal(err)
	}
	return report
}

func (s *site) run(command string) (id string) {
	s.t.Helper()
	id = s.start(command)
	s.end(id)
	return id
}

// opaque turns a script into a command whose facts name no file.
func opaque(script string) string {
	return `"$(echo bash | cat)" -c '` + strings.ReplaceAll(script, "'", `'\''`) + "'; make --version >/dev/null 2>&1; ./absent 2>/dev/null"
}

func (s *site) undo(id string, options Options, paths ...string) (Outcome, error) {
	q := Query{ID: id, Workspace: s.dir}
	for _, path := range paths {
		q.Paths = append(q.Paths, s.dir+"/"+path)
	}
	return s.Undo(s.t.Context(), q, options)
}

func (s *site) mustUndo(id string, paths ...string) Outcome {
	s.t.Helper()
	outcome, err := s.undo(id, Options{}, paths...)
	if err != nil || len(outcome.Left) > 0 {
		s.t.Fatalf("undoing %s: %v, left %+v", id, err, outcome.Left)
	}
	return outcome
}

// state describes every byte, mode and link of the project.
func (s *site) state() map[string]string {
	s.t.Helper()
	state := map[string]string{}
	err := filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if path == s.dir+"/.git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		}
		state[strings.TrimPrefix(path, s.dir+"/")] = fmt.Sprint(info.Mode(), " ", content)
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return state
}

func (s *site) wantState(want map[string]string, when string) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.state()); diff != "" {
		s.t.Fatalf("%s (-want +got):\n%s", when, diff)
	}
}

func (s *site) wantFile(path, want string) {
	s.t.Helper()
	if got, _ := os.ReadFile(s.dir + "/" + path); string(got) != want {
		s.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func (s *site) objects() int {
	entries, _ := os.ReadDir(s.path(objectsDir))
	return len(entries)
}
