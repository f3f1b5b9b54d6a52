package proc

import (
	"syscall"
	"time"
)

const (
	// idleTime is how long processes get to finish by themselves, and busyTime
	// how long while one of them is still working.
	idleTime = 300 * time.Millisecond
	busyTime = 1500 * time.Millisecond
	// maxTurns bounds how many generations of processes get to tidy up.
	maxTurns = 4
	// maxRounds bounds the pursuit of processes that cannot be signalled, or keep forking.
	maxRounds = 100
)

// Unsettled reports whether processes that have had waited to finish deserve longer.
func Unsettled(left []Process, waited time.Duration) bool {
	busy := false
	for _, p := range left {
		busy = busy || p.Busy
	}
	return waited < idleTime || busy && waited < busyTime
}

// Halt ends a tree so that no script in it goes on to its next step, as it would
// on seeing a child fail. members lists the tree's living processes, parents first.
//
// The whole tree is frozen. A program that handles TERM then gets it, and a moment
// in which to remove its lock files, while its children stay frozen. A shell gets
// none, because its traps are more of the script.
func Halt(members func() []Process) {
	signalAll(members, syscall.SIGSTOP)
	for _, p := range members() {
		// Left frozen, it could be woken by a wrapper that passes TERM on.
		if (p.Catches.Has(syscall.SIGTERM) || p.Catches.Has(syscall.SIGHUP) || p.Ignores.Has(syscall.SIGTERM)) && p.IsShell() {
			p.Signal(syscall.SIGKILL)
		}
	}
	for range maxTurns {
		turn := outermostHandlers(members())
		if len(turn) == 0 {
			break
		}
		letTidyUp(turn)
	}
	signalAll(members, syscall.SIGKILL)
	for range maxRounds {
		if len(members()) == 0 {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// signalAll looks again until it finds nobody new, since a process can fork meanwhile.
// It stops parents before their children, and kills them after.
func signalAll(members func() []Process, sig syscall.Signal) {
	reached := map[ID]bool{}
	for round, known := 0, -1; round < maxRounds && known < len(reached); round++ {
		known = len(reached)
		list := members()
		for i := range list {
			if sig == syscall.SIGKILL {
				i = len(list) - 1 - i
			}
			if p := list[i]; !reached[p.ID()] {
				reached[p.ID()] = true
				p.Signal(sig)
			}
		}
	}
}

// outermostHandlers returns the programs that handle TERM and have no such ancestor.
func outermostHandlers(tree []Process) (found []Process) {
	shielded := map[int]bool{}
	for _, p := range tree {
		handles := p.Catches.Has(syscall.SIGTERM) && !p.IsShell()
		if handles && !shielded[p.Parent] {
			found = append(found, p)
		}
		shielded[p.PID] = handles || shielded[p.Parent]
	}
	return found
}

func letTidyUp(left []Process) {
	for _, p := range left {
		p.Signal(syscall.SIGTERM)
		p.Signal(syscall.SIGCONT)
	}
	for start := time.Now(); len(left) > 0 && Unsettled(left, time.Since(start)); left = stillAlive(left) {
		time.Sleep(5 * time.Millisecond)
	}
	for _, p := range left {
		p.Signal(syscall.SIGKILL)
	}
	for round := 0; round < maxRounds && len(left) > 0; round++ {
		time.Sleep(time.Millisecond)
		left = stillAlive(left)
	}
}

func stillAlive(processes []Process) (alive []Process) {
	for _, p := range processes {
		if now, err := Find(p.PID); err == nil && now.Start == p.Start && !now.Zombie {
			now.Busy = now.Running // one that waits for the refused exec would seem busy for good
			alive = append(alive, now)
		}
	}
	return alive
}

// IsShell reports whether the process is a shell. It goes by the executable too,
// because a script's process has the script's name.
func (p Process) IsShell() bool { return IsShell(p.Name) || IsShell(baseName(Executable(p.PID))) }

// IsShell reports whether a program's name is that of a POSIX shell.
func IsShell(name string) bool {
	switch name {
	case "sh", "bash", "dash", "ash", "ksh", "mksh", "zsh":
		return true
	}
	return false
}

func baseName(path string) string {
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' {
			return path[i+1:]
		}
	}
	return path
}
