//go:build !linux

package gatejudge

import "time"

func fileClock() time.Time { return time.Now() }

func birthOf(string) time.Time { return time.Time{} }
