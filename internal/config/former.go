package config

import (
	"slices"
)

// Current returns the entries that have not been removed. The lists of several files add
// up, so one entry that marks a name and key as removed outweighs any that does not.
func Current(entries []Member) []Member {
	type holder struct{ name, key string }
	removed := map[holder]bool{}
	for _, entry := range entries {
		if !entry.Removed.IsZero() {
			removed[holder{entry.Name, entry.Key}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry Member) bool { return removed[holder{entry.Name, entry.Key}] })
}
