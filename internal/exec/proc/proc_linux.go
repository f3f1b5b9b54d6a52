package proc

import (
	"errors"
	"os"
	"strconv"
	"syscall"
)

// Self returns a path that executes this program again, even after an upgrade
// has replaced its file.
func Self() (string, error) {
	const link = "/proc/self/exe"
	if _, err := os.Lstat(link); err != nil {
		return "", err
	}
	return link, nil
}

// List returns every process that this one can see.
func List() ([]Process, error) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc does not show this PID namespace")
	}
	pids, err := numberedEntries("/proc")
	var table []Process
	for _, pid := range pids {
		if p, err := Find(pid); err == nil {
			table = append(table, p)
		}
	}
	return table, err
}

// Positions in /proc/PID/stat, counted from the field after the name.
const (
	statState     = 0
	statParent    = 1
	statGroup     = 2
	statSession   = 3
	statFlags     = 6
	statThreads   = 17
	statStart     = 19
	statCode      = 23 // its start, then its end
	statStack     = 25
	statIgnored   = 30
	statCaught    = 31
	statArguments = 45 // their start, then their end
)

const forkedWithoutExec = 0x40

// Find returns the process with the given PID.
func Find(pid int) (Process, error) {
	data, err := read(pid, "stat")
	if err != nil {
		return Process{}, err
	}
	name, fields := splitStat(data)
	if len(fields) <= statCaught {
		return Process{}, syscall.ESRCH
	}
	number := func(i int) uint64 {
		if i >= len(fields) {
			return 0
		}
		n, _ := strconv.ParseUint(fields[i], 10, 64)
		return n
	}
	state := fields[statState]
	return Process{
		PID: pid, Parent: int(number(statParent)), Group: int(number(statGroup)), Session: int(number(statSession)),
		Name: name, Start: number(statStart),
		Running: state == "R", Busy: state == "R" || state == "D",
		// A process whose first thread has left shows as a zombie while the others run on.
		Zombie:  state == "Z" && number(statThreads) <= 1,
		Ignores: Signals(number(statIgnored)), Catches: Signals(number(statCaught)),
		Forked: number(statFlags)&forkedWithoutExec != 0,
		Image:  Image{number(statCode), number(statCode + 1), number(statStack), number(statArguments), number(statArguments + 1)},
	}, nil
}

// splitStat goes by the last parenthesis, because a name may hold any byte.
func splitStat(data []byte) (name string, fields []string) {
	open, end := 0, len(data)-1
	for open < len(data) && data[open] != '(' {
		open++
	}
	for end > open && data[end] != ')' {
		end--
	}
	if end <= open || end+2 > len(data) {
		return "", nil
	}
	rest := data[end+2:]
	for i, b := range rest {
		if b == ' ' || b == '\n' {
			rest[i] = 0
		}
	}
	return string(data[open+1 : end]), SplitNUL(rest)
}

// Args returns the arguments of a process.
func Args(pid int) ([]string, error) {
	data, err := read(pid, "cmdline")
	return SplitNUL(data), err
}

// Executable returns the file that a process runs, or nothing if that is hidden.
// One that has been replaced since, as by an upgrade, keeps its name.
func Executable(pid int) string {
	path, _ := ReadLink("/proc/" + strconv.Itoa(pid) + "/exe")
	return path
}

// ReadLink reads a link in /proc. The kernel adds " (deleted)" to the name of a
// file that is gone, but a file that is there can have such a name too.
func ReadLink(link string) (string, error) {
	const note = " (deleted)"
	target, err := os.Readlink(link)
	end := len(target) - len(note)
	if end < 0 || target[end:] != note {
		return target, err
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(link, &stat); err != nil || stat.Nlink > 0 {
		return target, err
	}
	return target[:end], nil
}

// Pipe names the unnamed pipe that is a descriptor of a process. It is empty for anything else.
func Pipe(pid, fd int) string {
	const kind = "pipe:"
	target, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(fd))
	if len(target) < len(kind) || target[:len(kind)] != kind {
		return ""
	}
	return target
}

// StartedThrough names the program that bash last executed on the way to a process.
func StartedThrough(pid int) string {
	data, _ := read(pid, "environ")
	for _, entry := range SplitNUL(data) {
		if len(entry) > 2 && entry[:2] == "_=" {
			return baseName(entry[2:])
		}
	}
	return ""
}

// read returns a file of a process, in less than half the system calls of os.ReadFile.
func read(pid int, name string) ([]byte, error) {
	path := "/proc/" + strconv.Itoa(pid) + "/" + name
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer syscall.Close(fd)
	var data []byte
	for block := make([]byte, 512); ; {
		switch n, err := syscall.Read(fd, block); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return nil, &os.PathError{Op: "read", Path: path, Err: err}
		case n == 0:
			return data, nil
		default:
			data = append(data, block[:n]...)
		}
	}
}

const descriptorDir = "/proc/self/fd"

// Owner returns a process's real user id. The owner of its directory will not do: a process can make that root.
func Owner(pid int) (int, error) {
	status, err := read(pid, "status")
	if err != nil {
		return 0, err
	}
	const label = "\nUid:\t"
	for at := len(label); at < len(status); at++ {
		if string(status[at-len(label):at]) == label {
			end := at
			for end < len(status) && status[end] != '\t' {
				end++
			}
			return strconv.Atoi(string(status[at:end]))
		}
	}
	return 0, errors.New("the kernel names no owner")
}
