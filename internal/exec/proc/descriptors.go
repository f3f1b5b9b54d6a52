package proc

import (
	"os"
	"strconv"
	"syscall"
)

// CloseInherited closes the descriptors above 2 that this process was started
// with, so that it keeps nobody's pipe open. Go's own are close-on-exec, which
// tells them apart.
func CloseInherited() {
	fds, _ := numberedEntries(descriptorDir)
	for _, fd := range fds {
		flags, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if fd > 2 && errno == 0 && flags&syscall.FD_CLOEXEC == 0 {
			syscall.Close(fd)
		}
	}
}

func numberedEntries(path string) ([]int, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}
