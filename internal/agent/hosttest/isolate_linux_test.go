package hosttest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	stageVariable = "GUARDEXEC_HOSTS_STAGE"
	ordinaryUser  = 1000
)

// isolated calls run in a copy of this process that has a network of its own,
// with loopback only, and is an ordinary user there. That takes two steps:
// only a namespace's root can bring loopback up, and Claude Code refuses to
// skip its prompts for root.
func isolated(run func() int) int {
	switch os.Getenv(stageVariable) {
	case "":
		return again("network", 0, syscall.CLONE_NEWNET)
	case "network":
		if err := raiseLoopback(); err != nil {
			fmt.Fprintln(os.Stderr, "bringing loopback up:", err)
			return 1
		}
		return again("user", ordinaryUser, 0)
	default:
		return run()
	}
}

func again(stage string, id int, namespaces uintptr) int {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"="+stage)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | namespaces,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}},
	}
	var exit *exec.ExitError
	if err := cmd.Run(); errors.As(err, &exit) {
		return exit.ExitCode()
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "these tests need user namespaces:", err)
		return 1
	}
	return 0
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
