//go:build linux && (amd64 || arm64)

package gate

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/runner"
)

type judgeFunc struct {
	judge  func(*Exec) Answer
	failed chan error
}

func (j judgeFunc) Judge(_ context.Context, e *Exec) Answer      { return j.judge(e) }
func (j judgeFunc) Failed(_ context.Context, _ *Exec, err error) { j.failed <- err }

// gated runs a command, whose own exec is not judged, and returns its output.
func gated(t *testing.T, judge judgeFunc, command runner.Command) string {
	t.Helper()
	testbin.NeedFeature(t, Available())
	supervisor, err := Supervise(t.Context(), judge, 1)
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	if command.Stdout == nil {
		command.Stdout, command.Stderr = &output, &output
	}
	command.Gate, command.Env = supervisor.Link(), []string{"PATH=/missing:/usr/bin:/bin"}
	if err := errors.Join(runner.Run(t.Context(), command).Err, supervisor.Close(nil)); err != nil {
		t.Fatalf("running %s: %v", command.Argv[0], err)
	}
	return output.String()
}

func buildCaller(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "caller")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./testdata/caller")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func TestEveryWayToExecIsJudgedOnTheRealFile(t *testing.T) {
	t.Parallel()
	echo, _ := filepath.EvalSymlinks("/bin/echo")
	caller := buildCaller(t)
	for _, way := range []string{"execve", "directory", "descriptor"} {
		for answer, want := range map[Answer]string{Allow: "through\n", Refuse: ""} {
			judged := 0
			got := gated(t, judgeFunc{judge: func(e *Exec) Answer {
				judged++
				if e.File != echo || !slices.Equal(e.Argv, []string{"echo", "through"}) || e.Dir != "/usr" {
					t.Errorf("%s: saw %s %q in %s", way, e.File, e.Argv, e.Dir)
				}
				return answer
			}}, runner.Command{Argv: []string{caller, way}, Dir: "/usr"})
			if got != want || judged != 1 {
				t.Errorf("%s: got %q after %d verdicts, want %q", way, got, judged, want)
			}
		}
	}
}

func TestAnExecThatChangesWhileItWaitsIsRefused(t *testing.T) {
	t.Parallel()
	stdin, cue := io.Pipe()
	said, stdout := io.Pipe()
	defer cue.Close()
	judge := judgeFunc{failed: make(chan error, 1), judge: func(e *Exec) Answer {
		e.OnRelease(func() { t.Error("it was released") })
		_, _ = cue.Write([]byte{0})
		_, _ = bufio.NewReader(said).ReadString('\n')
		go io.Copy(io.Discard, said) //nolint:errcheck // only the refusal matters
		return AllowIfUnchanged
	}}
	gated(t, judge, runner.Command{Argv: []string{buildCaller(t), "rewrite"}, Stdin: stdin, Stdout: stdout})
	if len(judge.failed) != 1 || !errors.Is(<-judge.failed, ErrChanged) {
		t.Error("the rewritten exec went through")
	}
}

func TestOnlyFilesThatCanRunAreJudged(t *testing.T) {
	t.Parallel()
	var seen []string
	gated(t, judgeFunc{judge: func(e *Exec) Answer {
		seen = append(seen, filepath.Base(e.File)+" "+e.Argv[1])
		return Allow
	}}, runner.Command{Argv: runner.Bash(`env true "$(printf %09000d 0)"; env /etc/passwd; /proc/self/exe -c :; :`)})
	if want := []string{"env true", "true " + strings.Repeat("0", 9000), "env /etc/passwd", "bash -c"}; !slices.Equal(seen, want) {
		t.Errorf("judged %.40q", seen)
	}
}

func TestAJudgeThatPanicsRefuses(t *testing.T) {
	t.Parallel()
	judge := judgeFunc{failed: make(chan error, 1), judge: func(*Exec) Answer { panic("broken") }}
	if got := gated(t, judge, runner.Command{Argv: runner.Bash("/bin/echo through; :")}); strings.Contains(got, "through") || len(judge.failed) != 1 {
		t.Errorf("output %q", got)
	}
}

func TestNothingRunsAfterARefusal(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "perl")
	for _, text := range []string{
		`/bin/false; : > later`,
		`/bin/false || : > later`,
		`x=$(/bin/false) > later`,
		`trap ': > later' EXIT TERM HUP; /bin/false; :`,
		`trap '' TERM; /bin/false; : > later`,
		`/bin/false | { read -r; : > later; }`,
		`timeout 60 bash -c 'trap ": > later" EXIT; /bin/false; :'; : > later`,
		`setsid -w sh -c '/bin/false; : > later'`,
		`(/bin/false; : > later) & wait`,
		`perl -e '$SIG{TERM} = sub {}; system "/bin/false; :"; open F, ">later"'`,
	} {
		dir, refusals := t.TempDir(), 0
		gated(t, judgeFunc{judge: func(e *Exec) Answer {
			if e.Path != "/bin/false" {
				return Allow
			}
			refusals++
			return Refuse
		}}, runner.Command{Argv: runner.Bash(text), Dir: dir})
		if _, err := os.Stat(filepath.Join(dir, "later")); err == nil || refusals != 1 {
			t.Errorf("%s went on after %d refusals", text, refusals)
		}
	}
}

func TestADirectoryIsNotMistakenForADeletedOne(t *testing.T) {
	t.Parallel()
	base, _ := filepath.EvalSymlinks(t.TempDir())
	dir := filepath.Join(base, "notes (deleted)")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	var seen []string
	gated(t, judgeFunc{judge: func(e *Exec) Answer {
		seen = append(seen, e.Dir)
		return Allow
	}}, runner.Command{Argv: runner.Bash(`mkdir gone; cd gone; rmdir ../gone; /bin/true; :`), Dir: dir})
	if want := []string{dir, dir + "/gone", dir + "/gone"}; !slices.Equal(seen, want) {
		t.Errorf("judged in %q, want %q", seen, want)
	}
}

func TestAHelperGivesUpWhenItsSupervisorDiesBeforeTheFirstExec(t *testing.T) {
	t.Parallel()
	testbin.NeedFeature(t, Available())
	link, helperEnd, err := helper.SocketPair()
	if err != nil {
		t.Fatal(err)
	}
	defer helperEnd.Close()
	if _, err := link.Write(execFilter()); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = unix.Close(int(receiveListener(link)))
		link.Close()
	}()
	var output strings.Builder
	result := runner.Run(t.Context(), runner.Command{Argv: []string{"/bin/echo", "ran"}, Stdout: &output, Gate: helperEnd})
	if result.Err == nil || !strings.Contains(result.Err.Error(), "waiting for the exec gate") || output.Len() > 0 {
		t.Errorf("got the error %v and the output %q", result.Err, output.String())
	}
}

// An x32 or old-numbered call needs a kernel built for it, so the filter is run here instead.
func TestTheFilterStopsEachEntryPointAndNothingElse(t *testing.T) {
	for _, a := range abis() {
		for number, want := range map[uint32]uint32{a.execve: unix.SECCOMP_RET_USER_NOTIF, a.execveat: unix.SECCOMP_RET_USER_NOTIF, a.ioctl: unix.SECCOMP_RET_ALLOW} {
			if got := interpret(t, a.arch, number); got != want {
				t.Errorf("arch %#x, call %#x: %#x", a.arch, number, got)
			}
		}
	}
	if got := interpret(t, unix.AUDIT_ARCH_MIPS, 0); got != unix.SECCOMP_RET_KILL_PROCESS {
		t.Errorf("an unknown architecture: %#x", got)
	}
}

func interpret(t *testing.T, arch, number uint32) (value uint32) {
	encoded := execFilter()
	program := make([]unix.SockFilter, len(encoded)/8)
	if _, err := binary.Decode(encoded, binary.NativeEndian, program); err != nil {
		t.Fatal(err)
	}
	for at := 0; ; at++ {
		switch step := program[at]; {
		case step == load(offsetArch):
			value = arch
		case step == load(offsetNumber):
			value = number
		case step == finish(step.K):
			return step.K
		case value == step.K:
			at += int(step.Jt)
		default:
			at += int(step.Jf)
		}
	}
}
