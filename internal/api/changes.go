package api

import (
	"fmt"
	"strings"
)

// Changes is guardexec.Changes.
type Changes struct {
	Removed     []string `json:"removed"`
	Overwritten []string `json:"overwritten"`
	NotKept     []string `json:"notKept"`
	More        int      `json:"more"`
	Undo        string   `json:"undo"`
}

// Sentence says it all in words, for a caller that gets no result.
func (c Changes) Sentence() string {
	var parts []string
	add := func(label string, paths []string) {
		if len(paths) > 0 {
			parts = append(parts, label+" "+strings.Join(paths, ", "))
		}
	}
	add("removed", c.Removed)
	add("overwrote", c.Overwritten)
	add("no copy is kept of", c.NotKept)
	if c.More > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", c.More))
	}
	if len(c.Removed)+len(c.Overwritten) > 0 {
		parts = append(parts, "to put back: "+c.Undo)
	}
	return strings.Join(parts, "; ")
}
