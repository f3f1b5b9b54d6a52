package broker

import (
	"fmt"
	"time"
)

// Fate says whether a command ran.
type Fate string

// The fates. Only Started can be followed by another.
const (
	// Started means that the approval was used. It is the last word if nobody reports the command's end.
	Started Fate = "started"
	Ran     Fate = "ran"
	NotRun  Fate = "not-run"
)

// Outcome is what came of a request once it was resolved.
type Outcome struct {
	Fate Fate `json:"fate"`
	// ExitCode is set with Ran, if it is known.
	ExitCode *int `json:"exitCode,omitempty"`
	// Reason says why it never ran, or what cut it short.
	Reason string `json:"reason,omitempty"`
	// AuditID names the call that used the approval, which may be a later one than the call that asked.
	AuditID string    `json:"auditId,omitempty"`
	Time    time.Time `json:"time"`
}

// Final reports whether nothing can follow. It is false for nil.
func (o *Outcome) Final() bool { return o != nil && o.Fate != Started }

// String is the outcome in words, as in "ran with exit 1". It is not escaped.
func (o Outcome) String() string {
	text := string(o.Fate)
	switch {
	case o.Fate == NotRun:
		text = "never ran"
	case o.ExitCode != nil:
		text += fmt.Sprintf(" with exit %d", *o.ExitCode)
	}
	if o.Reason != "" {
		text += ": " + o.Reason
	}
	return text
}

// Progress says how far one requirement is met.
type Progress struct {
	Quorum int `json:"quorum"`
	// By names the people who count towards this requirement.
	By      []string `json:"by"`
	Missing int      `json:"missing"`
}

// Progress returns the progress of each requirement, given the people who count towards each, or nil for none.
func (r *Request) Progress(people [][]string) []Progress {
	progress := make([]Progress, len(r.Requirements))
	for i, requirement := range r.Requirements {
		progress[i] = Progress{Quorum: max(1, requirement.Quorum), By: []string{}}
		if i < len(people) {
			progress[i].By = append(progress[i].By, people[i]...)
		}
		progress[i].Missing = max(0, progress[i].Quorum-len(progress[i].By))
	}
	return progress
}
