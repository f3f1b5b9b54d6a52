package statefile

import (
	"context"
	"fmt"
	"time"
)

// suspendedPatience is how many seconds a waiter gives a suspended holder.
const suspendedPatience = 3

// holder is the process that has a lock. The zero value is an unknown one.
type holder struct {
	pid       int
	suspended bool
}

// advice ends the message of ErrLocked.
func (h holder) advice() string {
	switch {
	case h.pid == 0:
		return "; lsof on that file names it: resume it if it is suspended, or end it"
	case h.suspended:
		return fmt.Sprintf(": pid %d, which is suspended; resume it with fg or `kill -CONT %[1]d`, or end it", h.pid)
	}
	return fmt.Sprintf(": pid %d; try again, or end it if it is stuck", h.pid)
}

// watchHolder ends a wait that only a person could bring to success. It does not
// wake the holder, which would go on to start the command that they have held back.
func watchHolder(ctx context.Context, path string, giveUp context.CancelCauseFunc) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for seconds := 0; seconds < suspendedPatience; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if seconds++; !holderOf(path).suspended {
			seconds = 0
		}
	}
	giveUp(ErrLocked)
}
