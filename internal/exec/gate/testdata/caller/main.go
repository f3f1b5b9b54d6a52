// Caller executes "/bin/echo through" in the way that its argument names, and
// prints the error if that fails.
package main

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func main() {
	argv, _ := syscall.SlicePtrFromStrings([]string{"echo", "through"})
	execveat := func(fd int, name string, flags uintptr) error {
		path, _ := syscall.BytePtrFromString(name)
		_, _, errno := syscall.Syscall6(unix.SYS_EXECVEAT, uintptr(fd), uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(&argv[0])), 0, flags, 0)
		return errno
	}
	var err error
	switch os.Args[1] {
	case "execve":
		err = syscall.Exec("/bin/echo", []string{"echo", "through"}, nil)
	case "directory":
		fd, _ := unix.Open("/bin", unix.O_PATH, 0)
		err = execveat(fd, "echo", 0)
	case "descriptor":
		fd, _ := unix.Open("/bin/echo", unix.O_PATH, 0)
		err = execveat(fd, "", unix.AT_EMPTY_PATH)
	case "rewrite":
		go func() {
			_, _ = os.Stdin.Read(make([]byte, 1))
			*argv[1] = 'T'
			_, _ = os.Stdout.WriteString("rewritten\n")
		}()
		err = execveat(unix.AT_FDCWD, "/bin/echo", 0)
	}
	fmt.Println(err)
}
