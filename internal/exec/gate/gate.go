// Package gate stops every execve in a process tree until a judge has seen its
// real file, arguments and directory. It uses seccomp user notification, and
// knows nothing of policy.
//
// Two processes take part. The caller makes a [Supervisor], which answers
// the kernel. The runner's helper starts the command under the filter. If
// processes outlive the command, the helper becomes their keeper, and answers
// through [Keep]. With nobody to answer, the kernel fails every exec.
//
// A refused exec never returns, because a script would take its failure and go
// on to a step that counts on it. The whole tree is ended instead: every process is
// frozen, and shells are killed without running their traps. Another program that
// handles TERM, as git does to remove its lock files, gets it and 300 ms (1.5 s while
// it is busy), in which it can start nothing.
//
// While one exec waits for its answer, other processes carry on, except a parent that
// used vfork or posix_spawn, as make does: the kernel holds that one too.
//
// If the supervisor is killed, the helper ends the tree, and no exec is answered
// meanwhile. If the helper is killed too, every exec fails with ENOSYS.
package gate

import (
	"context"
	"errors"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// Answer is a judge's answer for one exec. The zero value refuses.
type Answer int

const (
	// Refuse ends the whole tree, while the exec still waits.
	Refuse Answer = iota
	// Allow lets the exec go on.
	Allow
	// AllowIfUnchanged is Allow after a wait: the exec is read again first, and
	// refused if it is no longer the one that was judged.
	AllowIfUnchanged
)

// Judge decides on execs. Its methods are called from many goroutines at once,
// and a call that blocks holds up only its own process.
type Judge interface {
	// Judge answers for an exec of a file that exists and is executable.
	Judge(ctx context.Context, exec *Exec) Answer
	// Failed is told of an exec that the gate itself refused, because it could
	// not be read or changed while it waited. Fields of exec may be empty.
	Failed(ctx context.Context, exec *Exec, err error)
}

// ErrNested reports that this process is already under the gate of another
// guardexec. The kernel allows one listener in a tree, and that one still holds.
var ErrNested = errors.New("this process is already under an exec gate")

// ErrPlatform reports a system that has no exec gate, whatever its settings.
var ErrPlatform = errors.New("the exec gate needs Linux on amd64 or arm64")

// ErrChanged reports an exec that was altered while it waited for its answer.
var ErrChanged = errors.New("its file, arguments, environment or directory changed while it waited")

// Exec is one call of execve or execveat. Paths are as the process sees them.
type Exec struct {
	// PID is the calling thread.
	PID int
	// Path is the file as it was named, made absolute.
	Path string
	// File is Path with every link resolved.
	File string
	// Version changes when File is replaced or written to.
	Version FileVersion
	Argv    []string
	Dir     string

	call     call
	released func()
}

// OnRelease has f called if the exec goes ahead, after its last reading and before it does.
func (e *Exec) OnRelease(f func()) { e.released = f }

// FileVersion identifies the content of a file without reading it.
type FileVersion struct {
	Device, Inode uint64
	Size, Changed int64
}

// Process is the program that a live process runs.
type Process struct {
	// File is the executable; for a script, its interpreter.
	File string
	// Argv is what the process says of itself, and may be made up.
	Argv []string
	// IDs lists the process and those of its forks that lead to the exec.
	IDs []proc.ID
}
