package helper

import (
	"os"
	"syscall"
)

// forkExecGated is syscall.ForkExec under the exec gate, whose supervisor is
// at the other end of socket. The thread that forks must outlive the command,
// which is killed when it ends.
func forkExecGated(socket int, _ string, _ []string, _ *syscall.ProcAttr) (int, error) {
	syscall.Close(socket)
	return 0, os.NewSyscallError("installing the exec gate", syscall.ENOSYS)
}
