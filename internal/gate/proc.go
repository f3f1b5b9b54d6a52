//go:build linux && (amd64 || arm64)

package gate

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	maxLinks   = 40 // as in the kernel
	maxParents = 64
)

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
		return view{}, fmt.Errorf("the process cannot be inspected: %w", err)
	}
	return view{pid: pid, rootHandle: handle, root: strings.TrimSuffix(root, "/")}, nil
}

// link returns the path that a link in /proc stands for.
func (v view) link(handle string) (string, error) {
	target, err := os.Readlink(handle)
	if err != nil {
		return "", err
	}
	target = strings.TrimSuffix(target, " (deleted)")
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
		return procPath(statusField(v.pid, "Tgid"), rest)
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
			return at, hopeless(err)
		}
		if at.stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			continue
		}
		if links++; links > maxLinks {
			return at, hopelessError{unix.ELOOP}
		}
		_, inProc := cutDir(dir, "/proc")
		readLink := os.Readlink
		if inProc {
			readLink = v.link
		}
		target, err := readLink(at.handle)
		if err != nil {
			return at, hopeless(err)
		}
		if inProc && name == "" {
			// Such a link can lead to a file that has no name, like a memfd.
			at.path = target
			return at, hopeless(unix.Stat(at.handle, &at.stat))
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

func hopeless(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return hopelessError{errno}
	}
	return err
}

// Parents returns the programs that led to the exec, nearest first: the one
// that the process runs now, then those of its ancestors within the run. A fork
// that has not replaced its program counts once.
func (e *Exec) Parents() []Process {
	var chain []Process
	var last string
	supervisor := os.Getpid()
	for pid := e.PID; pid > 1 && pid != supervisor && len(chain) < maxParents; {
		parent := statusField(pid, "PPid")
		if parent == supervisor && !IsKeeper() {
			break // the helper
		}
		process, identity := describe(pid)
		if identity != last {
			chain, last = append(chain, process), identity
		}
		pid = parent
	}
	return chain
}

// describe leaves empty what it cannot read, which then matches no program.
func describe(pid int) (process Process, identity string) {
	if v, err := viewOf(pid); err == nil {
		process.File, _ = v.link(procPath(pid, "exe"))
		process.Dir, _ = v.link(procPath(pid, "cwd"))
	}
	line, _ := os.ReadFile(procPath(pid, "cmdline"))
	process.Argv = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	return process, process.File + "\x00" + string(line)
}

// statusField returns a number from /proc/PID/status, or zero.
func statusField(pid int, name string) int {
	status, _ := os.ReadFile(procPath(pid, "status"))
	_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.Atoi(value)
	return number
}
