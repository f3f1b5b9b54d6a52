package keeper

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team/follow"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

const (
	configFile = ".config/guardexec/config.toml"
	patience   = time.Minute
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// machine is a home with the real binary.
type machine struct {
	*testing.T
	user *testbin.User
	dirs config.Dirs
}

func newMachine(t *testing.T) machine {
	user := testbin.NewUser(t)
	user.Write(t, "bin/deploy", "#!/bin/sh\necho deployed\n")
	return machine{t, user, must(config.FindDirs(user.Env, config.Dirs{System: t.TempDir()}))}
}

func (m machine) config() *config.Config { return must(config.Load(m.dirs)) }

// want runs guardexec, and returns the last group of a pattern that its output must match.
func (m machine) want(status int, pattern string, args ...string) string {
	m.Helper()
	process := testbin.Start(m, m.user.Command(args...))
	got := process.Wait()
	match := regexp.MustCompile(pattern).FindStringSubmatch(process.String())
	if got != status || match == nil {
		m.Fatalf("guardexec %.40q exited %d, want %d and %s:\n%s", args, got, status, pattern, process)
	}
	return match[len(match)-1]
}

// token runs a command whose stdout must be a token and nothing else.
func (m machine) token(args ...string) string {
	m.Helper()
	cmd, said := m.user.Command(args...), &testbin.Transcript{}
	cmd.Stderr = said
	output, err := cmd.Output()
	if err != nil || !regexp.MustCompile(`^gxteam_[\w-]+\n$`).Match(output) {
		m.Fatalf("guardexec %q printed %q: %v\n%s", args, output, err, said)
	}
	return strings.TrimSpace(string(output))
}

func (m machine) invite(args ...string) string {
	m.Helper()
	return m.token(append([]string{"team", "invite"}, args...)...)
}

// admit invites a new machine and has it join.
func (m machine) admit(args ...string) machine {
	m.Helper()
	member := newMachine(m.T)
	member.want(0, "is in the team", "join", m.invite(args...))
	return member
}

// forbid publishes a policy that denies one program.
func (m machine) forbid(program string) {
	m.Helper()
	m.user.Write(m, "policy/no.rego", `package guardexec.command

deny contains {"rule": "team.no", "reason": "no"} if input.command.program == "`+program+`"`)
	m.want(0, "Published", "team", "policy", filepath.Join(m.user.Home, "policy"))
}

// ask leaves a request pending, and returns its id.
func (m machine) ask(command string) string {
	m.Helper()
	return m.want(75, `guardexec approve ([0-9a-f]{8})`, "run", "--wait", "0", "-c", command)
}

// connect opens a connection with the member's login, which stays closed once it is.
func (m machine) connect() *nats.Conn {
	m.Helper()
	conn, err := service.Connect(m.Context(), m.config(), follow.Role(m.config()), nats.NoReconnect())
	if err != nil {
		m.Fatal(err)
	}
	m.Cleanup(conn.Close)
	return conn
}

// wantRights takes lines like "pub SUBJECT" and "sub SUBJECT".
func wantRights(t *testing.T, conn *nats.Conn, rights map[string]bool) {
	t.Helper()
	for right, want := range rights {
		verb, subject, _ := strings.Cut(right, " ")
		before := conn.LastError()
		if verb == "pub" {
			must(0, conn.Publish(subject, nil))
		} else {
			must(conn.SubscribeSync(subject))
		}
		must(0, conn.FlushTimeout(patience))
		after := conn.LastError()
		if refused := errors.Is(after, nats.ErrPermissionViolation) && !errors.Is(after, before); refused == want {
			t.Errorf("%s: allowed is %t", right, !refused)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}
