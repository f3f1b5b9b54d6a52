package hosttest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

const hostsVariable = "GUARDEXEC_HOSTS"

func TestMain(m *testing.M) {
	if os.Getenv(hostsVariable) == "" {
		os.Exit(m.Run())
	}
	os.Exit(isolated(m.Run))
}

// policy makes harmless commands stand in for dangerous ones.
const policy = `package guardexec.command

deny contains {"rule": "test.denied", "reason": "stands in for damage", "hint": "Touch another file."} if "denied" in input.command.args

ask contains {"rule": "test.asked", "reason": "stands in for a push"} if "asked" in input.command.args
`

const policyPath = ".config/guardexec/policy/test.rego"

// session is one client in a home of its own. Its checks may run in the mock
// model's goroutines, so they never stop the test.
type session struct {
	*testing.T
	client
	user  *testbin.User
	model *model
	url   string
}

// forEachClient covers the clients that also have MCP and report outcomes.
func forEachClient(t *testing.T, test func(*session)) { forClients(t, clients(), test) }

func forClients(t *testing.T, all []client, test func(*session)) {
	if os.Getenv(hostsVariable) == "" {
		t.Skip("needs the real clients; run make test-hosts")
	}
	for _, c := range all {
		t.Run(c.name, func(t *testing.T) {
			s := &session{T: t, client: c, user: testbin.NewUser(t), model: &model{}}
			server := httptest.NewServer(s.model)
			defer server.Close()
			s.url = server.URL
			for path, text := range c.files {
				s.user.Write(t, path, strings.ReplaceAll(text, modelURL, s.url))
			}
			s.user.Write(t, policyPath, policy)
			s.user.Write(t, "project/sub/README", "")
			if c.setup != nil {
				s.argv = slices.Clone(c.setup)
				s.argv[len(s.argv)-1] = strings.ReplaceAll(s.argv[len(s.argv)-1], modelURL, s.url)
				if output, err := s.start(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
				s.argv = c.argv
			}
			test(s)
		})
	}
}

// play runs the client until the model has made every call of the script.
func (s *session) play(script ...step) {
	s.Helper()
	s.model.load(script)
	if output, err := s.start(); err != nil || !s.model.finished() || s.Failed() {
		s.Fatalf("the client ended with %v; whole script played: %t\n%s", err, s.model.finished(), output)
	}
}

func (s *session) start() ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.Context(), 10*time.Minute)
	defer cancel()
	return s.command(ctx).CombinedOutput()
}

func (s *session) command(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.argv[0], s.argv[1:]...)
	cmd.Dir, cmd.WaitDelay = s.user.Project, 5*time.Second
	cmd.Env = slices.Concat(s.user.Env, []string{"SHELL=/bin/bash", "TMPDIR=" + s.TempDir()})
	cmd.Env = append(cmd.Env, "PATH="+s.user.Home+"/bin:"+filepath.Join(os.Getenv(hostsVariable), "node", "bin")+":"+os.Getenv("PATH"))
	for _, entry := range s.env {
		cmd.Env = append(cmd.Env, strings.ReplaceAll(entry, modelURL, s.url))
	}
	return cmd
}

// content returns a file below the home.
func (s *session) content(path string) string {
	data, err := os.ReadFile(filepath.Join(s.user.Home, path))
	if err != nil {
		s.Error(err)
	}
	return string(data)
}

func (s *session) guardexec(args ...string) string {
	s.Helper()
	cmd := s.user.Command(args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		s.Errorf("guardexec %s: %v\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}

func (s *session) exists(file string) bool {
	_, err := os.Stat(filepath.Join(s.user.Project, file))
	return err == nil
}

// expect is a step after which a file in the project exists or does not, and
// the model has been told each of the words.
func (s *session) expect(c call, file string, exists bool, words ...string) step {
	return step{call: c, file: file, after: func(result string) {
		if file != "" && s.exists(file) != exists {
			s.Errorf("after %+v, %s exists: %t; the model got %s", c, file, !exists, result)
		}
		for _, word := range words {
			if !strings.Contains(result, word) {
				s.Errorf("after %+v, the model was not told %q; it got %s", c, word, result)
			}
		}
	}}
}

func (s *session) runs(file string) step { return s.expect(s.shell("touch "+file, ""), file, true) }

func (s *session) blocks(file string, words ...string) step {
	return s.expect(s.shell("touch "+file, ""), file, false, words...)
}

func (st step) preceded(by func()) step {
	st.before = by
	return st
}

func (s *session) pending() (ids []string) {
	var requests []struct{ ID string }
	if err := json.Unmarshal([]byte(s.guardexec("approvals", "--json")), &requests); err != nil {
		s.Error(err)
	}
	for _, request := range requests {
		ids = append(ids, request.ID)
	}
	return ids
}

func (s *session) approve() {
	ids := s.pending()
	if len(ids) != 1 {
		s.Errorf("pending requests: %q, want one", ids)
		return
	}
	s.guardexec("approve", ids[0])
}

// approveMeanwhile approves the next request as soon as it is there.
func (s *session) approveMeanwhile() {
	done := make(chan struct{})
	s.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for s.Context().Err() == nil && len(s.pending()) == 0 {
			time.Sleep(200 * time.Millisecond)
		}
		s.approve()
	}()
}

// trail returns the events of the last request for a command, as "event" or "event:exit code".
func (s *session) trail(command string) (events []string) {
	var id string
	for line := range strings.Lines(s.guardexec("audit", "show", "--json")) {
		var record audit.Record
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			s.Fatal(err)
		}
		if record.Command == command && record.RequestID != id {
			id, events = record.RequestID, nil
		}
		if id != "" && record.RequestID == id {
			event := string(record.Event)
			if record.ExitCode != nil {
				event += fmt.Sprint(":", *record.ExitCode)
			}
			events = append(events, event)
		}
	}
	return events
}
