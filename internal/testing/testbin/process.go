package testbin

import (
	"bytes"
	"errors"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"
)

// patience is generous, because tests must pass on a loaded machine.
const patience = 2 * time.Minute

// Transcript collects output while a test waits for parts of it.
type Transcript struct {
	mutex sync.Mutex
	text  bytes.Buffer
	// read is how much of text earlier calls of Await have passed.
	read int
}

func (s *Transcript) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(data)
}

func (s *Transcript) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.String()
}

// Await waits for a match after the last one, and returns its last group.
func (s *Transcript) Await(t testing.TB, pattern string) string {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		text := s.String()[s.read:]
		if at := expression.FindStringSubmatchIndex(text); at != nil {
			s.read += at[1]
			return text[at[len(at)-2]:at[len(at)-1]]
		}
	}
	t.Fatalf("no match for %s in:\n%s", pattern, s)
	return ""
}

// Process is a command that runs beside the test, with both streams in its Transcript.
type Process struct {
	Transcript
	// Wait returns the exit status.
	Wait func() int
}

// Start starts a command, which is killed if it outlasts the test.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	process := &Process{}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = process, process, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	process.Wait = sync.OnceValue(func() int {
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			t.Log(err)
		}
		return cmd.ProcessState.ExitCode()
	})
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		process.Wait()
	})
	return process
}

// Must runs guardexec to its end, fails the test unless it exits 0, and returns its output.
func (u *User) Must(t testing.TB, args ...string) string {
	t.Helper()
	process := Start(t, u.Command(args...))
	if status := process.Wait(); status != 0 {
		t.Fatalf("guardexec %q exited %d:\n%s", args, status, process)
	}
	return process.String()
}

// Ask starts a run that needs approval, and returns it with its request's id.
// The stand-in program deploy, which no spec knows, serves for that: it prints "deployed".
func (u *User) Ask(t testing.TB, args ...string) (run *Process, id string) {
	t.Helper()
	u.standIn.Do(func() { u.Write(t, "bin/deploy", "#!/bin/sh\necho deployed\n") })
	run = Start(t, u.Command(append([]string{"run", "--wait", "5m"}, args...)...))
	return run, run.Await(t, `guardexec approve ([0-9a-f]{8})`)
}
