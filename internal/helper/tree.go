package helper

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/proc"
)

const (
	// settleTime is how long processes that outlast the command have to finish
	// or detach, and busySettleTime how long while one of them is still working.
	settleTime     = 300 * time.Millisecond
	busySettleTime = 1500 * time.Millisecond
	// killTime bounds the wait for processes that KILL does not end.
	killTime = 5 * time.Second
)

// tree is the command and every process below the helper.
type tree struct {
	pid, group int
	grace      time.Duration
	stopped    chan struct{}
	// exited is closed once status is set, and empty once no child is left.
	exited, empty chan struct{}
	status        syscall.WaitStatus
}

func watchTree(pid, group int, grace time.Duration) *tree {
	t := &tree{
		pid: pid, group: group, grace: grace,
		stopped: make(chan struct{}, 1), exited: make(chan struct{}), empty: make(chan struct{}),
	}
	go t.reap()
	return t
}

func (t *tree) reap() {
	defer close(t.empty)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return
		case pid != t.pid || closed(t.exited):
		case status.Stopped():
			select {
			case t.stopped <- struct{}{}:
			default:
			}
		default:
			t.status = status
			close(t.exited)
		}
	}
}

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func everyone(proc.Process) bool { return true }

func (t *tree) inGroup(p proc.Process) bool { return p.Group == t.group }

// attached reports whether p has done nothing to outlive the command: it has
// neither left the process group, as a daemon does, nor been run by nohup.
func (t *tree) attached(p proc.Process) bool {
	return t.inGroup(p) && (!p.IgnoresHangup || signal.Ignored(syscall.SIGHUP))
}

// members lists the living processes of the tree that match. Every signal
// that the helper sends goes to a process from this list.
func (t *tree) members(match func(proc.Process) bool) []proc.Process {
	if adoptsOrphans && closed(t.empty) {
		return nil
	}
	table, _ := proc.List()
	self := os.Getpid()
	if !adoptsOrphans {
		for i, p := range table {
			if p.Session == self && p.Parent == 1 {
				table[i].Parent = self
			}
		}
	}
	var found []proc.Process
	for _, p := range proc.Descendants(table, self) {
		if !p.Zombie && match(p) {
			found = append(found, p)
		}
	}
	return found
}

func (t *tree) signal(sig syscall.Signal, match func(proc.Process) bool) {
	for _, p := range t.members(match) {
		p.Signal(sig)
	}
}

// end sends TERM to the processes that match, and KILL after the grace period.
func (t *tree) end(match func(proc.Process) bool) {
	for _, p := range t.members(match) {
		p.Signal(syscall.SIGTERM)
		p.Signal(syscall.SIGCONT)
	}
	t.watch(match, func(_ []proc.Process, waited time.Duration) bool { return waited < t.grace })
	t.watch(match, func(left []proc.Process, waited time.Duration) bool {
		for _, p := range left {
			p.Signal(syscall.SIGKILL)
		}
		return waited < killTime
	})
}

// tidy ends what is still attached after a normal exit.
func (t *tree) tidy() (ended, detached []proc.Process) {
	if adoptsOrphans {
		// Nearly always nothing is left, which the kernel can say without a look at the table.
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
			return nil, nil
		}
	}
	ended = t.watch(t.attached, func(left []proc.Process, waited time.Duration) bool {
		busy := false
		for _, p := range left {
			busy = busy || p.Busy
		}
		return waited < settleTime || busy && waited < busySettleTime
	})
	if len(ended) > 0 {
		t.end(t.attached)
	}
	return ended, t.members(everyone)
}

// watch waits until no process matches or keepWaiting says no, and returns
// those that are left. It polls, since only children report their end.
func (t *tree) watch(match func(proc.Process) bool, keepWaiting func(left []proc.Process, waited time.Duration) bool) []proc.Process {
	var empty chan struct{}
	if adoptsOrphans {
		empty = t.empty
	}
	start := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		left := t.members(match)
		if len(left) == 0 {
			// A process that forks and exits during one look at the table hides its child from it.
			left = t.members(match)
		}
		if len(left) == 0 || !keepWaiting(left, time.Since(start)) {
			return left
		}
		select {
		case <-empty:
		case <-time.After(pause):
		}
	}
}
