package service

import (
	"strconv"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// birthOf returns when a live process started, and "" for one that has ended.
func birthOf(pid int) string {
	process, err := proc.Find(pid)
	if err != nil || process.Zombie {
		return ""
	}
	return strconv.FormatUint(process.Start, 10)
}
