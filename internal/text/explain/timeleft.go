package explain

import (
	"fmt"
	"time"
)

// TimeLeft says roughly how far off a moment is, as in 45s, 30m, 5h or 30d.
func TimeLeft(until time.Time) string {
	const day = 24 * time.Hour
	left := max(0, time.Until(until))
	for _, unit := range []struct {
		length time.Duration
		letter string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if left >= 2*unit.length {
			return fmt.Sprintf("%d%s", left.Round(unit.length)/unit.length, unit.letter)
		}
	}
	return fmt.Sprintf("%ds", left.Round(time.Second)/time.Second)
}
