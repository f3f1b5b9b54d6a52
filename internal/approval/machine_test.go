package approval_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
)

// These tests go through Guard.Authorize, which never runs a command.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keyOf(name string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name))
}

// listing is the configuration that lists approvers, all in the group sre.
func listing(names ...string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("\n[[approvers]]\nname = %q\nkey = %q\ngroups = ['sre']\n", name, sshkey.Of(keyOf(name)))
	}
	return text
}

// machine is a home with a project, whose service runs in this process.
type machine struct {
	testing.TB
	home  string
	dirs  config.Dirs
	guard *guardexec.Guard
}

const (
	configFile = ".config/guardexec/config.toml"
	policyFile = ".config/guardexec/policy/team.rego"
)

func newMachine(t testing.TB, settings string, inherited ...string) *machine {
	t.Helper()
	m := &machine{TB: t, home: must(filepath.EvalSymlinks(t.TempDir()))}
	m.write("project/.git/HEAD", "ref: refs/heads/topic\n")
	m.write(configFile, settings)
	env := append([]string{"HOME=" + m.home, "PATH=" + m.home + "/bin:/usr/bin:/bin"}, inherited...)
	m.dirs = must(config.FindDirs(env, config.Dirs{System: m.home + "/etc"}))
	m.guard = must(guardexec.New(guardexec.Options{Dir: m.home + "/project", Env: env, SystemDir: m.dirs.System}))
	done := make(chan error, 1)
	go func() { done <- m.guard.Serve(t.Context(), guardexec.ServeOptions{}) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	eventually(t, "the service ran", func() bool {
		_, err := service.Running(m.config())
		return err == nil
	})
	if !m.config().NATS.External() {
		m.awaitBroker()
	}
	return m
}

func (m *machine) awaitBroker() {
	m.Helper()
	conn := must(service.Connect(m.Context(), m.config(), service.Approver))
	defer conn.Close()
	eventually(m, "the broker answered", func() bool {
		_, err := broker.NewClient(conn).Get(m.Context(), "00000000")
		return wire.Refused(err, wire.NotFound)
	})
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func (m *machine) write(path, content string) {
	m.Helper()
	if err := statefile.Replace(filepath.Join(m.home, path), []byte(content), 0o755); err != nil {
		m.Fatal(err)
	}
}

// rule makes a team rule that asks about, or denies, a program.
func (m *machine) rule(verdict, program, fields string) {
	m.write(policyFile, fmt.Sprintf("package guardexec.command\n\n%s contains {\"rule\": \"team.rule\", \"reason\": \"matters\"%s} if input.command.program == %q\n",
		verdict, fields, program))
}

func (m *machine) config() *config.Config { return must(config.Load(m.dirs)) }

func (m *machine) requests() approval.Requests { return approval.Requests{Config: m.config()} }

func (m *machine) client() *broker.Client {
	conn := must(service.Connect(m.Context(), m.config(), service.Approver))
	m.Cleanup(conn.Close)
	return broker.NewClient(conn)
}

func command(text string) guardexec.Request { return guardexec.Request{Command: text} }

// try asks and does not wait.
func (m *machine) try(request guardexec.Request) guardexec.Result {
	request.WaitMs = new(int64(0))
	result, _ := m.guard.Authorize(m.Context(), request, guardexec.AuthorizeOptions{})
	return result
}

// start asks, and returns once the request is pending. finish awaits the result.
func (m *machine) start(request guardexec.Request, options guardexec.AuthorizeOptions) (id string, finish func() guardexec.Result) {
	m.Helper()
	ids, results := make(chan string, 1), make(chan guardexec.Result, 1)
	options.OnEvent = func(event guardexec.Event) {
		if event.Type == guardexec.EventPending {
			ids <- event.Approval.ID
		}
	}
	go func() {
		result, _ := m.guard.Authorize(context.WithoutCancel(m.Context()), request, options)
		results <- result
		close(ids)
	}()
	return <-ids, func() guardexec.Result { return <-results }
}

func (m *machine) entry(id string) (entry broker.Entry) {
	m.Helper()
	var err error
	client := m.client()
	eventually(m, "the broker answered", func() bool {
		entry, err = client.Get(m.Context(), id)
		return !errors.Is(err, broker.ErrNoBroker)
	})
	return must(entry, err)
}

func (m *machine) approve(id, person string) {
	entry := m.entry(id)
	must(m.client().Vote(m.Context(), id, entry.Allow().Sign(keyOf(person))))
}

// expect checks a result's status, its approval's state, and words in its reason.
func (m *machine) expect(result guardexec.Result, status guardexec.Status, state string, words ...string) guardexec.Result {
	m.Helper()
	got := ""
	if result.Approval != nil {
		got = result.Approval.State
	}
	if result.Status != status || got != state {
		m.Fatalf("got %s (%s), want %s (%s):\n%s", result.Status, got, status, state, result.Reason)
	}
	for _, word := range words {
		if !strings.Contains(result.Reason, word) {
			m.Errorf("the reason lacks %q:\n%s", word, result.Reason)
		}
	}
	return result
}

// pending asks, and returns the id of the request.
func (m *machine) pending(request guardexec.Request) string {
	m.Helper()
	return m.expect(m.try(request), guardexec.StatusPending, "pending", "is still pending").Approval.ID
}
