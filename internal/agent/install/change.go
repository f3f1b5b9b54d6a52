package install

import (
	"slices"
	"strings"
)

// Action is what happens to a file.
type Action string

// The actions.
const (
	Unchanged Action = "keep"
	Created   Action = "create"
	Updated   Action = "update"
	Removed   Action = "remove"
)

// Change is the edit of one file.
type Change struct {
	Path string
	// Parts names the entries that are put in or taken out.
	Parts []string
	// ByHand is set if the file cannot be written, as in a package manager's
	// store. Alone is what it would hold with nothing but the entries.
	ByHand bool
	Alone  string

	before, after file
	receipt       *receipt
	executable    bool
}

// Action returns what happens to the file.
func (c Change) Action() Action {
	switch {
	case c.before.exists == c.after.exists && c.before.text == c.after.text:
		return Unchanged
	case !c.before.exists:
		return Created
	case !c.after.exists:
		return Removed
	}
	return Updated
}

// Lines returns the lines that go, marked "-", and those that come, marked "+".
func (c Change) Lines() []string {
	before, after := slices.Collect(strings.Lines(c.before.text)), slices.Collect(strings.Lines(c.after.text))
	start, end := commonEnds(before, after)
	var lines []string
	for _, line := range before[start : len(before)-end] {
		lines = append(lines, "- "+strings.TrimRight(line, "\r\n"))
	}
	for _, line := range after[start : len(after)-end] {
		lines = append(lines, "+ "+strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// commonEnds counts the items that a and b share at their start and their end.
func commonEnds[T comparable](a, b []T) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}
