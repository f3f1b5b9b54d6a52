//go:build linux && (amd64 || arm64)

package gate

import (
	"errors"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// listener is the descriptor that the kernel sends notifications to.
type listener int

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	pid    uint32
	_      uint32
	number uint32
	arch   uint32
	_      uint64
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func (l listener) ioctl(request uintptr, argument unsafe.Pointer) unix.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(argument)); errno != unix.EINTR {
			return errno
		}
	}
}

// wakeOnSameCPU makes the hand-off to the supervisor and back a plain context
// switch. Kernels before 6.6 refuse it, and are only slower.
func (l listener) wakeOnSameCPU() {
	_ = unix.IoctlSetInt(int(l), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

// next waits for a notification. It reports false when wake is readable or no
// process is under the filter any more.
func (l listener) next(wake int) (notification, bool) {
	for {
		fds := [2]unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}, {Fd: int32(wake), Events: unix.POLLIN}}
		// A signal makes the kernel report POLLERR on the listener.
		ready, err := readySoon(&fds)
		if !ready && err == nil {
			_, err = unix.Poll(fds[:], -1)
		}
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if fds[1].Revents != 0 || fds[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			return notification{}, false
		}
		var n notification
		// Receiving fails if the process was interrupted in the meantime.
		if fds[0].Revents&unix.POLLIN != 0 && l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) == 0 {
			return n, true
		}
	}
}

// pollingAside is held by the one goroutine that may keep its processor while it waits.
var pollingAside sync.Mutex

// readySoon polls for a moment without telling Go's scheduler, which would put
// its threads to sleep and wake them again between every two execs of a loop.
// The moment is shorter than the 10 ms after which the scheduler interrupts a goroutine.
func readySoon(fds *[2]unix.PollFd) (bool, error) {
	if runtime.GOMAXPROCS(0) < 2 || !pollingAside.TryLock() {
		return false, nil
	}
	defer pollingAside.Unlock()
	moment := unix.NsecToTimespec(int64(8 * time.Millisecond))
	ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(fds)), uintptr(len(fds)), uintptr(unsafe.Pointer(&moment)), 0, 0, 0)
	if errno == unix.EINTR {
		return false, errno
	}
	return errno == 0 && ready > 0, nil
}

// abandoned reports whether no process is under the filter any more.
func (l listener) abandoned() bool {
	fds := []unix.PollFd{{Fd: int32(l)}}
	_, _ = unix.Poll(fds, 0)
	return fds[0].Revents&unix.POLLHUP != 0
}

// reply fails the call with errno, or lets it go on if that is zero. A process
// that has died needs no reply, so there is no error.
func (l listener) reply(id uint64, errno unix.Errno) {
	r := response{id: id, errno: -int32(errno)}
	if errno == 0 {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
}

// valid reports whether the call still waits. If so, its PID has not been
// reused, and all that was read through that PID came from the caller.
func (l listener) valid(id uint64) bool {
	const before59 = 0x80082102 // the request's number in older kernels
	errno := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id))
	if errno == unix.EINVAL {
		errno = l.ioctl(before59, unsafe.Pointer(&id))
	}
	return errno == 0
}
