package helper

import (
	"os"
	"syscall"
)

const adoptsOrphans = true

// adoptOrphans keeps every process of the tree below the helper, and makes
// the command die should the helper be killed.
func adoptOrphans(command *syscall.SysProcAttr) error {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return os.NewSyscallError("adopting orphans", errno)
	}
	command.Pdeathsig = syscall.SIGKILL
	return nil
}
