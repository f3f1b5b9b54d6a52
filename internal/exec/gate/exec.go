//go:build linux && (amd64 || arm64)

package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// call is what the gate needs to go back to the process behind an Exec.
type call struct {
	notification
	server *server
	memory *memory
	abi    abi
	// envp is the address of the environment, and env its value once read.
	envp uint64
	env  []string
	// handle is a path by which this process can open File.
	handle string
	// privileged is set if File is set-user-ID to another user.
	privileged bool
}

// kernelError is an error that the kernel would give the exec too.
type kernelError struct{ errno unix.Errno }

func (e kernelError) Error() string { return e.errno.Error() }
func (e kernelError) Unwrap() error { return e.errno }

func (c *call) waiting() bool { return c.server.listener.valid(c.id) }

// arguments returns the call's arguments as those of execveat.
func (c *call) arguments() (dirFD int32, name, argv, envp, flags uint64, err error) {
	for _, a := range abis() {
		if a.arch != c.arch || c.number != a.execve && c.number != a.execveat {
			continue
		}
		c.abi = a
		args := c.args
		for i := range args {
			args[i] &= 1<<(8*a.register) - 1
		}
		if c.number == a.execve {
			return unix.AT_FDCWD, args[0], args[1], args[2], 0, nil
		}
		return int32(args[0]), args[1], args[2], args[3], args[4], nil
	}
	return 0, 0, 0, 0, 0, fmt.Errorf("system call %d is not an exec", c.number)
}

// read fills in e from the waiting process.
func (e *Exec) read() error {
	c := &e.call
	dirFD, nameAt, argvAt, envp, flags, err := c.arguments()
	if err != nil {
		return err
	}
	c.envp = envp
	name, err := c.memory.text(nameAt, unix.PathMax, unix.ENAMETOOLONG)
	switch {
	case err != nil:
		return err
	case name == probePath:
		return kernelError{probeAnswer}
	case name == "" && flags&unix.AT_EMPTY_PATH == 0:
		return kernelError{unix.ENOENT}
	case dirFD != unix.AT_FDCWD && !path.IsAbs(name):
		name = strings.TrimSuffix(fmt.Sprintf("/proc/thread-self/fd/%d/%s", dirFD, name), "/")
	}
	if err := e.locate(name); err != nil {
		return err
	}
	if e.Argv, err = c.memory.vector(argvAt, c.abi.pointer); err != nil {
		return err
	}
	if len(e.Argv) == 0 {
		e.Argv = []string{""} // as the kernel makes it
	}
	if !c.waiting() {
		return kernelError{unix.ESRCH}
	}
	return nil
}

// locate sets the directory, and the file that name means there.
func (e *Exec) locate(name string) error {
	v, err := viewOf(e.PID)
	if err != nil {
		return err
	}
	readDir := func() (err error) {
		e.Dir, err = v.link(procPath(e.PID, "cwd"))
		return err
	}
	if !path.IsAbs(name) {
		if err := readDir(); err != nil {
			return err
		}
		name = e.Dir + "/" + name
	}
	found, err := v.resolve(name)
	if err == nil && e.Dir == "" { // most tries along PATH never get this far
		err = readDir()
	}
	if err != nil {
		return err
	}
	if found.stat.Mode&unix.S_IFMT != unix.S_IFREG || found.stat.Mode&0o111 == 0 {
		return kernelError{unix.EACCES}
	}
	e.Path, e.File, e.call.handle = path.Clean(name), found.path, found.handle
	e.call.privileged = found.stat.Mode&unix.S_ISUID != 0 && int(found.stat.Uid) != os.Geteuid()
	e.Version = FileVersion{Device: found.stat.Dev, Inode: found.stat.Ino, Size: found.stat.Size, Changed: found.stat.Ctim.Nano()}
	return nil
}

// same reports whether again, a second reading of e's call, is as e was judged.
func (e *Exec) same(again *Exec) bool {
	if e.call.env != nil {
		if env, err := again.Env(); err != nil || !slices.Equal(env, e.call.env) {
			return false
		}
	}
	return e.Path == again.Path && e.File == again.File && e.Version == again.Version &&
		e.Dir == again.Dir && slices.Equal(e.Argv, again.Argv)
}

// Env returns the environment that the program would get.
func (e *Exec) Env() ([]string, error) {
	c := &e.call
	if c.env == nil {
		env, err := c.memory.vector(c.envp, c.abi.pointer)
		if err != nil {
			return nil, err
		}
		c.env = append([]string{}, env...)
	}
	return c.env, nil
}

// Waiting reports whether the process still waits for its answer. If not, it has
// died or been interrupted, and there is nothing to refuse.
func (e *Exec) Waiting() bool { return e.call.waiting() }

// Process identifies the process that the program will run in.
func (e *Exec) Process() proc.ID { return ancestorAt(processOf(e.PID)).ID() }

// LosesPrivilege reports whether the program would gain a privilege, were it not for the gate.
func (e *Exec) LosesPrivilege() bool { return e.call.privileged && !KeepsPrivilege() }

// Root returns the prefix under which this process sees the caller's files.
func (e *Exec) Root() string { return procPath(e.PID, "root") }

// Interpreter returns the exec that the kernel makes of a script with a #!
// line, which causes no second notification. It is nil for any other file.
func (e *Exec) Interpreter() (*Exec, error) {
	head := make([]byte, 256) // all that the kernel looks at
	size, err := readStart(e.call.handle, head)
	if errors.Is(err, os.ErrPermission) {
		return nil, nil // no interpreter could read it either
	}
	if err != nil {
		return nil, err
	}
	line, isScript := bytes.CutPrefix(head[:size], []byte("#!"))
	if !isScript {
		return nil, nil
	}
	if end := bytes.IndexAny(line, "\n\x00"); end >= 0 {
		line = line[:end]
	}
	words := []string{strings.Trim(string(line), " \t")}
	if gap := strings.IndexAny(words[0], " \t"); gap >= 0 {
		words = []string{words[0][:gap], strings.TrimLeft(words[0][gap:], " \t")}
	}
	return e.Loaded(slices.Concat(words, []string{e.Path}, e.Argv[1:]))
}

// Loaded returns the exec of argv by the same process, for a program that is
// loaded without a call of its own. It is nil if argv[0] cannot be executed.
func (e *Exec) Loaded(argv []string) (*Exec, error) {
	inner := &Exec{PID: e.PID, Argv: argv, call: e.call}
	if err := inner.locate(argv[0]); errors.As(err, &kernelError{}) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return inner, nil
}

// Tell writes message to the standard error of the process, if it can.
func (e *Exec) Tell(message string) {
	process, err := unix.PidfdOpen(processOf(e.PID), 0)
	if err != nil {
		return
	}
	defer unix.Close(process)
	stderr, err := unix.PidfdGetfd(process, 2, 0)
	if err != nil {
		return
	}
	if !e.call.waiting() {
		_ = unix.Close(stderr)
		return
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, _ = unix.Write(stderr, []byte(message))
		_ = unix.Close(stderr)
	}()
	select {
	case <-written:
	case <-time.After(time.Second): // a full pipe may have no reader until the exec returns
	}
}

// WhileWaiting returns a context that also ends when the process gives up the
// exec or dies, and when the supervisor closes.
func (e *Exec) WhileWaiting(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		defer cancel()
		for e.call.waiting() {
			select {
			case <-ctx.Done():
				return
			case <-e.call.server.stopping:
				return
			case <-time.After(200 * time.Millisecond):
			}
		}
	}()
	return ctx, func() { cancel(); <-watched }
}

func procPath(pid int, name string) string {
	return "/proc/" + strconv.Itoa(pid) + "/" + name
}
