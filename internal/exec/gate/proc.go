//go:build linux && (amd64 || arm64)

package gate

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

const maxLinks = 40 // as in the kernel

// view is the file system as another process sees it, which may be from
// another mount namespace or under another root.
type view struct {
	pid int
	// rootHandle leads to the process's root, and root is its name here.
	rootHandle, root string
}

func viewOf(pid int) (view, error) {
	handle := procPath(pid, "root")
	root, err := os.Readlink(handle)
	if err != nil {
		return view{}, unreadable(err)
	}
	return view{pid: pid, rootHandle: handle, root: strings.TrimSuffix(root, "/")}, nil
}

// link returns the path that a link in /proc stands for.
func (v view) link(handle string) (string, error) {
	target, err := proc.ReadLink(handle)
	if err != nil {
		return "", err
	}
	if inside, ok := cutDir(target, v.root); ok {
		return path.Clean("/" + inside), nil
	}
	return target, nil
}

// cutDir returns what follows dir in name, if name is dir or lies below it.
func cutDir(name, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(name, dir)
	return rest, ok && (rest == "" || rest[0] == '/')
}

// handle returns a path by which this process reaches what name, free of
// links, is to the other. /proc/self depends on who looks.
func (v view) handle(name string) string {
	if rest, ok := cutDir(name, "/proc/self"); ok {
		return procPath(processOf(v.pid), rest)
	}
	if rest, ok := cutDir(name, "/proc/thread-self"); ok {
		return procPath(v.pid, rest)
	}
	return v.rootHandle + name
}

type resolved struct {
	path, handle string
	stat         unix.Stat_t
}

// resolve follows an absolute name one part at a time. Leaving that to the
// kernel would send absolute links to this process's root.
func (v view) resolve(name string) (resolved, error) {
	at := resolved{path: "/"}
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(strings.TrimLeft(name, "/"), "/")
		dir := at.path
		at.path = path.Join(dir, part)
		at.handle = v.handle(at.path)
		if err := unix.Lstat(at.handle, &at.stat); err != nil {
			return at, asKernelError(err)
		}
		if at.stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			continue
		}
		if links++; links > maxLinks {
			return at, kernelError{unix.ELOOP}
		}
		_, inProc := cutDir(dir, "/proc")
		readLink := os.Readlink
		if inProc {
			readLink = v.link
		}
		target, err := readLink(at.handle)
		if err != nil {
			return at, asKernelError(err)
		}
		if inProc && name == "" {
			// Such a link can lead to a file that has no name, like a memfd.
			at.path = target
			return at, asKernelError(unix.Stat(at.handle, &at.stat))
		}
		if at.path = dir; path.IsAbs(target) {
			at.path = "/"
		}
		if name != "" {
			target += "/" + name
		}
		name = target
	}
	return at, nil
}

func asKernelError(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return kernelError{errno}
	}
	return err
}

// processOf returns the process that a thread belongs to, or zero.
func processOf(thread int) int {
	_, rest, _ := strings.Cut(readProc(thread, "status", make([]byte, 512)), "\nTgid:\t")
	return leadingNumber(rest)
}

func leadingNumber(text string) int {
	number, _ := strconv.Atoi(text[:max(0, strings.IndexAny(text, " \n"))])
	return number
}

// readProc returns the start of a file in /proc/PID, or nothing.
func readProc(pid int, name string, buffer []byte) string {
	size, _ := readStart(procPath(pid, name), buffer)
	return string(buffer[:size])
}

// readStart fills buffer from a file, in half the system calls that package os makes.
func readStart(file string, buffer []byte) (size int, err error) {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err == nil {
		size, err = unix.Read(fd, buffer)
		_ = unix.Close(fd)
	}
	switch {
	case errors.Is(err, unix.EINTR):
		return readStart(file, buffer)
	case err != nil:
		return 0, &os.PathError{Op: "read", Path: file, Err: err}
	}
	return size, nil
}
