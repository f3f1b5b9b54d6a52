package soak

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// story is one request and all that follows from it, under an agent's name of its own.
type story struct {
	*soak
	number int
	// random is nil while there are no faults.
	random *rand.Rand
}

var stories = []func(*story){
	(*story).allowed, (*story).job, (*story).denied, (*story).refused, (*story).raced, (*story).authorized, (*story).hooked,
	(*story).pendingJob, (*story).withdrawnJob, (*story).similar, (*story).rationed, (*story).undone, (*story).fileTool,
}

var (
	markerPattern  = regexp.MustCompile(`request-\d+[\w-]*`)
	requestPattern = regexp.MustCompile(`(?:request|grant) ([0-9a-f]{8}),`)
)

// byCaller ends the marker of a command that its caller runs, and rationed is in those that race for a limit.
const byCaller, rationed = "by-caller", "rationed"

func (s *story) marker(name string) string { return fmt.Sprintf("request-%d-%s", s.number, name) }

func (s *story) agent() string { return fmt.Sprint("agent", s.number) }

// permit returns a marker that may run once.
func (s *story) permit(name string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.permitted[s.marker(name)] = true
	return s.marker(name)
}

// expect fails unless something holds that only a fault may prevent, and returns whether it does.
func (s *story) expect(holds bool, what string, got outcome) bool {
	if !holds && s.random == nil {
		s.t.Errorf("story %d, before any fault: %s; got %s", s.number, what, got.stdout)
	}
	return holds
}

func (s *story) run(command string, flags ...string) outcome {
	return s.call(s.random, run(s.number, command, flags...)...)
}

func (s *story) asks(result outcome) bool {
	return s.expect(result.Approval.ID != "", "it should ask", result)
}

// race calls try twice at once. Only one of the two may be killed.
func (s *story) race(try func(*rand.Rand)) {
	var rival sync.WaitGroup
	rival.Go(func() { try(nil) })
	try(s.random)
	rival.Wait()
}

// runAsCaller is what an agent does with leave to run a command.
func (s *story) runAsCaller(marker string) {
	ran, err := os.OpenFile(filepath.Join(s.user.Project, "ran"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer ran.Close()
		_, err = fmt.Fprintln(ran, marker)
	}
	if err != nil {
		s.t.Error(err)
	}
}

func (s *story) awaitJob(job outcome) {
	if s.random == nil {
		s.call(nil, "wait", job.JobID)
	}
}

func (s *story) allowed() { s.run("echo " + s.permit("allowed") + " >>ran") }

func (s *story) job() { s.awaitJob(s.run("echo "+s.permit("job")+" >>ran; sleep 1", "--background")) }

func (s *story) denied() { s.run("echo "+s.marker("denied")+" >>ran", "--env", "BASH_ENV=/dev/null") }

// refused spells a denied command anew, which must not bring it before a person again.
func (s *story) refused() {
	deploy := "deploy " + s.marker("refused")
	first := s.run(deploy)
	if !s.asks(first) || !s.call(nil, "deny", first.Approval.ID).ok {
		return
	}
	again := s.run("cd . && " + deploy + " 2>&1")
	if id := again.Approval.ID; id != "" && id != first.Approval.ID {
		s.t.Errorf("%s was denied as %s, and is asked again as %s", deploy, first.Approval.ID, id)
	}
	s.expect(again.Status == "denied", "the denial should hold", again)
}

func (s *story) raced() {
	deploy := run(s.number, "deploy "+s.marker("raced"))
	if first := s.call(s.random, deploy...); s.asks(first) {
		s.permit("raced")
		s.call(nil, "approve", first.Approval.ID)
		s.race(func(random *rand.Rand) { s.call(random, deploy...) })
	}
}

func (s *story) authorized() {
	authorize := append([]string{"authorize"}, run(s.number, "deploy "+s.marker(byCaller))[1:]...)
	first := s.call(s.random, authorize...)
	if first.ok {
		s.runAsCaller(s.marker(byCaller))
	} else if !s.asks(first) {
		return
	}
	s.permit(byCaller)
	s.call(nil, "approve", first.Approval.ID)
	s.race(func(random *rand.Rand) {
		if leave := s.call(random, authorize...); leave.ok {
			s.runAsCaller(s.marker(byCaller))
			reported := s.call(random, "report", leave.ID, "--exit-code", "0")
			s.expect(reported.ok, "the report should be taken", reported)
		}
	})
}

type toolInput struct {
	Command  string `json:"command,omitempty"`
	FilePath string `json:"file_path,omitempty"`
	Content  string `json:"content,omitempty"`
}

// hook is a call from Claude Code, working in dir. guardexec-hook hands it over if it names an agent or must ask.
func (s *story) hook(random *rand.Rand, event, dir, tool string, input toolInput, flags ...string) outcome {
	encoded, _ := json.Marshal(input) // it holds only strings
	cmd := s.user.Command(append([]string{"hook", "claude-code", "--ask", "broker", "--wait", "0s"}, flags...)...)
	cmd.Path = buildinfo.Beside(cmd.Path, buildinfo.Hook)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(fmt.Sprintf(
		`{"hook_event_name":%q,"session_id":%q,"cwd":%q,"permission_mode":"default","tool_name":%q,"tool_input":%s}`, event, s.agent(), dir, tool, encoded))
	return s.finish(random, cmd)
}

// passes is the host's reading of a hook's answer, but for a hook that was killed.
func (o outcome) passes() bool { return o.ok && o.Hook.PermissionDecision != "deny" }

func idIn(text string) string {
	if match := requestPattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func (s *story) hooked() {
	deploy := toolInput{Command: "deploy " + s.marker(byCaller)}
	try := func(random *rand.Rand) outcome {
		answer := s.hook(random, "PreToolUse", s.user.Project, "Bash", deploy, "--agent", s.agent())
		if answer.passes() {
			s.runAsCaller(s.marker(byCaller))
			s.hook(random, "PostToolUse", s.user.Project, "Bash", deploy, "--agent", s.agent())
		}
		return answer
	}
	first := try(s.random)
	if first.Approval.ID = idIn(first.Hook.PermissionDecisionReason); s.asks(first) {
		s.permit(byCaller)
		s.call(nil, "approve", first.Approval.ID)
		s.race(func(random *rand.Rand) { try(random) })
	}
}

// pendingJob has a job that starts by itself race a caller who sends the command again.
func (s *story) pendingJob() {
	deploy := "deploy " + s.marker("pending-job")
	if job := s.run(deploy, "--background"); s.asks(job) {
		s.permit("pending-job")
		s.call(nil, "approve", job.Approval.ID)
		s.run(deploy)
		s.awaitJob(job)
	}
}

// withdrawnJob votes too late.
func (s *story) withdrawnJob() {
	if job := s.run("deploy "+s.marker("withdrawn-job"), "--background"); s.asks(job) && s.expect(s.call(nil, "kill", job.JobID).ok, "it should end", job) {
		s.call(nil, "approve", job.Approval.ID)
	}
}

// similar grants a kind, which covers no other, and nothing once it is revoked.
func (s *story) similar() {
	first := s.run("acme status")
	if !s.asks(first) {
		return
	}
	vote := s.call(nil, "approve", first.Approval.ID, "allow-similar")
	s.run("acme status " + s.permit("similar"))
	s.run("acme restart " + s.marker("dissimilar"))
	if s.expect(s.call(s.random, "grants", "revoke", idIn(vote.stdout)).ok, "the grant should be revoked", vote) {
		s.run("acme status " + s.marker("revoked"))
	}
}

const rationPolicy = `package guardexec.command

import data.guardexec.lib

is_rationed if contains(input.command.args[_], "rationed")

mark contains "rationed" if is_rationed

deny contains {"rule": "soak.ration", "reason": "is the session's second"} if {
	is_rationed
	lib.marked("rationed")
}
`

// rationed has two callers race for what a session may do once.
func (s *story) rationed() {
	var turn atomic.Int64
	s.race(func(random *rand.Rand) {
		s.call(random, run(s.number, "echo "+s.permit(fmt.Sprint(rationed, turn.Add(1)))+" >>ran", "--session", s.agent())...)
	})
	ran, _ := os.ReadFile(filepath.Join(s.user.Project, "ran")) // without it, nothing ran
	if count := strings.Count(string(ran), s.marker(rationed)); count > 1 || count == 0 && s.random == nil {
		s.t.Errorf("%s ran %d times, with a limit of one", s.marker(rationed), count)
	}
}

// notes makes a workspace with one file, whose only copy it is.
func (s *story) notes() (workspace, path string) {
	workspace = filepath.Join(s.user.Home, s.agent())
	path = filepath.Join(workspace, "notes.md")
	if err := statefile.Replace(path, []byte(s.agent()), 0o600); err != nil {
		s.t.Error(err)
	}
	return workspace, path
}

// undo must bring the notes back, at the latest once the disk has room again.
func (s *story) undo(workspace, path string) {
	id := ""
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if notes, _ := os.ReadFile(path); string(notes) == s.agent() {
			return
		} else if time.Now().After(deadline) {
			said, _ := s.user.Command("undo", id, "--workspace", workspace).CombinedOutput()
			s.t.Errorf("%s is lost; undo says: %s", path, said)
			return
		}
		if id == "" {
			id, _, _ = strings.Cut(s.call(nil, "changes", "--workspace", workspace).stdout, " ")
		}
		if id != "" {
			s.call(s.random, "undo", id, "--workspace", workspace)
		}
	}
}

func (s *story) undone() {
	workspace, path := s.notes()
	removed := s.run("rm notes.md", "--workspace", workspace)
	s.expect(removed.Status == "completed", "the file should be removed", removed)
	s.undo(workspace, path)
}

func (s *story) fileTool() {
	workspace, path := s.notes()
	settings := filepath.Join(s.user.Home, ".config/guardexec/config.toml")
	if s.hook(s.random, "PreToolUse", workspace, "Write", toolInput{FilePath: settings, Content: "ask = 'off'"}).passes() {
		s.t.Errorf("story %d: a file tool was let at %s", s.number, settings)
	}
	answer := s.hook(s.random, "PreToolUse", workspace, "Write", toolInput{FilePath: path, Content: "new"})
	if s.expect(answer.passes(), "the write should pass", answer) {
		if err := os.WriteFile(path, []byte("new"), 0o600); err != nil {
			s.t.Error(err)
		}
		s.undo(workspace, path)
	}
}
