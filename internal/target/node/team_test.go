package node

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

const (
	patience   = 2 * time.Minute
	configFile = ".config/guardexec/config.toml"
	// firstUID starts a range of user ids that belong to no account.
	firstUID = 54100
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// site is a directory that every user can reach, with the binary in it.
type site struct {
	*testing.T
	dir      string
	accounts map[string]*account
}

func newSite(t *testing.T) *site {
	t.Parallel()
	dir, err := os.MkdirTemp("", "nodes")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	check(t, err)
	check(t, os.Chmod(dir, 0o755))
	if binary := testbin.Path(t); os.Link(binary, filepath.Join(dir, "guardexec")) != nil {
		check(t, exec.Command("cp", binary, dir).Run())
	}
	return &site{T: t, dir: dir, accounts: map[string]*account{}}
}

// account is a home. Where the tests run as root, it also has a user id of its own.
type account struct {
	*testing.T
	*testbin.User
	owner *syscall.Credential
}

func (s *site) add(name string) *account {
	user, err := testbin.SetUp(filepath.Join(s.dir, name), filepath.Join(s.dir, "guardexec"))
	check(s.T, err)
	user.Env = append(user.Env, "USER="+name)
	a := &account{T: s.T, User: user}
	if id := uint32(firstUID + len(s.accounts)); os.Getuid() == 0 {
		a.owner = &syscall.Credential{Uid: id, Gid: id}
	}
	check(s.T, os.Chmod(a.Home, 0o700))
	a.own()
	s.Cleanup(func() { _ = a.shell("guardexec stop").Run() })
	s.accounts[name] = a
	return a
}

// own gives the account what the test has put in its home.
func (a *account) own() {
	if a.owner != nil {
		_ = filepath.WalkDir(a.Home, func(path string, _ fs.DirEntry, _ error) error {
			_ = os.Lchown(path, int(a.owner.Uid), int(a.owner.Gid)) // a service's file may have just gone
			return nil
		})
	}
}

func (a *account) write(path, content string) {
	a.Write(a.T, path, content)
	a.own()
}

func (a *account) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(a.Home, path))
	return string(content)
}

func (a *account) configure(more string) { a.write(configFile, a.read(configFile)+more) }

func (a *account) config() *config.Config {
	dirs, err := config.FindDirs(a.Env, config.Dirs{})
	check(a.T, err)
	cfg, err := config.Load(dirs)
	check(a.T, err)
	return cfg
}

func (a *account) key() string {
	key, err := identity.OwnPublicKey(a.config(), true)
	check(a.T, err)
	a.own()
	return key
}

// shell prepares a script, in which $run is a run on the node.
func (a *account) shell(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = a.Project, append([]string{"run=guardexec run --target node --node build"}, a.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.owner}
	return cmd
}

// running is a script that runs beside the test.
type running struct {
	*testbin.Process
	signal func(os.Signal) error
	stdin  io.WriteCloser
}

func (a *account) start(script string) running {
	cmd := a.shell(script)
	stdin, err := cmd.StdinPipe()
	check(a.T, err)
	process := testbin.Start(a.T, cmd)
	return running{process, cmd.Process.Signal, stdin}
}

// expect runs a script, checks its status and that its output matches, and returns the match's last group.
func (a *account) expect(script string, status int, pattern string) string {
	a.Helper()
	return a.finish(running{Process: testbin.Start(a.T, a.shell(script))}, status, pattern)
}

func (a *account) finish(script running, status int, pattern string) string {
	a.Helper()
	got := script.Wait()
	match := regexp.MustCompile(pattern).FindStringSubmatch(script.String())
	if got != status || match == nil {
		a.Fatalf("want status %d and a match for %s; got %d:\n%.4000s", status, pattern, got, script)
	}
	return match[len(match)-1]
}

// team is a NATS with the shipped permissions, a caller, and the members of the node "build".
type team struct {
	*site
	nats    testnats.Server
	logins  map[service.Role]string
	caller  *account
	node    *account
	serving running
}

func newTeam(t *testing.T) *team {
	m := &team{site: newSite(t), logins: map[service.Role]string{}}
	users := ""
	for _, role := range service.Roles() {
		m.logins[role] = filepath.Join(m.dir, string(role)+".nk")
		login, err := service.NewLogin(m.logins[role])
		check(t, err)
		check(t, os.Chmod(m.logins[role], 0o644))
		users += role.ServerEntry(login)
	}
	m.nats = testnats.Start(t, "authorization { timeout: 30, users: [\n"+users+"] }")
	m.caller = m.join("laptop", service.Requester)
	m.node, m.serving = m.addMember("build")
	return m
}

func (m *team) join(name string, roles ...service.Role) *account {
	a := m.add(name)
	a.configure(fmt.Sprintf("profile = \"permissive\"\n[nats]\nurl = %q\n", m.nats.URL))
	for _, role := range roles {
		a.configure(fmt.Sprintf("[nats.%s]\nnkey = %q\n", role, m.logins[role]))
	}
	return a
}

// addMember starts a member that is also a broker.
func (m *team) addMember(name string) (*account, running) {
	member := m.join(name, service.Node, service.Broker)
	member.configure(fmt.Sprintf("[[requesters]]\nname = \"laptop\"\nkey = %q\nperson = \"alice\"\n", m.caller.key()))
	m.caller.configure(fmt.Sprintf("[[nodes]]\nname = \"build\"\nkey = %q\n", member.key()))
	return member, member.serve()
}

func (a *account) serve() running {
	serving := a.start("exec guardexec serve --node build")
	a.Cleanup(func() {
		if a.Failed() {
			a.Logf("the node said:\n%s", serving)
		}
	})
	serving.Await(a.T, "the node is ready")
	return serving
}

// lasting is a command that counts its runs, and whose end can be seen from outside.
const lasting = `'echo ran >> runs; echo pid $$; sleep 600'`

func (m *team) startLasting() (run running, ended func()) {
	run = m.caller.start("exec $run -c " + lasting)
	pid := run.Await(m.T, `pid (\d+)\n`)
	return run, func() {
		eventually(m.T, "the command ended", func() bool {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
			return len(state) == 0 || strings.HasPrefix(string(state), "Z")
		})
	}
}

func (m *team) expectRuns(count int) {
	m.Helper()
	if got := strings.Count(m.node.read("project/runs"), "ran"); got != count || m.caller.read("project/runs") != "" {
		m.Fatalf("the node ran the command %d times, want %d; the caller's own count is %q", got, count, m.caller.read("project/runs"))
	}
}
