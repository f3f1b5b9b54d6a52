package service

import (
	"bytes"
	"fmt"
	"os"
)

// runningImage names the code of this process, even if its file has been replaced.
func runningImage() string { return "/proc/self/exe" }

// birthOf returns when a live process started, and "" for one that has ended.
func birthOf(pid int) string {
	const stateField, startField = 0, 19 // counted from the end of the command name
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return ""
	}
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startField || string(fields[stateField]) == "Z" {
		return ""
	}
	return string(fields[startField])
}
