package launcher

import (
	"bytes"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// reapWait bounds the second trip through the launcher.
const reapWait = 20 * time.Second

// reaper ends the remote processes by going through the launcher once more.
// It is a process of its own, outside the tree that the runner ends, and acts
// when its input closes: so it also acts if the caller is killed.
type reaper struct {
	process *exec.Cmd
	input   io.WriteCloser
	output  bytes.Buffer
}

func startReaper(client []string, s Config, token string) (*reaper, error) {
	const wait = `script=$1; shift; read -r dismissed || printf %s "$script" | "$@"`
	r := &reaper{process: exec.Command("/bin/sh", append([]string{"-c", wait, "guardexec-reaper", endScript(token)}, client...)...)}
	r.process.Env, r.process.Dir, r.process.Stdout = s.Env, s.Dir, &r.output
	r.process.SysProcAttr, r.process.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	var err error
	if r.input, err = r.process.StdinPipe(); err != nil {
		return nil, err
	}
	return r, r.process.Start()
}

func (r *reaper) dismiss() {
	_, _ = io.WriteString(r.input, "\n")
	r.reap()
}

// reap reports whether the other side confirmed that nothing is left.
func (r *reaper) reap() bool {
	_ = r.input.Close()
	overdue := time.AfterFunc(reapWait, func() { _ = syscall.Kill(-r.process.Process.Pid, syscall.SIGKILL) })
	defer overdue.Stop()
	_ = r.process.Wait() // the output tells
	return strings.HasSuffix(strings.TrimSpace(r.output.String()), "ended")
}
