// Package api holds the requests, results and options that pass through
// guardexec. The root package documents each for the public, as a struct with
// the same fields; a test there keeps the two alike.
package api

import (
	"io"
	"os"
	"slices"
	"time"
)

// AuthorizeOptions is guardexec.AuthorizeOptions.
type AuthorizeOptions struct {
	OnEvent       func(Event)
	UnwatchedWait time.Duration
	CallerAsks    bool
	Withdraw      bool
}

// Emit passes on an event, if anybody listens.
func (o AuthorizeOptions) Emit(event Event) {
	if o.OnEvent != nil {
		o.OnEvent(event)
	}
}

// RunOptions is guardexec.RunOptions.
type RunOptions struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Foreground     bool
	Signals        <-chan os.Signal
	Bounded        bool
	UnwatchedWait  time.Duration
	Withdraw       bool
	OnEvent        func(Event)
}

// Captured reports whether the output goes into the result.
func (o RunOptions) Captured() bool { return o.Stdout == nil && o.Stderr == nil }

// Outcome is guardexec.Outcome.
type Outcome struct {
	ID       string
	Request  Request
	ExitCode *int
	Aborted  bool
	Duration time.Duration
}

// FileWrite is guardexec.FileWrite.
type FileWrite struct {
	Tool      string
	Paths     []string
	Protected []string
}

// SortedSet returns the names in order, each once.
func SortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
