package service

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// runningImage names the code of this process.
func runningImage() string {
	path, _ := os.Executable() // starting an empty path reports the failure
	return path
}

// birthOf returns when a live process started, and "" for one that has ended.
func birthOf(pid int) string {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return ""
	}
	return fmt.Sprint(info.Proc.P_starttime.Nano())
}
