package runner_test

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/runner"
)

// onTerminal gives c a terminal and returns its keyboard.
func onTerminal(t *testing.T, c *runner.Command) func(keys string) {
	terminal, err := runner.OpenTerminal(120, 30)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(terminal.Close)
	keys, keyboard := io.Pipe()
	t.Cleanup(func() { keyboard.Close() })
	c.Terminal, c.Stdin = terminal, keys
	return func(keys string) { _, _ = io.WriteString(keyboard, keys) }
}

func TestAPythonREPLAnswersOnATerminal(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "python3 -q")
	press := onTerminal(t, &c)
	done := start(t.Context(), c)
	out.await(t, ">>> ")
	press("import os; print(6 * 7, *os.get_terminal_size())\r")
	out.await(t, "42 120 30")
	if err := c.Terminal.Resize(90, 20); err != nil {
		t.Fatal(err)
	}
	press("print(*os.get_terminal_size())\r")
	out.await(t, "90 20")
	press("raise SystemExit(5)\r")
	if exit := <-done; exit.Code != 5 {
		t.Errorf("exit %+v, screen %q", exit, out)
	}
}

func TestTheEndOfInputReachesAProgramOnATerminal(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"wc -c; cat": "7\r\n", "cat >/dev/null; python3 -q": ">>> "} {
		c, out := bash(t, text)
		onTerminal(t, &c)
		c.Stdin, c.Timeout = strings.NewReader("no line"), patience
		if exit := runner.Run(t.Context(), c); exit.Code != 0 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit %+v, screen %q", text, exit, out)
		}
	}
}

func TestCtrlZSuspendsAndCtrlCInterrupts(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "trap 'echo resumed' CONT; echo ready; while :; do read -t 0.1; done")
	c.Suspended = func() { _, _ = io.WriteString(out, "suspended") }
	press := onTerminal(t, &c)
	done := start(t.Context(), c)
	out.await(t, "ready")
	press("\x1a")
	out.await(t, "suspended")
	out.await(t, "resumed")
	press("\x03")
	if exit := <-done; exit.Signal != syscall.SIGINT {
		t.Errorf("exit %+v", exit)
	}
}

func TestAForegroundCommandKeepsTheCallersTerminal(t *testing.T) {
	t.Parallel()
	c, out := bash(t, "")
	c.Argv = []string{self(t), `trap 'echo "interrupt $((++n))"' INT; echo ready
		read answer </dev/tty; echo "got $answer"; until [ "$answer" = quit ]; do read -t 0.1 answer; done; exit $n`}
	c.Env = append(c.Env, roleVariable+"=shell", "HOME="+os.TempDir())
	caller := make(chan int, 1)
	c.Started = func(pid int) { caller <- pid }
	press := onTerminal(t, &c)
	done := start(t.Context(), c)
	out.await(t, "ready")
	press("yes\r")
	out.await(t, "got yes")
	press("\x03")
	out.await(t, "interrupt 1")
	process, err := proc.Find(<-caller)
	if err != nil {
		t.Fatal(err)
	}
	process.Signal(syscall.SIGINT)
	out.await(t, "interrupt 2")
	press("quit\r")
	if exit := <-done; exit.Code != 2 {
		t.Errorf("want one interrupt from the keyboard and one passed on: exit %+v, screen %q", exit, out)
	}
}
