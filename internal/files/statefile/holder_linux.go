package statefile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// holderOf finds the holder in lines like "1: FLOCK ADVISORY WRITE 231 fe:00:534 0 EOF".
func holderOf(path string) holder {
	lock, err := os.Stat(path)
	if err != nil {
		return holder{}
	}
	// The device there is not always the one that stat gives, so the open file settles it.
	inode := fmt.Sprint(":", lock.Sys().(*syscall.Stat_t).Ino)
	locks, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(locks)) {
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" || !strings.HasSuffix(fields[5], inode) {
			continue
		}
		if pid, err := strconv.Atoi(fields[4]); err == nil && hasOpen(pid, lock) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			return holder{pid: pid, suspended: strings.Contains(string(status), "\nState:\tT")}
		}
	}
	return holder{}
}

func hasOpen(pid int, file os.FileInfo) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is valid
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		open, err := os.Stat(descriptor)
		return err == nil && os.SameFile(open, file)
	})
}
