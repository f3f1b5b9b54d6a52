package helper

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"github.com/guardexec/guardexec/internal/exec/role"
)

// gateListener is set if the command is gated.
var gateListener int

// forkExecGated is syscall.ForkExec under the exec gate. The supervisor, at the
// other end of socket, sends the filter and gets its listener.
func forkExecGated(socket int, path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	// The forking thread keeps its processor until the exec is answered.
	if runtime.GOMAXPROCS(0) < 2 {
		runtime.GOMAXPROCS(2)
	}
	var pid int
	forked := make(chan error, 1)
	OnSpareThread(func() {
		err := os.NewSyscallError("installing the exec gate", enterGate(socket))
		if err == nil {
			pid, err = syscall.ForkExec(path, argv, attr)
		}
		forked <- err
		select {} // the command is killed when the thread that forked it ends
	})
	// The helper holds the listener too, so an exec would wait for a dead supervisor forever.
	for {
		select {
		case err := <-forked:
			return pid, err
		case <-time.After(time.Second):
			if hungUp(socket) {
				return 0, os.NewSyscallError("waiting for the exec gate", syscall.EPIPE)
			}
		}
	}
}

func hungUp(socket int) bool {
	n, _, err := syscall.Recvfrom(socket, make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
	return n == 0 && err == nil
}

func enterGate(socket int) error {
	filter := make([]byte, 4096)
	size, err := syscall.Read(socket, filter)
	if err != nil {
		return err
	}
	listener, err := Listen(filter[:size])
	if err != nil {
		return err
	}
	gateListener = listener
	return syscall.Sendmsg(socket, []byte{0}, syscall.UnixRights(listener), nil, syscall.MSG_NOSIGNAL)
}

// Listen puts the calling thread under a seccomp filter and returns its listener.
func Listen(filter []byte) (int, error) {
	const (
		specAllow, newListener, waitKillable = 0x4, 0x8, 0x20
		setNoNewPrivs                        = 38
	)
	if len(filter) == 0 {
		return -1, syscall.EINVAL
	}
	program := &syscall.SockFprog{Len: uint16(len(filter) / 8), Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0]))}
	// From Linux 5.19, only a fatal signal interrupts an exec that is being judged.
	flags := uintptr(specAllow | newListener | waitKillable)
	listener, err := setFilter(flags, program)
	if errors.Is(err, syscall.EINVAL) {
		flags &^= waitKillable
		listener, err = setFilter(flags, program)
	}
	if errors.Is(err, syscall.EACCES) {
		// Only a process with CAP_SYS_ADMIN may filter calls and still gain privilege.
		if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
			return -1, errno
		}
		return setFilter(flags, program)
	}
	return listener, err
}

func setFilter(flags uintptr, program *syscall.SockFprog) (int, error) {
	const setModeFilter = 1
	number, known := map[string]uintptr{"amd64": 317, "arm64": 277}[runtime.GOARCH]
	if !known {
		return -1, syscall.ENOSYS
	}
	listener, _, errno := syscall.Syscall(number, setModeFilter, flags, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return -1, errno
	}
	return int(listener), nil
}

// OnSpareThread runs f on a thread that no other goroutine will ever use. That
// is never the main thread, whose state /proc shows as that of the process.
func OnSpareThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if syscall.Gettid() != syscall.Getpid() {
			f()
			return
		}
		moved := make(chan struct{})
		OnSpareThread(func() { close(moved); f() })
		<-moved
		runtime.UnlockOSThread()
	}()
}

// becomeKeeper takes over from the gate's supervisor, and returns only if it
// cannot. Judging needs the whole program, so the helper executes it again in
// place: it must stay the ancestor of the detached processes, or Yama would not
// let it read them. The keeper gets the listener, and then the files.
func becomeKeeper(files []*os.File) {
	fds := []int{gateListener}
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	argv := []string{role.Keeper, os.Args[1]}
	for _, fd := range fds {
		if _, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETFD, 0); errno != 0 {
			return
		}
		argv = append(argv, strconv.Itoa(fd))
	}
	_ = syscall.Exec("/proc/self/exe", argv, nil)
}
