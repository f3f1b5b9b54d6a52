// Package nearest finds the name that a mistyped one was meant to be.
package nearest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Name returns the known name that is closest to typed, or "" if none is known.
func Name(typed string, known []string) string {
	const longestCompared = 64
	typed = strings.ToLower(typed[:min(len(typed), longestCompared)])
	best, bestDistance := "", 0
	for _, name := range known {
		distance := levenshtein.ComputeDistance(typed, strings.ToLower(name))
		if best == "" || distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}
