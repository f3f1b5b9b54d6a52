package runner_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/runner"
)

// stubborn starts a child, an orphan in its own session, and one that ignores TERM.
const stubborn = `
sleep 600 & echo pid $!
(setsid sh -c 'echo pid $$; touch a; exec sleep 600' &)
setsid sh -c 'trap "" TERM; echo pid $$; touch b; exec sleep 600' &
until [ -e a -a -e b ]; do sleep 0.01; done
echo ready; wait`

// printed returns the processes that the command named, and kills any that a failing test leaves.
func printed(t *testing.T, out *screen, want int) []proc.Process {
	t.Helper()
	var found []proc.Process
	for _, match := range regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(out.String(), -1) {
		pid, _ := strconv.Atoi(match[1])
		if p, err := proc.Find(pid); err == nil {
			found = append(found, p)
			t.Cleanup(func() { p.Signal(syscall.SIGKILL) })
		}
	}
	if len(found) != want {
		t.Fatalf("%d of the processes in %q are there, want %d", len(found), out, want)
	}
	return found
}

func alive(p proc.Process) bool {
	now, err := proc.Find(p.PID)
	return err == nil && now.Start == p.Start && !now.Zombie
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func TestCancellingEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	c, out := bash(t, stubborn)
	c.Grace = 100 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	done := start(ctx, c)
	out.await(t, "ready")
	tree := printed(t, out, 3)
	cancel()
	if exit := <-done; exit.Failure != runner.Aborted || exit.Code != 143 {
		t.Errorf("exit %+v", exit)
	}
	for _, p := range tree {
		if alive(p) {
			t.Errorf("%+v survived", p)
		}
	}
}

func TestATimeoutGivesTimeToCleanUp(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "trap 'sleep 0.1; echo cleaned; exit 0' TERM; sleep 600 & wait")
	c.Timeout, c.Grace = 2*time.Second, patience
	if exit := runner.Run(t.Context(), c); exit.Code != 124 || exit.Failure != runner.Timeout || !strings.Contains(out.String(), "cleaned") {
		t.Errorf("exit %+v, output %q", exit, out)
	}
}

func TestKillingTheCallersGroupEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	out := &screen{}
	caller := exec.Command(self(t), stubborn)
	caller.Env, caller.Dir, caller.Stdout = append(os.Environ(), roleVariable+"=shell"), t.TempDir(), out
	caller.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := caller.Start(); err != nil {
		t.Fatal(err)
	}
	out.await(t, "ready")
	tree := printed(t, out, 3)
	if err := syscall.Kill(-caller.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for _, p := range tree {
		eventually(t, fmt.Sprint(p, " ended"), func() bool { return !alive(p) })
	}
	_ = caller.Wait()
}

func TestKillingTheHelperEndsItsSession(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "sleep 600 & echo pid $! pid $PPID ready; wait")
	done := start(t.Context(), c)
	out.await(t, "ready")
	found := printed(t, out, 2)
	found[1].Signal(syscall.SIGKILL)
	if exit := <-done; exit.Failure != runner.Aborted || exit.Code != 137 {
		t.Errorf("exit %+v", exit)
	}
	eventually(t, "the child ended", func() bool { return !alive(found[0]) })
}

func TestABackgroundChildIsEndedWithTheCommand(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "sleep 600 & echo pid $!")
	exit := runner.Run(t.Context(), c)
	if printed(t, out, 0); exit.Code != 0 || len(exit.Ended) != 1 || len(exit.Detached) != 0 {
		t.Errorf("exit %+v", exit)
	}
}

func TestADaemonLivesOnAndMayKeepWriting(t *testing.T) {
	t.Parallel()
	for _, detach := range []string{"setsid", "nohup"} {
		c, out := bash(t, detach+` sh -c 'echo pid $$; touch up; until [ -e go ]; do sleep 0.05; done; seq 100000 && touch wrote' &
			until [ -e up ]; do sleep 0.01; done`)
		exit := runner.Run(t.Context(), c)
		daemon := printed(t, out, 1)[0]
		if exit.Code != 0 || len(exit.Ended) != 0 || len(exit.Detached) == 0 || exit.Detached[0].PID != daemon.PID {
			t.Errorf("%s: exit %+v", detach, exit)
		}
		if err := os.WriteFile(filepath.Join(c.Dir, "go"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the daemon finished", func() bool { return !alive(daemon) })
		if _, err := os.Stat(filepath.Join(c.Dir, "wrote")); err != nil {
			t.Errorf("%s: the daemon could not write: %v", detach, err)
		}
	}
}

func TestNohupHoldsForAProgramThatResetsItsSignals(t *testing.T) {
	t.Parallel()
	c, out := bash(t, `nohup perl -e '$SIG{HUP} = "DEFAULT"; open F, ">up"; sleep 600' & echo pid $!; until [ -e up ]; do sleep 0.01; done`)
	exit := runner.Run(t.Context(), c)
	if printed(t, out, 1); len(exit.Ended) != 0 || len(exit.Detached) != 1 {
		t.Errorf("exit %+v", exit)
	}
}

func TestAProcessSubstitutionFinishes(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		`echo saved | tee >(sleep 2; cat > copy)`,
		`exec > >(cat > early; sleep 2; cat early > copy); echo saved; sleep 600 &`,
	} {
		c, _ := bash(t, text)
		exit := runner.Run(t.Context(), c)
		// On a loaded machine it may outlast the wait, and be left to finish by itself.
		eventually(t, fmt.Sprintf("%s wrote its file; exit %+v", text, exit), func() bool {
			data, _ := os.ReadFile(filepath.Join(c.Dir, "copy"))
			return string(data) == "saved\n"
		})
	}
	c, _ := bash(t, `echo | sleep 600 &`)
	if exit := runner.Run(t.Context(), c); len(exit.Ended) != 1 || len(exit.Detached) != 0 {
		t.Errorf("a pipeline in the background: exit %+v", exit)
	}
}

func TestTheHelperShowsNeitherArgumentsNorEnvironment(t *testing.T) {
	t.Parallel()
	c, out := bash(t, `cat /proc/$PPID/cmdline /proc/$PPID/environ; ls /proc/$$/fd; :`)
	c.Env, c.Mark = append(c.Env, "TOKEN=hidden"), "mark"
	if runner.Run(t.Context(), c); out.String() != "guardexec-helper\x00mark\x000\n1\n2\n" {
		t.Errorf("output %q", out)
	}
}

func openDescriptors(t testing.TB) int {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

// variedRun runs one of several kinds of command, by turn.
func variedRun(t testing.TB, turn int) {
	c := runner.Command{Argv: []string{"echo"}, Stdin: strings.NewReader("x"), Stdout: &screen{}, Stderr: &screen{}}
	switch turn % 4 {
	case 1:
		terminal, err := runner.OpenTerminal(80, 24)
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		c.Terminal, c.Stdin = terminal, os.Stdin
	case 2:
		c.Dir = "/no/such/directory"
	case 3:
		c.Argv, c.Timeout = []string{"sleep", "600"}, time.Millisecond
	}
	runner.Run(context.Background(), c)
}

func TestRunsLeaveNoDescriptorOrGoroutine(t *testing.T) {
	variedRun(t, 0)
	descriptors, goroutines := openDescriptors(t), runtime.NumGoroutine()
	for turn := range 16 {
		variedRun(t, turn)
	}
	eventually(t, "the counts returned", func() bool { return openDescriptors(t) <= descriptors && runtime.NumGoroutine() <= goroutines })
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		runner.Run(context.Background(), runner.Command{Argv: []string{"true"}})
	}
}

func TestKillingTheGroupOfACallerAtATerminalEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "")
	// The outer shell stays, so that the outer run ends nothing itself.
	c.Argv = []string{"bash", "-c", `set -m; ` + roleVariable + `=shell "$0" "$1" & wait; read`, self(t), stubborn}
	press := onTerminal(t, &c)
	done := start(t.Context(), c)
	out.await(t, "ready")
	tree := printed(t, out, 3)
	member := slices.IndexFunc(tree, func(p proc.Process) bool { return p.Session != p.Group })
	if err := syscall.Kill(-tree[member].Group, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for _, p := range tree {
		eventually(t, fmt.Sprint(p, " ended"), func() bool { return !alive(p) })
	}
	press("\r")
	<-done
}
