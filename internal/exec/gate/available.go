//go:build linux && (amd64 || arm64)

package gate

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/helper"
)

// An exec of probePath, which cannot exist, fails with probeAnswer under a
// gate. That tells an outer guardexec from some other holder of a listener.
const (
	probePath   = "/proc/guardexec-gate"
	probeAnswer = unix.EALREADY
)

// Available reports why a command started by this process cannot be gated, or
// nil if it can. The error is ErrNested under another guardexec's gate.
func Available() error {
	// The kernel checks flags before it reads the program, so EFAULT means that
	// it knows them. TSYNC_ESRCH dates it: every other part is older.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	if _, _, err := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, 0); err != unix.EFAULT {
		return fmt.Errorf("seccomp user notification is missing or forbidden here; it needs Linux 5.7 (%w)", err)
	}
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode != unix.SECCOMP_MODE_DISABLED {
		if err := listenerIsFree(); err != nil {
			return err
		}
	}
	return canInspect()
}

func listenerIsFree() error {
	result := make(chan error, 1)
	helper.OnSpareThread(func() {
		listener, err := helper.Listen(encode([]unix.SockFilter{finish(unix.SECCOMP_RET_ALLOW)}))
		if err == nil {
			err = unix.Close(listener)
		}
		result <- err
	})
	switch err := <-result; {
	case err == nil:
		return nil
	case !errors.Is(err, unix.EBUSY):
		return fmt.Errorf("a seccomp filter cannot be installed: %w", err)
	case underGate():
		return ErrNested
	default:
		return errors.New("another program already listens to this process's seccomp filter, as some container runtimes do, and WSL2 with " +
			`networkingMode=mirrored in .wslconfig; change that, or set gate = "off" to do without`)
	}
}

func underGate() bool {
	path := []byte(probePath + "\x00")
	_, _, errno := unix.Syscall(unix.SYS_EXECVE, uintptr(unsafe.Pointer(&path[0])), 0, 0)
	return errno == probeAnswer
}

// canInspect checks that this process may read the memory of its descendants.
func canInspect() error {
	if self, err := os.Readlink("/proc/self"); err != nil || self != fmt.Sprint(os.Getpid()) {
		return errors.New("/proc does not show this process's own PID namespace")
	}
	if _, err := unix.ProcessVMReadv(os.Getpid(), nil, nil, 0); err != nil {
		return fmt.Errorf("process_vm_readv is missing or forbidden here (%w)", err)
	}
	setting, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // absent without Yama
	if scope := strings.TrimSpace(string(setting)); scope == "3" || scope == "2" && !capable(unix.CAP_SYS_PTRACE) {
		return fmt.Errorf("kernel.yama.ptrace_scope = %s forbids reading the arguments of child processes", scope)
	}
	return nil
}

// unreadable explains a failure to look into a process.
func unreadable(err error) error {
	if !errors.Is(err, os.ErrPermission) || capable(unix.CAP_SYS_PTRACE) {
		return fmt.Errorf("the process cannot be inspected: %w", err)
	}
	return fmt.Errorf("the process has changed its user or made itself undumpable, and guardexec needs CAP_SYS_PTRACE to read it (%w). "+
		`Give it that (in a container: --cap-add SYS_PTRACE), start guardexec as the other user, or set gate = "off"`, err)
}

// KeepsPrivilege reports whether set-user-ID programs, such as sudo, work under
// the gate. For an ordinary user they do not: the filter needs no_new_privs.
func KeepsPrivilege() bool {
	return capable(unix.CAP_SYS_ADMIN)
}

func capable(capability uint) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<capability) != 0
}
