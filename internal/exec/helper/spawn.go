package helper

import (
	"errors"
	"os"
	"syscall"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// StepExec is the step of a Failed message when the program itself was at fault.
const StepExec = "exec"

// spawn starts the command and gives up the helper's copies of its streams.
// An *os.SyscallError names a step other than the exec.
func spawn(spec Command) (pid int, err error) {
	if !spec.KeepInherited {
		proc.CloseInherited()
	}
	attr := &syscall.ProcAttr{Env: spec.Env, Sys: &syscall.SysProcAttr{Setpgid: !spec.ShareGroup}}
	for _, fd := range spec.Files {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	if spec.Dir != "" {
		if err := syscall.Chdir(spec.Dir); err != nil {
			return 0, os.NewSyscallError("entering "+spec.Dir, err)
		}
	}
	if spec.Terminal {
		// The helper leads the session: were the command to, the kernel would ignore its Ctrl-Z.
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, attr.Files[0], syscall.TIOCSCTTY, 0); errno != 0 {
			return 0, os.NewSyscallError("taking the terminal", errno)
		}
		attr.Sys.Foreground, attr.Sys.Ctty = true, spec.Files[0]
	}
	if err := adoptOrphans(attr.Sys); err != nil {
		return 0, err
	}
	if spec.Gate == NoGate {
		pid, err = syscall.ForkExec(spec.Path, spec.Argv, attr)
	} else {
		pid, err = forkExecGated(spec.Gate, spec.Path, spec.Argv, attr)
	}
	for _, fd := range spec.Files {
		syscall.Close(fd)
	}
	if spec.KeepInherited {
		proc.CloseInherited()
	}
	_ = syscall.Chdir("/") // only so as not to keep a file system busy
	return pid, err
}

func failure(err error) Message {
	step, errno := StepExec, syscall.EINVAL
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		step = call.Syscall
	}
	errors.As(err, &errno)
	return Message{Kind: Failed, Number: int(errno), Text: []string{step}}
}
