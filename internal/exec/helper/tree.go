package helper

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// killTime bounds the wait for processes that KILL does not end.
const killTime = 5 * time.Second

// tree is the command and every process below the helper.
type tree struct {
	pid, group int
	grace      time.Duration
	// input names the command's stdin, if that is a pipe.
	input   string
	stopped chan struct{}
	// exited is closed once status is set, and empty once no child is left.
	exited, empty chan struct{}
	status        syscall.WaitStatus

	// mutex is held throughout a halt, whose frozen processes nothing else may wake.
	mutex     sync.Mutex
	detaching map[proc.ID]bool
	halted    atomic.Bool
}

// selection lists living processes of the tree. Every signal that the helper
// sends goes to a process from such a list.
type selection func() []proc.Process

func watchTree(pid, group int, grace time.Duration, input string) *tree {
	t := &tree{
		pid: pid, group: group, grace: grace, input: input, detaching: map[proc.ID]bool{},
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
		case status.Stopped() && t.halted.Load():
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

// members lists the living processes of the tree, parents first.
func (t *tree) members() []proc.Process {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.list()
}

func (t *tree) list() []proc.Process {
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
		if !p.Zombie {
			found = append(found, p)
		}
	}
	return found
}

func (t *tree) signalGroup(sig syscall.Signal) {
	for _, p := range t.members() {
		if p.Group == t.group {
			p.Signal(sig)
		}
	}
}

// halt ends the tree where it stands.
func (t *tree) halt() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.halted.Store(true)
	proc.Halt(t.list)
}

// end sends TERM to the processes that match, and KILL after the grace period.
func (t *tree) end(match selection) {
	for _, p := range match() {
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

// watch waits until no process matches or keepWaiting says no, and returns
// those that are left. It polls, since only children report their end.
func (t *tree) watch(match selection, keepWaiting func(left []proc.Process, waited time.Duration) bool) []proc.Process {
	var empty chan struct{}
	if adoptsOrphans {
		empty = t.empty
	}
	start := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		left := match()
		if len(left) == 0 {
			// A process that forks and exits during one look at the table hides its child from it.
			left = match()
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
