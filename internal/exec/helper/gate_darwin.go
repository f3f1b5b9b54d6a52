package helper

import (
	"os"
	"syscall"
)

func forkExecGated(int, string, []string, *syscall.ProcAttr) (int, error) {
	return 0, os.NewSyscallError("installing the exec gate", syscall.ENOSYS)
}

func becomeKeeper([]*os.File) {}
