package launcher

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// What the relay reports to its caller, besides marks.
const (
	reportSent   = "sent"   // the other side may have the script
	reportFailed = "failed" // why the launcher is at fault
)

const (
	// startWait bounds connecting, and leaveWait the launcher's own exit.
	startWait = time.Minute
	leaveWait = 300 * time.Millisecond
)

// relay is the local process that stands for a remote command: it has that
// command's streams and exit code, and the launcher as its child.
type relay struct {
	caller        stage.Caller
	token, script string
	terminal      bool
	client        *exec.Cmd
	input         io.WriteCloser
	sieves        []*sieve
	marks         chan [2]string
	reading       sync.WaitGroup
}

// Relay is the main function of the relay's process.
func Relay() (exitCode int) {
	var orders, argv, env []string
	caller, err := stage.Receive(&orders, &argv, &env)
	if err != nil || len(orders) != 3 || len(argv) == 0 {
		return codeOwnError
	}
	r := &relay{caller: caller, token: orders[0], terminal: orders[1] == "true", script: orders[2], marks: make(chan [2]string)}
	r.client = exec.Command(argv[0], argv[1:]...)
	r.client.Env = append([]string{}, env...)
	start := r.startOnPipes
	if r.terminal {
		start = r.startOnTerminal
	}
	if err := start(); err != nil {
		caller.Report(reportFailed + " " + err.Error())
		return codeOwnError
	}
	return r.follow()
}

func (r *relay) startOnPipes() (err error) {
	if r.input, err = r.client.StdinPipe(); err != nil {
		return err
	}
	for from, to := range map[*io.Writer]*os.File{&r.client.Stdout: os.Stdout, &r.client.Stderr: os.Stderr} {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		defer theirs.Close()
		*from = theirs
		r.sift(ours, to)
	}
	return r.client.Start()
}

// startOnTerminal gives the launcher a terminal of its own. Both local ones
// are raw, which leaves echo, line editing and Ctrl-C to the remote one.
func (r *relay) startOnTerminal() error {
	master, slave, err := pty.Open()
	if err != nil {
		return err
	}
	defer slave.Close()
	for _, terminal := range []*os.File{os.Stdin, slave} {
		if _, err := term.MakeRaw(int(terminal.Fd())); err != nil {
			return err
		}
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	_ = pty.InheritSize(os.Stdin, master)
	go func() {
		for range resized {
			_ = pty.InheritSize(os.Stdin, master)
		}
	}()
	r.client.Stdin, r.client.Stdout, r.client.Stderr, r.input = slave, slave, slave, master
	r.client.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	r.sift(master, os.Stdout)
	return r.client.Start()
}

func (r *relay) sift(from io.Reader, to io.Writer) {
	s := &sieve{out: to, prefix: []byte(markStart + r.token), found: func(kind, detail string) { r.marks <- [2]string{kind, detail} }}
	r.sieves = append(r.sieves, s)
	r.reading.Go(func() { _, _ = io.Copy(s, from) }) // a terminal ends with EIO
}

// follow answers the other side's marks until the command or the launcher ends.
func (r *relay) follow() (exitCode int) {
	go io.WriteString(r.input, greeting(r.token, r.terminal)) //nolint:errcheck // a launcher that has gone is noticed below
	gone, late := r.watchClient(), time.After(startWait)
	seen := map[string]int{}
	for {
		select {
		case mark := <-r.marks:
			kind, detail := mark[0], mark[1]
			switch seen[kind]++; {
			case kind == markReady && seen[kind] == 1:
				r.caller.Report(reportSent)
				late = nil
				go r.feed()
			case kind == markRefused:
				return r.leave(gone, kind, detail, codeOwnError)
			case kind == markMissing:
				return r.leave(gone, kind, detail, 127)
			case kind == markExit && seen[kind] == 2:
				code, _ := strconv.Atoi(detail)
				return r.leave(gone, kind, detail, code)
			}
		case <-late:
			return r.leave(gone, reportFailed, fmt.Sprintf("%s started no bash within %s", r.client.Path, startWait), codeOwnError)
		case <-gone:
			return r.leave(gone, reportFailed, r.describeEnd(seen[markReady] > 0), codeOwnError)
		}
	}
}

// watchClient returns a channel that is closed when the launcher has exited
// and its output is read.
func (r *relay) watchClient() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		r.reading.Wait()
		_ = r.client.Wait()
		close(gone)
	}()
	return gone
}

func (r *relay) feed() {
	if _, err := io.WriteString(r.input, r.script+"\x00"); err == nil {
		_, _ = io.Copy(r.input, os.Stdin) // the command need not read it
	}
	if !r.terminal {
		_ = r.input.Close()
	}
}

// leave does not wait long: a remote daemon can keep the launcher's streams open.
func (r *relay) leave(gone <-chan struct{}, kind, detail string, code int) int {
	r.caller.Report(kind + " " + safetext.Line(detail))
	select {
	case <-gone:
	case <-time.After(leaveWait):
		_ = r.client.Process.Kill()
	}
	return code
}

func (r *relay) describeEnd(reached bool) string {
	ended := fmt.Sprintf("%s ended with %s", r.client.Path, r.client.ProcessState)
	if reached {
		return ended
	}
	var noise []string
	for _, s := range r.sieves {
		noise = append(noise, strings.Fields(string(s.noise))...)
	}
	return ended + ": " + cmp.Or(strings.Join(noise, " "), "it must pass on standard input (docker exec needs -i) and find bash on the other side")
}
