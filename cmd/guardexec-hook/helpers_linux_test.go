package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a user who has both executables, and a service that has compiled the policy.
type machine struct {
	*testbin.User
	t                  *testing.T
	full, small, state string
	service            *os.Process
	metrics            string
	// logged is how much of the audit log has been seen.
	logged int64
}

// newUser leaves out the service.
func newUser(t *testing.T) *machine {
	t.Helper()
	full := testbin.Pair(t)
	m := &machine{User: testbin.NewUserOf(t, full), t: t, full: full, small: buildinfo.Beside(full, buildinfo.Hook)}
	m.state = filepath.Join(m.Home, ".local/state/guardexec")
	return m
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := newUser(t)
	serve := m.command(m.full, "serve", "--http", "127.0.0.1:0")
	check(t, serve.Start())
	m.service = serve.Process
	t.Cleanup(func() { _, _ = serve.Process.Kill(), serve.Wait() })
	m.await("the service", func() bool {
		var endpoint struct {
			Ready bool
			HTTP  string
		}
		data, _ := os.ReadFile(filepath.Join(m.state, "service/endpoint.json"))
		err := json.Unmarshal(data, &endpoint)
		m.metrics = "http://" + endpoint.HTTP + "/metrics"
		return err == nil && endpoint.Ready
	})
	m.await("an evaluation", func() bool { return !m.shell(m.small, "date").HandedOver })
	return m
}

func (m *machine) await(what string, done func() bool) {
	m.t.Helper()
	for limit := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			m.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (m *machine) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = m.Project, m.Env
	return cmd
}

// evaluations is the service's own count.
func (m *machine) evaluations() int {
	response := must(http.Get(m.metrics)) //nolint:bodyclose // it is closed on the next line
	defer response.Body.Close()
	found := regexp.MustCompile(`(?m)^guardexec_evaluations_total (\d+)`).FindSubmatch(must(io.ReadAll(response.Body)))
	return must(strconv.Atoi(string(found[1])))
}

// outcome is what a call of a hook has done, without what differs each time.
type outcome struct {
	hosts.Reply
	Records    []string
	HandedOver bool
}

var unique = regexp.MustCompile(`"(seq|prev|hash|time|requestId)":[^,}]*`)

func (m *machine) shell(program, command string) outcome {
	return m.call(program, must(hosts.Find(hosts.ClaudeCode)).Payload("session", command), "hook", hosts.ClaudeCode, "--wait", "0s")
}

func (m *machine) call(program string, payload []byte, args ...string) (got outcome) {
	m.t.Helper()
	var stdout, stderr strings.Builder
	cmd := m.command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(payload), &stdout, &stderr
	check(m.t, cmd.Start())
	// Until it is reaped, a process has the name of the last file that it executed.
	m.await("the hook", func() bool {
		return unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == nil
	})
	got.HandedOver = string(must(os.ReadFile(fmt.Sprintf("/proc/%d/comm", cmd.Process.Pid)))) != filepath.Base(program)+"\n"
	_ = cmd.Wait() // the status is in the reply
	got.Reply = hosts.Reply{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
	for _, path := range must(filepath.Glob(filepath.Join(m.state, "audit/*.jsonl"))) {
		log := must(os.Open(path))
		defer log.Close()
		lines := bufio.NewReader(io.NewSectionReader(log, m.logged, 1<<30))
		for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
			if m.logged += int64(len(line)); strings.Contains(line, `"event":"command.`) || strings.Contains(line, `"event":"exec.`) {
				got.Records = append(got.Records, unique.ReplaceAllString(line, ""))
			}
		}
	}
	return got
}
