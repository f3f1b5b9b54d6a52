package export

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func withDescriptor(out Output, use func(fd uintptr)) {
	if raw, err := out.SyscallConn(); err == nil {
		_ = raw.Control(use) // it fails only for a closed file, of which nothing can be learnt
	}
}

// reopen opens the output for reading, which a shell's >> does not. It returns nil if it may not.
func reopen(out Output) (file *os.File) {
	withDescriptor(out, func(fd uintptr) { file, _ = os.Open(fmt.Sprint("/proc/self/fd/", fd)) })
	return file
}

// leftUnread waits for a pipe to be emptied, and reports whether its reader left first.
func leftUnread(pipe Output, patience time.Duration) (left bool) {
	withDescriptor(pipe, func(fd uintptr) {
		for deadline := time.Now().Add(patience); !left && time.Now().Before(deadline); {
			const milliseconds = 5
			events := []unix.PollFd{{Fd: int32(fd)}}
			_, _ = unix.Poll(events, milliseconds) // an interrupted one is made again
			if unread, err := unix.IoctlGetInt(int(fd), unix.TIOCINQ); err != nil || unread == 0 {
				return
			}
			left = events[0].Revents&unix.POLLERR != 0
		}
	})
	return left
}
