package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// liveOutput is a writer whose content can be waited for.
type liveOutput struct {
	mutex  sync.Mutex
	unread []byte
}

func (o *liveOutput) Write(data []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.unread = append(o.unread, data...)
	return len(data), nil
}

// expect consumes the output up to a match, and returns the match's last group.
func (o *liveOutput) expect(t *testing.T, pattern string) string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		o.mutex.Lock()
		text := o.unread
		at := wanted.FindSubmatchIndex(text)
		if at != nil {
			o.unread = text[at[1]:]
		}
		o.mutex.Unlock()
		if at != nil {
			return string(text[at[len(at)-2]:at[len(at)-1]])
		}
		if time.Now().After(deadline) {
			t.Fatalf("no match for %s in %q", pattern, text)
		}
	}
}

// expectProcess reads "pid N", and kills that process if the test leaves it.
func (o *liveOutput) expectProcess(t *testing.T) proc.Process {
	t.Helper()
	pid, _ := strconv.Atoi(o.expect(t, `pid (\d+)\s`))
	process, err := proc.Find(pid)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Signal(syscall.SIGKILL) })
	return process
}

func expectEnd(t *testing.T, process proc.Process) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if now, err := proc.Find(process.PID); err != nil || now.Start != process.Start || now.Zombie {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%+v is still running", process)
		}
	}
}

// startScript runs a script of the project's under guardexec, with its output on a pipe.
func startScript(t *testing.T, script string, flags ...string) (*exec.Cmd, *liveOutput) {
	t.Helper()
	user, output := testbin.NewUser(t), &liveOutput{}
	user.Write(t, "project/task", "#!/bin/bash\n"+script+"\n")
	cmd := user.Command(append(append([]string{"run"}, flags...), "--", "./task")...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Minute
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd, output
}

func TestADaemonDoesNotKeepTheCallersPipeOpen(t *testing.T) {
	t.Parallel()
	cmd, output := startScript(t, "setsid sleep 600 & echo pid $!; until [ $(</proc/$!/comm) = sleep ]; do sleep 0.01; done")
	daemon := output.expectProcess(t)
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	output.expect(t, fmt.Sprintf(`left running.*sleep \(pid %d\)`, daemon.PID))
}

func TestEndingGuardexecEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		for _, flags := range [][]string{nil, {"--auto-background", "10m"}} {
			t.Run(fmt.Sprint(signal, flags), func(t *testing.T) {
				t.Parallel()
				cmd, output := startScript(t, "setsid sleep 600 & echo pid $!; wait", flags...)
				child := output.expectProcess(t)
				_ = cmd.Process.Signal(signal)
				expectEnd(t, child)
				if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != status {
					t.Errorf("exit status %d, want %d", cmd.ProcessState.ExitCode(), status)
				}
			})
		}
	}
}

func TestTwoStreamsIntoOnePipeKeepTheirOrder(t *testing.T) {
	t.Parallel()
	cmd, output := startScript(t, "for i in {1..200}; do echo -n o; echo -n e >&2; done")
	if err := cmd.Wait(); err != nil || string(output.unread) != strings.Repeat("oe", 200) {
		t.Errorf("output %q, %v", output.unread, err)
	}
}

func TestAPersonsTerminalIsLentAndGivenBack(t *testing.T) {
	t.Parallel()
	user, screen := testbin.NewUser(t), &liveOutput{}
	user.Write(t, "project/task", `#!/bin/bash
trap 'echo size $(stty size)' WINCH
trap 'echo resumed' CONT
echo pid $$ size $(stty size)
while :; do read -t 0.1 line && echo "got $line"; done`)
	// Unlike bash, dash leaves the terminal's modes as a command left them.
	shell := exec.Command("dash", "-i")
	shell.Dir, shell.Env = user.Project, append(user.Env, "PS1=prompt> ")
	terminal, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 40, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _, _ = terminal.Close(), shell.Process.Kill(), shell.Wait() }()
	go func() { _, _ = io.Copy(screen, terminal) }()
	press := func(keys, pattern string) string {
		t.Helper()
		_, _ = terminal.WriteString(keys)
		return screen.expect(t, pattern)
	}
	const showModes, modes = "echo modes $(stty -g)\n", `modes ([0-9a-f:]{20,})\s`
	before := press(showModes, modes)
	restored := func(when string) {
		t.Helper()
		if now := press(showModes, modes); now != before {
			t.Errorf("%s, the modes are %s and were %s", when, now, before)
		}
	}

	press("guardexec run --pty -- ./task\n", "size 40 100")
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: 20, Cols: 90}); err != nil {
		t.Fatal(err)
	}
	screen.expect(t, "size 20 90")
	press("\x1a", `Stopped(?s:.*)prompt> `)
	restored("while suspended")
	press("fg\n", "resumed")
	press("hello\r", "got hello")
	press("\x03", "prompt> ")
	press("echo status $?\n", "status 130")
	restored("after Ctrl-C")

	_, _ = terminal.WriteString("guardexec run --pty -- ./task\n")
	task := screen.expectProcess(t)
	helper, _ := proc.Find(task.Parent)
	guardexec, _ := proc.Find(helper.Parent)
	guardexec.Signal(syscall.SIGKILL)
	expectEnd(t, task)
	restored("after guardexec was killed")
}

// BenchmarkFlood sends 5 GB through guardexec, and compares it with cat in its place.
func BenchmarkFlood(b *testing.B) {
	const source = "head -c 5000000000 /dev/zero"
	user := testbin.NewUser(b)
	// measure returns how long a program takes to write all of its output into a pipe.
	measure := func(cmd *exec.Cmd) time.Duration {
		sink := exec.Command("cat")
		sink.Stdin, _ = cmd.StdoutPipe()
		began := time.Now()
		if err := cmd.Start(); err != nil || sink.Run() != nil || cmd.Wait() != nil {
			b.Fatalf("%v: %v, %v", cmd.Args, err, cmd.ProcessState)
		}
		return time.Since(began)
	}
	for name, args := range map[string][]string{
		"passed":   {"run", "-c", source},
		"captured": {"run", "--json", "--timeout", "10m", "-c", "yes a line of ordinary build output | head -c 5000000000"},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(5e9)
			var took time.Duration
			var peakKB int64
			for b.Loop() {
				cmd := user.Command(args...)
				took = measure(cmd)
				peakKB = max(peakKB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(peakKB)/1e3, "peak-MB")
			if name == "passed" {
				b.ReportMetric(float64(measure(exec.Command("sh", "-c", source+" | cat")))/float64(took), "of-cat's-speed")
			}
		})
	}
}

func TestOutputIsHashedInTheAuditLog(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	if output, err := user.Command("run", "--", "printf", "abc").Output(); err != nil || string(output) != "abc" {
		t.Fatalf("output %q, %v", output, err)
	}
	log, err := user.Command("audit", "show", "--json").Output()
	if err != nil || !bytes.Contains(log, []byte("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")) {
		t.Errorf("log %s, %v", log, err)
	}
}

// withMounts is cmd on a machine that differs as bubblewrap's options say.
func withMounts(t *testing.T, cmd *exec.Cmd, options ...string) *exec.Cmd {
	t.Helper()
	testbin.Need(t, "bwrap")
	wrapped := exec.Command("bwrap", slices.Concat([]string{"--dev-bind", "/", "/"}, options, []string{cmd.Path}, cmd.Args[1:])...)
	wrapped.Dir, wrapped.Env = cmd.Dir, cmd.Env
	return wrapped
}

func TestAJobThatFillsTheDiskStillReportsItsEnd(t *testing.T) {
	t.Parallel()
	user, state := testbin.NewUser(t), t.TempDir()
	script := exec.Command("sh", "-c", `guardexec wait $(guardexec run --background -c 'seq 200000; exit 3'); echo status $?`)
	script.Dir, script.Env = user.Project, append(user.Env, "XDG_STATE_HOME="+state)
	output, _ := withMounts(t, script, "--size", "262144", "--tmpfs", state).CombinedOutput()
	if !regexp.MustCompile(`(?s)some output is not in the log.*status 3`).Match(output) {
		t.Errorf("output %s", output)
	}
}

func TestAReaderThatHasStoppedDoesNotKeepGuardexecFromEnding(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--events", "--auto-background=10m", "--pty=false"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			cmd := testbin.NewUser(t).Command("run", flag, "--", "yes")
			stdout, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			_, _ = io.CopyN(io.Discard, stdout, 1<<20)
			_ = cmd.Process.Signal(syscall.SIGTERM)
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 143 {
				t.Errorf("it ended with %v", cmd.ProcessState)
			}
		})
	}
}

func TestCtrlCBreaksOffAShellsLoop(t *testing.T) {
	t.Parallel()
	user, screen := testbin.NewUser(t), &liveOutput{}
	shell := exec.Command("bash", "-c", `for i in 1 2; do guardexec -c 'echo ready; exec sleep 20'; done; exit 9`)
	shell.Dir, shell.Env = user.Project, user.Env
	terminal, err := pty.Start(shell)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	go func() { _, _ = io.Copy(screen, terminal) }()
	screen.expect(t, "ready")
	_, _ = terminal.WriteString("\x03")
	if _ = shell.Wait(); shell.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGINT {
		t.Errorf("the shell ended with %v", shell.ProcessState)
	}
}

func TestWithNoPseudoTerminalACommandRunsOnPipes(t *testing.T) {
	t.Parallel()
	run := testbin.NewUser(t).Command("run", "--json", "--pty", "-c", "test -t 1 || echo $TERM")
	output, err := withMounts(t, run, "--tmpfs", "/dev", "--dev-bind", "/dev/null", "/dev/null").CombinedOutput()
	if err != nil || !regexp.MustCompile(`"stdout":"dumb\\n".*no pseudo-terminal could be had`).Match(output) {
		t.Errorf("output %s, %v", output, err)
	}
}

func TestAFullScreenJobGetsItsHintAtATerminalToo(t *testing.T) {
	t.Parallel()
	screen := &liveOutput{}
	cmd := testbin.NewUser(t).Command("run", "--auto-background", "1m", "--pty", "-c", "top")
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _, _ = terminal.Close(), cmd.Process.Kill(), cmd.Wait() }()
	go func() { _, _ = io.Copy(screen, terminal) }()
	screen.expect(t, "top needs a terminal")
}

func TestAJobIsSentBytesExactly(t *testing.T) {
	t.Parallel()
	user := testbin.NewUser(t)
	id, err := user.Command("run", "--background", "--", "cat").Output()
	job := strings.TrimSpace(string(id))
	if err := errors.Join(err, user.Command("send", job, "\xff\xfe", "--eof").Run()); err != nil {
		t.Fatal(err)
	}
	if log, err := user.Command("logs", job, "--follow").Output(); err != nil || string(log) != "\xff\xfe\n" {
		t.Errorf("log %q, %v", log, err)
	}
}
