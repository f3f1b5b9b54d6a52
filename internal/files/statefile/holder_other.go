//go:build !linux

package statefile

// holderOf knows nothing here: only Linux says who holds a flock.
func holderOf(string) holder { return holder{} }
