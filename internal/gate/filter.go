//go:build linux && (amd64 || arm64)

package gate

import (
	"encoding/binary"
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// abi is one convention for system calls. pointer is the size of an argv
// entry, and register that of an argument.
type abi struct {
	arch, execve, execveat, ioctl uint32
	pointer, register             int
}

// Offsets in struct seccomp_data.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArg1   = 24
)

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jumpIf(value uint32, equal, other uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: equal, Jf: other}
}

func finish(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// execFilter sends execs to the listener. It reads no argument, so the kernel
// can skip it altogether for every other call.
func execFilter() []unix.SockFilter {
	var program []unix.SockFilter
	for _, a := range abis() {
		program = append(program,
			load(offsetArch), jumpIf(a.arch, 0, 4),
			load(offsetNumber), jumpIf(a.execve, 1, 0), jumpIf(a.execveat, 0, 1),
			finish(unix.SECCOMP_RET_USER_NOTIF))
	}
	return append(program, allowKnownArches()...)
}

func allowKnownArches() []unix.SockFilter {
	program := []unix.SockFilter{load(offsetArch)}
	for _, a := range abis() {
		program = append(program, jumpIf(a.arch, 0, 1), finish(unix.SECCOMP_RET_ALLOW))
	}
	return append(program, finish(unix.SECCOMP_RET_KILL_PROCESS))
}

// TerminalFilter returns a seccomp program, in the form that bubblewrap reads,
// that refuses the ioctls which type into a terminal. A confined process could
// otherwise leave a command for the shell that started it.
func TerminalFilter() []byte {
	var program []unix.SockFilter
	for _, a := range abis() {
		program = append(program,
			load(offsetArch), jumpIf(a.arch, 0, 6),
			load(offsetNumber), jumpIf(a.ioctl, 0, 4),
			load(offsetArg1), jumpIf(unix.TIOCSTI, 1, 0), jumpIf(unix.TIOCLINUX, 0, 1),
			finish(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)))
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, append(program, allowKnownArches()...)) // fixed-size values always encode
	return encoded
}

// install puts the calling thread under program and returns its listener.
func install(program []unix.SockFilter) (int, error) {
	listener, err := newListener(program)
	if errors.Is(err, unix.EACCES) {
		// Only a process with CAP_SYS_ADMIN may filter calls and still gain privilege.
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return -1, err
		}
		return newListener(program)
	}
	return listener, err
}

func newListener(program []unix.SockFilter) (int, error) {
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fprog := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	// From Linux 5.19, only a fatal signal interrupts an exec that is being judged.
	listener, err := setFilter(flags|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, fprog)
	if errors.Is(err, unix.EINVAL) {
		return setFilter(flags, fprog)
	}
	return listener, err
}

func setFilter(flags uintptr, program *unix.SockFprog) (int, error) {
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// onSpareThread runs f on a thread that no other goroutine will ever use. That
// is never the main thread, whose state /proc shows as that of the process.
func onSpareThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}
		moved := make(chan struct{})
		onSpareThread(func() { close(moved); f() })
		<-moved
		runtime.UnlockOSThread()
	}()
}
