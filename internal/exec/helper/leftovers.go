package helper

import (
	"errors"
	"os/signal"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// substitutionTime is how long a run waits for its process substitutions. One
// that takes longer is left running, as a shell would leave it.
const substitutionTime = 10 * time.Second

// fate is what becomes of a process that outlasts a command which exited normally.
type fate int

const (
	// attached has done nothing to outlive the command, and is ended.
	attached fate = iota
	// finishing is a process substitution, which still has the command's output to deal with.
	finishing
	// detached lives on.
	detached
)

// tidy ends what is still attached after a normal exit. It stops waiting once hurried reports true.
func (t *tree) tidy(hurried func() bool) (ended, left []proc.Process) {
	if adoptsOrphans {
		// Nearly always nothing is left, which the kernel can say without a look at the table.
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
			return nil, nil
		}
	}
	if ended = t.watch(t.withFate(attached), proc.Unsettled); len(ended) > 0 {
		t.end(t.withFate(attached))
	}
	t.watch(t.withFate(finishing), func(_ []proc.Process, waited time.Duration) bool {
		// A daemon may be what writes to it.
		return waited < substitutionTime && !hurried() && len(t.withFate(detached)()) == 0
	})
	return ended, t.members()
}

// withFate selects processes. A child fares no worse than its parent.
func (t *tree) withFate(wanted fate) selection {
	return func() (found []proc.Process) {
		fates := map[int]fate{}
		for _, p := range t.members() {
			inherited, hasParent := fates[p.Parent]
			switch {
			case t.hasDetached(p):
				fates[p.PID] = detached
			case !hasParent && t.isSubstitution(p):
				fates[p.PID] = finishing
			default:
				fates[p.PID] = inherited
			}
			if fates[p.PID] == wanted {
				found = append(found, p)
			}
		}
		return found
	}
}

// hasDetached reports whether p has left the process group, as a daemon does, or
// was run by nohup. Some programs, node among them, undo what nohup does to their
// signals; the exec gate, or else the note that bash leaves in $_, still tells.
func (t *tree) hasDetached(p proc.Process) bool {
	t.mutex.Lock()
	announced := t.detaching[p.ID()]
	t.mutex.Unlock()
	return announced || p.Group != t.group || p.Ignores.Has(syscall.SIGHUP) && !signal.Ignored(syscall.SIGHUP) || proc.StartedThrough(p.PID) == "nohup"
}

// isSubstitution recognises >(…): it reads a pipe made within the command, and does
// not ignore both INT and QUIT, as all that a shell starts with & does. bash itself
// always ignores QUIT, so where the caller ignores INT it gets the benefit of the doubt.
func (t *tree) isSubstitution(p proc.Process) bool {
	background := p.Ignores.Has(syscall.SIGINT) && p.Ignores.Has(syscall.SIGQUIT)
	if background && (!signal.Ignored(syscall.SIGINT) || !p.IsShell()) {
		return false
	}
	input := proc.Pipe(p.PID, 0)
	return input != "" && input != t.input
}

// spare notes that a process is about to detach.
func (t *tree) spare(pid int, start uint64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.detaching[proc.ID{PID: pid, Start: start}] = true
}
