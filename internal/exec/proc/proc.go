// Package proc reads the process table, and signals a process only while it
// is still the one that was read.
//
// The helper process imports it, so on Linux it keeps to the helper's short
// list of imports.
package proc

import (
	"os"
	"syscall"
)

// Process is one row of the process table.
type Process struct {
	PID, Parent, Group, Session int
	// Name is the kernel's short name for the program.
	Name string
	// Start tells this process from a later one with the same PID.
	Start uint64
	// Running is set when it is running or about to, and Busy also while it waits
	// in the kernel, as for a disk. Zombie is set when it has exited.
	Running, Busy, Zombie bool
	// Ignores and Catches say what it does with signals.
	Ignores, Catches Signals
	// Forked is set until its first exec. Only Linux tells.
	Forked bool
	// Image is zero where it may not be seen.
	Image Image
}

// Image holds the addresses of a program, which each exec draws anew.
type Image struct{ codeStart, codeEnd, stack, argumentsStart, argumentsEnd uint64 }

// IsForkOf reports whether p still runs the very program that the other does.
func (p Process) IsForkOf(other Process) bool {
	return p.Forked && p.Image.stack != 0 && p.Image == other.Image
}

// ID tells a process from every other, even once its PID has been reused.
type ID struct {
	PID   int
	Start uint64
}

// ID returns the process's identity.
func (p Process) ID() ID { return ID{p.PID, p.Start} }

// Signals is a set of signals, as the kernel keeps it.
type Signals uint64

// Has reports whether sig is in the set.
func (s Signals) Has(sig syscall.Signal) bool { return s&(1<<(sig-1)) != 0 }

// Signal sends sig to the process, unless it is gone or its PID was reused.
func (p Process) Signal(sig syscall.Signal) {
	if p.PID <= 1 {
		return
	}
	// On Linux the handle is a pidfd, which pins the process that is compared below.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, err := Find(p.PID); err == nil && now.Start == p.Start {
		_ = handle.Signal(sig) // it may just have exited, or belong to root
	}
}

// Descendants returns the processes of table that lie below root, parents first.
func Descendants(table []Process, root int) []Process {
	children := make(map[int][]Process)
	for _, p := range table {
		if p.PID != root {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	found := children[root]
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].PID] {
			// The table is not read in one instant: a parent younger than its child is a reused PID.
			if child.Start >= found[i].Start {
				found = append(found, child)
			}
		}
	}
	return found
}

// SplitNUL splits data into the strings that each end in a NUL.
func SplitNUL(data []byte) []string {
	const inStat = 52
	fields := make([]string, 0, min(len(data), inStat))
	text, start := string(data), 0
	for i, b := range data {
		if b == 0 {
			fields = append(fields, text[start:i])
			start = i + 1
		}
	}
	return fields
}
