package runner_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/runner"
)

// patience bounds every wait for something that must happen.
const patience = 30 * time.Second

// screen is a writer whose content can be waited for.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *screen) await(t *testing.T, text string) {
	t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(s.String(), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %q in %q", text, s.String())
		}
	}
}

func bash(t testing.TB, text string) (runner.Command, *screen) {
	out := &screen{}
	return runner.Command{
		Argv: runner.Bash(text), Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")},
		Stdout: out, Stderr: out,
	}, out
}

func start(ctx context.Context, c runner.Command) <-chan runner.Exit {
	exit := make(chan runner.Exit, 1)
	go func() { exit <- runner.Run(ctx, c) }()
	return exit
}

func TestStreamsAndExitCodeAreTheCommands(t *testing.T) {
	t.Parallel()
	c, stdout := bash(t, `cat; echo "$0 $GREETING" >&2; exit 3`)
	stderr := &screen{}
	c.Stdin, c.Stderr, c.Env = strings.NewReader("in"), stderr, append(c.Env, "GREETING=hello")
	exit := runner.Run(t.Context(), c)
	if exit.Code != 3 || exit.Failure != "" || stdout.String() != "in" || stderr.String() != "bash hello\n" {
		t.Errorf("exit %+v, stdout %q, stderr %q", exit, stdout, stderr)
	}
}

func TestAnyBytesPassThroughUnchanged(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "data"), rapid.IntRange(1, 20000).Draw(t, "times"))
		var out bytes.Buffer
		exit := runner.Run(context.Background(), runner.Command{Argv: []string{"cat"}, Stdin: bytes.NewReader(data), Stdout: &out})
		if exit.Code != 0 || !bytes.Equal(out.Bytes(), data) {
			t.Fatalf("exit %+v, %d bytes in, %d out", exit, len(data), out.Len())
		}
	})
}

func TestStdinIsClosedUnlessGiven(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "cat; echo done")
	if runner.Run(t.Context(), c); out.String() != "done\n" {
		t.Errorf("output %q", out)
	}
}

func TestAFileIsHandedOverAsItIs(t *testing.T) {
	t.Parallel()
	c, _ := bash(t, "test -f /dev/stdout && echo file && echo extra >&3")
	file, err := os.Create(filepath.Join(c.Dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	c.Stdout, c.ExtraFiles = file, []*os.File{file}
	runner.Run(t.Context(), c)
	if got, _ := os.ReadFile(file.Name()); string(got) != "file\nextra\n" {
		t.Errorf("file holds %q", got)
	}
}

func TestBashReadsNoStartUpFileAndTakesAnyText(t *testing.T) {
	t.Parallel()
	long := ": " + strings.Repeat("é", 500_000) + "\necho \"$0 $#\""
	for text, want := range map[string]string{"echo hi": "hi\n", "--version 2>/dev/null || echo no option": "no option\n", long: "bash 0\n"} {
		c, out := bash(t, text)
		for _, name := range []string{".bashrc", ".bash_profile"} {
			if err := os.WriteFile(filepath.Join(c.Dir, name), []byte("echo start-up"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		c.Env = append(c.Env, "HOME="+c.Dir, "SSH_CLIENT=x")
		if exit := runner.Run(t.Context(), c); out.String() != want {
			t.Errorf("%.40q printed %q: %+v", text, out, exit)
		}
	}
}

func TestAProgramThatCannotStartIsNamedWithTheCause(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"fine": "#!/bin/sh\nexit 7", "bare": "exit 7", "orphan": "#!/no/such/shell"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "data"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		program, dir string
		code         int
		failure      runner.Failure
		cause        string
	}{
		{"fine", dir, 7, "", ""},
		{"./fine", dir, 7, "", ""},
		{"ls", dir, 127, runner.NotFound, "ls: command not found"},
		{"", dir, 127, runner.NotFound, "command not found"},
		{"./absent", dir, 127, runner.NotFound, "no such file"},
		{"orphan", dir, 127, runner.NotFound, "interpreter"},
		{"data", dir, 126, runner.NotExecutable, "permission denied"},
		{dir, dir, 126, runner.NotExecutable, "is a directory"},
		{"bare", dir, 126, runner.NotExecutable, "#!"},
		{"fine", dir + "/absent", 125, runner.SpawnError, "entering"},
		{"fi\x00ne", dir, 125, runner.SpawnError, "NUL"},
	} {
		exit := runner.Run(t.Context(), runner.Command{Argv: []string{test.program}, Dir: test.dir, Env: []string{"PATH=" + dir}})
		if exit.Code != test.code || exit.Failure != test.failure || test.cause != "" && !strings.Contains(exit.Err.Error(), test.cause) {
			t.Errorf("%q: %+v (%v)", test.program, exit, exit.Err)
		}
	}
}

func TestDeathBySignalIs128PlusItsNumber(t *testing.T) {
	t.Parallel()
	c, _ := bash(t, "kill -USR1 $$")
	if exit := runner.Run(t.Context(), c); exit.Code != 128+int(syscall.SIGUSR1) || exit.Failure != runner.Signaled || exit.Signal != syscall.SIGUSR1 {
		t.Errorf("exit %+v", exit)
	}
}

func TestASignalIsPassedOn(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM} {
		c, out := bash(t, "trap 'exit 9' USR1 TERM; echo ready; while :; do sleep 0.1; done")
		signals := make(chan os.Signal, 1)
		c.Signals = signals
		done := start(t.Context(), c)
		out.await(t, "ready")
		signals <- sig
		if exit := <-done; exit.Code != 9 || exit.Failure != "" {
			t.Errorf("%v: exit %+v", sig, exit)
		}
	}
}

func TestOutputPutsOffTheIdleTimeout(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "for i in {1..25}; do echo $i; sleep 0.1; done; sleep 600")
	c.IdleTimeout = 2 * time.Second
	if exit := runner.Run(t.Context(), c); exit.Code != 124 || exit.Failure != runner.IdleTimeout || !strings.Contains(out.String(), "25\n") {
		t.Errorf("exit %+v, output %q", exit, out)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestAWriterThatFailsBreaksTheCommandsPipe(t *testing.T) {
	t.Parallel()
	broken := writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	exit := runner.Run(t.Context(), runner.Command{Argv: []string{"yes"}, Stdout: broken})
	if exit.Signal != syscall.SIGPIPE || !errors.Is(exit.OutputErr, io.ErrClosedPipe) {
		t.Errorf("exit %+v", exit)
	}
}

func TestAWriterThatHangsDoesNotOutlastTheTimeout(t *testing.T) {
	t.Parallel()
	hung := writerFunc(func([]byte) (int, error) { <-t.Context().Done(); return 0, io.ErrClosedPipe })
	exit := runner.Run(t.Context(), runner.Command{Argv: []string{"yes"}, Stdout: hung, Timeout: time.Second})
	if exit.Failure != runner.Timeout {
		t.Errorf("exit %+v", exit)
	}
}

func TestASlowWriterGetsEveryByte(t *testing.T) {
	t.Parallel()
	total := 0
	slow := writerFunc(func(p []byte) (int, error) { time.Sleep(200 * time.Millisecond); total += len(p); return len(p), nil })
	if runner.Run(t.Context(), runner.Command{Argv: []string{"head", "-c", "100000", "/dev/zero"}, Stdout: slow}); total != 100000 {
		t.Errorf("got %d bytes", total)
	}
}

func TestMarksAreVisibleThroughNestedRuns(t *testing.T) {
	t.Parallel()
	out := &screen{}
	runner.Run(t.Context(), runner.Command{Argv: []string{self(t)}, Env: []string{roleVariable + "=nest"}, Stdout: out, Mark: "outer"})
	if got := strings.Split(out.String(), ","); len(got) < 2 || !slices.Equal(got[:2], []string{"inner", "outer"}) {
		t.Errorf("marks %q", got)
	}
}
