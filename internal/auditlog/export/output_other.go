//go:build !linux

package export

import (
	"os"
	"time"
)

// reopen gives nil here, where /dev/fd only copies a descriptor that cannot read.
func reopen(Output) *os.File { return nil }

// leftUnread knows nothing here: only Linux tells a writer what a pipe holds.
func leftUnread(Output, time.Duration) bool { return false }
