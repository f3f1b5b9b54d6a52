package guardexec

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

// site is a temporary machine: a system layer in etc, a home, and a project in it.
type site struct {
	t    *testing.T
	root string
}

func newSite(t *testing.T) site {
	t.Helper()
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := site{t, root}
	s.write("home/project/.git/HEAD", "ref: refs/heads/main\n")
	s.write("home/project/web/index.html", "")
	return s
}

func (s site) write(path, content string) {
	s.t.Helper()
	if err := statefile.Replace(filepath.Join(s.root, path), []byte(content), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

// guard returns a Guard launched in the project, with extra environment entries.
func (s site) guard(options Options, env ...string) *Guard {
	s.t.Helper()
	if options.Dir == "" {
		options.Dir = s.root + "/home/project"
	}
	options.SystemDir = s.root + "/etc"
	options.Env = append([]string{"HOME=" + s.root + "/home", "PATH=/usr/bin:/bin"}, env...)
	guard, err := New(options)
	if err != nil {
		s.t.Fatal(err)
	}
	return guard
}

func (s site) expect(guard *Guard, request Request, want policy.Verdict) Explanation {
	s.t.Helper()
	got, err := guard.Explain(s.t.Context(), request, CheckOptions{})
	if err != nil || got.Decision.Verdict != want {
		s.t.Errorf("%+v: got %+v, %v; want %s", request, got.Decision, err, want)
	}
	return got
}

const (
	allowMytool = "package guardexec.command\nallow if input.command.program == \"mytool\"\n"
	denyDate    = "package guardexec.command\ndeny contains {\"rule\": \"acme.date\", \"reason\": \"no\"} if input.command.program == \"date\"\n"
)

func TestABadRequestIsAnErrorThatNamesTheCauseAndDenies(t *testing.T) {
	s := newSite(t)
	guard := s.guard(Options{})
	manyVariables := map[string]string{}
	for i := range 256 + 1 {
		manyVariables[fmt.Sprint("V", i)] = "1"
	}
	for want, request := range map[string]Request{
		"the command is empty":       {Command: " \n"},
		"both command and argv":      {Command: "ls", Argv: []string{"ls"}},
		"program name in argv":       {Argv: []string{"", "x"}},
		"NUL at byte 2":              {Command: "ls\x00"},
		"invalid UTF-8":              {Argv: []string{"ls", "\xff"}},
		"limit of 1 MiB":             {Command: strings.Repeat("x", 1<<20+1)},
		"limit of 16 MiB":            {Command: "cat", Stdin: strings.Repeat("x", 16<<20+1)},
		"limit of 8":                 {Command: "ls", SecretRefs: strings.Fields("A B C D E F G H I")},
		"watch entry is empty":       {Command: "ls", Watch: []string{""}},
		"limit of 256":               {Command: "ls", Env: manyVariables},
		"limit of 128 KiB":           {Command: "ls", Env: map[string]string{"A": strings.Repeat("x", 200_000)}},
		"not a name for an env":      {Command: "ls", Env: map[string]string{"A=B": "c"}},
		"timeoutMs is -1":            {Command: "ls", TimeoutMs: -1},
		`target is "moon"`:           {Command: "ls", Target: "moon"},
		"project/api does not exist": {Command: "ls", Cwd: "api"},
		"can only narrow":            {Command: "ls", Workspace: s.root},
	} {
		decision, err := guard.Check(t.Context(), request, CheckOptions{})
		if err == nil || !strings.Contains(err.Error(), want) || decision.Verdict != policy.Deny {
			t.Errorf("got %s, %v; want %s", decision.Verdict, err, want)
		}
	}
}

func TestARequestExactlyAtALimitIsJudged(t *testing.T) {
	s := newSite(t)
	variables := map[string]string{}
	for i := range 256 {
		variables[fmt.Sprint("V", i)] = "1"
	}
	for name, c := range map[string]struct {
		request Request
		want    policy.Verdict
	}{
		"text":       {Request{Command: "echo " + strings.Repeat("x", 1<<20-len("echo "))}, policy.Allow},
		"stdin":      {Request{Command: "cat", Stdin: strings.Repeat("x", 16<<20)}, policy.Allow},
		"env":        {Request{Command: "ls", Env: variables}, policy.Allow},
		"secretRefs": {Request{Command: "ls", SecretRefs: strings.Fields("A B C D E F G H")}, policy.Ask},
	} {
		if got, err := s.guard(Options{}).Check(t.Context(), c.request, CheckOptions{}); err != nil || got.Verdict != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, got.Verdict, err, c.want)
		}
	}
}

func TestCwdIsResolvedAgainstTheWorkspaceThroughLinks(t *testing.T) {
	s := newSite(t)
	if err := os.Symlink(s.root+"/home", s.root+"/home/project/out"); err != nil {
		t.Fatal(err)
	}
	guard := s.guard(Options{Dir: s.root + "/home/project/web"})
	if got := s.expect(guard, Request{Command: "ls", Cwd: "web"}, policy.Allow); got.Input.Request.Cwd.Relative != "web" {
		t.Errorf("cwd is %+v", got.Input.Request.Cwd)
	}
	s.expect(guard, Request{Command: "ls", Cwd: ".."}, policy.Deny)
	s.expect(guard, Request{Command: "ls", Cwd: "out"}, policy.Deny)
}

func TestARequestsWorkspaceOnlyTightens(t *testing.T) {
	s := newSite(t)
	s.write("home/project/.guardexec/policy/team.rego", denyDate)
	guard := s.guard(Options{})
	s.expect(guard, Request{Command: "touch a", Workspace: "web"}, policy.Allow)
	s.expect(guard, Request{Command: "touch ../a", Workspace: "web"}, policy.Ask)
	s.expect(guard, Request{Command: "touch hooks/pre-commit", Workspace: ".git"}, policy.Ask)
	s.expect(guard, Request{Command: "date", Workspace: "web"}, policy.Deny)

	inHome := s.guard(Options{Dir: s.root + "/home"})
	s.expect(inHome, Request{Command: "ls", Cwd: "/usr"}, policy.Allow)
	s.expect(inHome, Request{Command: "touch a", Workspace: "project"}, policy.Ask)
}

func TestTheOperatorsNamesBeatTheRequests(t *testing.T) {
	s := newSite(t)
	got := s.expect(s.guard(Options{Agent: "ci"}), Request{Command: "ls", Agent: "admin", Session: "7"}, policy.Allow).Input.Request
	if got.Agent != "ci" || got.Session != "7" {
		t.Errorf("agent %q, session %q", got.Agent, got.Session)
	}
}

func TestAnEnvEntryEqualToTheInheritedOneCountsAsInherited(t *testing.T) {
	s := newSite(t)
	guard := s.guard(Options{})
	s.expect(guard, Request{Command: "ls", Env: map[string]string{"PATH": "/usr/bin:/bin"}}, policy.Allow)
	s.expect(guard, Request{Command: "ls", Env: map[string]string{"Path": "/usr/bin:/bin"}}, policy.Deny)
}

func TestTheCommandsEnvironmentLacksWhatLoadsCode(t *testing.T) {
	s := newSite(t)
	s.write("home/.config/guardexec/config.toml", "[env]\npath_prepend = ['/opt/bin']\nstrip = ['acme_*']")
	guard := s.guard(Options{}, "BASH_ENV=/x", "LD_PRELOAD=/x", "BASH_FUNC_ls%%=() { :; }", "ACME_KEY=1", "VIRTUAL_ENV=/v")
	p := s.resolve(guard, Request{Command: "ls", Env: map[string]string{"CI": "1"}}).Place
	if want := []string{"ACME_KEY", "BASH_ENV", "BASH_FUNC_ls%%", "LD_PRELOAD"}; !slices.Equal(p.Withheld, want) {
		t.Errorf("withheld %v", p.Withheld)
	}
	for name, want := range map[string]string{"PATH": "/opt/bin:/usr/bin:/bin", "VIRTUAL_ENV": "/v", "CI": "1", "GUARDEXEC": "1", "BASH_ENV": ""} {
		if got := p.Env.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestOneGuardFollowsChangesToPolicyAndConfiguration(t *testing.T) {
	s := newSite(t)
	guard := s.guard(Options{})
	s.expect(guard, Request{Command: "mytool"}, policy.Ask)
	s.write("home/project/.guardexec/policy/team.rego", allowMytool)
	s.expect(guard, Request{Command: "mytool"}, policy.Ask)
	s.write("home/.config/guardexec/policy/mine.rego", allowMytool)
	s.expect(guard, Request{Command: "mytool"}, policy.Allow)
	s.write("etc/config.toml", "locked = true")
	s.expect(guard, Request{Command: "mytool"}, policy.Ask)
}

func TestANestedGuardIsNoMorePermissiveThanItsParent(t *testing.T) {
	s := newSite(t)
	s.write("other/.config/guardexec/config.toml", "profile = 'permissive'")
	s.write("other/.config/guardexec/policy/mine.rego", denyDate)
	parent := s.guard(Options{Agent: "ci"})
	marks := []runner.Mark{{Text: s.resolve(parent, Request{Command: "make"}).Mark()}}
	nested := s.guard(Options{Agent: "admin", Workspace: s.root + "/home/project"}, "HOME="+s.root+"/other")
	s.expect(nested, Request{Command: "mytool"}, policy.Allow)

	nested = s.under(nested, marks)
	if got := s.expect(nested, Request{Command: "mytool"}, policy.Ask); got.Input.Request.Agent != "ci" {
		t.Errorf("agent is %q", got.Input.Request.Agent)
	}
	s.expect(nested, Request{Command: "date"}, policy.Deny)
	if _, err := nested.engine.Scope.Under([]runner.Mark{{Text: "nonsense"}}); err == nil {
		t.Error("an unreadable mark must refuse")
	}
}
