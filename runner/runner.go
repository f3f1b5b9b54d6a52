// Package runner starts one process, carries its streams and ends its tree.
// It knows nothing of policy.
//
// Between the caller and the process sits a helper, which is the calling
// executable started again and caught while this package's imports are
// initialised. It ends the tree even if the caller is killed.
package runner

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/helper"
)

// Command describes a process to run.
type Command struct {
	// Argv is the program and its arguments; see also [Bash]. A program with no
	// slash in its name is looked up in Env's PATH.
	Argv []string
	// Program, if set, is executed in place of Argv[0], which is then only a name.
	Program string
	Dir     string
	// Env is the whole environment. It appears in no process's arguments.
	Env []string

	// A stream that is an *os.File is handed over as it is, unless Terminal or
	// IdleTimeout needs to see it; any other is copied. Nil is the null device.
	// Stdout and Stderr share one pipe if they are equal, and are otherwise
	// written to concurrently.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// ExtraFiles become descriptors 3 and up.
	ExtraFiles []*os.File
	// Terminal, if set, is the process's terminal. Stdin is typed into it and
	// what it shows goes to Stdout.
	Terminal *Terminal
	// Foreground runs the process as a shell would: with the descriptors that
	// the caller inherited and, if the caller has a controlling terminal and
	// Terminal is nil, in the caller's process group. Otherwise the process is
	// in a session of its own and cannot reach the caller's terminal.
	Foreground bool

	// Timeout limits the whole run and IdleTimeout the time without output.
	// Zero means no limit.
	Timeout, IdleTimeout time.Duration
	// Grace is the time between TERM and KILL. Zero means two seconds.
	Grace time.Duration
	// Signals are passed on to the process's group. SIGTERM goes to the whole
	// tree, and is followed by KILL after Grace.
	Signals <-chan os.Signal

	// Mark is what [Marks] shows to the processes of the tree. Every user of
	// the machine can read it.
	Mark string
	// Gate, if set, is a Unix socket over which the helper sends a seccomp
	// listener for every exec in the tree, the first included. Linux only.
	Gate *os.File

	// Started, if set, is called with the process's PID before any output.
	Started func(pid int)
	// Suspended, if set, is called when the process is stopped, as by Ctrl-Z.
	// The process is continued when it returns.
	Suspended func()
	// Later, if set, is given the wait for the helper's own exit, which Run then
	// leaves out. Calling it after other work saves that time; not calling it leaves a zombie.
	Later func(wait func())
}

// Failure says why a process did not run to an exit of its own choosing.
type Failure string

// The failures. After the first three, nothing has run.
const (
	NotFound      Failure = "not-found"
	NotExecutable Failure = "not-executable"
	SpawnError    Failure = "spawn-error"
	Timeout       Failure = "timeout"
	IdleTimeout   Failure = "idle-timeout"
	Signaled      Failure = "signal"
	Aborted       Failure = "aborted"
)

// Exit is how a run ended.
type Exit struct {
	// Code is the process's own, or 128 plus Signal; 124 after a timeout; 125
	// for SpawnError, 126 for NotExecutable and 127 for NotFound.
	Code int
	// Signal is the one that killed the process, or zero.
	Signal  syscall.Signal
	Failure Failure
	// Err is the cause of a failure to start, or of Aborted.
	Err error
	// OutputErr is set when Stdout or Stderr did not take all of the output.
	// The process then sees a broken pipe.
	OutputErr error
	Duration  time.Duration
	// After a normal exit, Ended lists what was still in the process group and
	// was ended, and Detached what lives on: it had left the group, was run by nohup,
	// or is a process substitution that has not finished in time.
	Ended, Detached []Process
}

// Process names a process that outlasted the command.
type Process struct {
	PID  int
	Name string
}

// Run runs the command and returns when it has exited and its output is
// delivered, even if a daemon still holds the pipe. Cancelling ctx ends the
// whole tree. No write or callback starts after Run has returned.
func Run(ctx context.Context, c Command) Exit {
	began := time.Now()
	exit := run(ctx, &c)
	exit.Duration = time.Since(began)
	return exit
}

func run(ctx context.Context, c *Command) Exit {
	if ctx.Err() != nil {
		return Exit{Code: codeOwnError, Failure: Aborted, Err: context.Cause(ctx)}
	}
	path, err := findProgram(c)
	if err != nil {
		return failedToStart(err)
	}
	streams, err := openStreams(c)
	if err != nil {
		return failedToStart(err)
	}
	defer streams.close()
	child, err := startChild(c, path, streams)
	if err != nil {
		return failedToStart(err)
	}
	defer child.release()
	exit := child.await(ctx)
	exit.OutputErr = streams.drain(ctx, c.Signals, len(exit.Detached) > 0, child.cutShort())
	if len(exit.Detached) > 0 {
		child.leaveOutput(streams.stillOpen())
	}
	return exit
}

// Marks returns the Mark of every run that the calling process is part of,
// innermost first. On Linux that includes runs that it has detached from. Any
// process can pose as a helper, so a mark may restrict but must never permit.
func Marks() []Mark { return helper.Marks() }

// Mark is the Text of a run's [Command.Mark]. Foreign is set if the run is another account's, other than root's.
type Mark = helper.Mark
