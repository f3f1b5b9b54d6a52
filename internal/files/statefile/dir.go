package statefile

import (
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"
)

// IsEmptyDir reports whether dir is a directory with nothing in it.
func IsEmptyDir(dir string) bool {
	opened, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer opened.Close()
	_, err = opened.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// AtSocket gives use an address for the socket called name in dir. It goes through the directory's
// descriptor in Linux's /proc, since an address holds only 107 bytes and a home may lie deeper than that.
func AtSocket(dir, name string, use func(address string) error) error {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: dir, Err: err}
	}
	defer syscall.Close(fd)
	return use("/proc/self/fd/" + strconv.Itoa(fd) + "/" + name)
}
