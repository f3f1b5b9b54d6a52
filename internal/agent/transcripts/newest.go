package transcripts

import "slices"

const (
	// maxCalls keeps a year of history from taking minutes, and maxCallBytes from filling the memory.
	maxCalls     = 20_000
	maxCallBytes = 64 << 20
)

// Newest keeps the newest of the calls that it is given, within its limits.
type Newest struct {
	calls []Call
	bytes int
	// Dropped counts the others. It is complete once Calls has been called.
	Dropped int
}

// Add lets the calls pass the limits for a while, so that they are seldom sorted.
func (n *Newest) Add(call Call) {
	n.calls, n.bytes = append(n.calls, call), n.bytes+len(call.Command)
	if len(n.calls) > 2*maxCalls || n.bytes > 2*maxCallBytes {
		n.trim()
	}
}

// Calls returns those that are kept, from the oldest to the newest.
func (n *Newest) Calls() []Call {
	n.trim()
	return n.calls
}

func (n *Newest) trim() {
	slices.SortStableFunc(n.calls, func(a, b Call) int { return a.Time.Compare(b.Time) })
	old := 0
	for ; len(n.calls)-old > maxCalls || n.bytes > maxCallBytes; old++ {
		n.bytes -= len(n.calls[old].Command)
	}
	n.calls, n.Dropped = slices.Delete(n.calls, 0, old), n.Dropped+old
}
