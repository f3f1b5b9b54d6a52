//go:build linux && (amd64 || arm64)

package gate

import (
	"encoding/binary"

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
func execFilter() []byte {
	var program []unix.SockFilter
	for _, a := range abis() {
		program = append(program,
			load(offsetArch), jumpIf(a.arch, 0, 4),
			load(offsetNumber), jumpIf(a.execve, 1, 0), jumpIf(a.execveat, 0, 1),
			finish(unix.SECCOMP_RET_USER_NOTIF))
	}
	return encode(append(program, allowKnownArches()...))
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
	return encode(append(program, allowKnownArches()...))
}

func encode(program []unix.SockFilter) []byte {
	encoded, _ := binary.Append(nil, binary.NativeEndian, program) // fixed-size values always encode
	return encoded
}
