//go:build linux && (amd64 || arm64)

package gate

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
)

const (
	maxParents     = 256
	maxCommandLine = 8192
	// siblingLife is how long an ancestor's exit or new title can go unnoticed.
	siblingLife = 50 * time.Millisecond
)

// Parents returns the programs that led to the exec, nearest first: the one
// that the process runs now, then those of its ancestors within the run. A fork
// that has not replaced its program counts once.
func (e *Exec) Parents() []Process {
	s, self := e.call.server, ancestorAt(e.PID)
	if last := s.lastFork.Load(); last != nil && self.parent == last.parent && self.isForkOf(last.ancestor) && time.Since(last.seen) < siblingLife {
		chain := slices.Clone(last.chain)
		chain[0].IDs = append([]proc.ID{self.id}, chain[0].IDs[1:]...)
		return chain
	}
	line := ancestry(self)
	chain := programsOf(line)
	if len(line) > 1 && self.isForkOf(line[1]) {
		s.lastFork.Store(&fork{self, chain, time.Now()})
	}
	return chain
}

// fork is a process whose siblings, as a loop makes them, have the same parents.
type fork struct {
	ancestor
	chain []Process
	seen  time.Time
}

// ancestry returns a process and its ancestors below the helper.
func ancestry(p ancestor) (line []ancestor) {
	supervisor, keeping := os.Getpid(), role.Of(os.Args) == role.Keeper
	for p.parent != supervisor || keeping {
		if line = append(line, p); p.parent <= 1 || p.parent == supervisor || len(line) == maxParents {
			break
		}
		p = ancestorAt(p.parent)
	}
	return line
}

func programsOf(line []ancestor) (chain []Process) {
	var forks []proc.ID
	for i, p := range line {
		if forks = append(forks, p.id); i+1 < len(line) && p.isForkOf(line[i+1]) {
			continue
		}
		// What cannot be read stays empty, and matches no program.
		file := proc.Executable(p.id.PID)
		argv := strings.Split(strings.TrimSuffix(readProc(p.id.PID, "cmdline", make([]byte, maxCommandLine)), "\x00"), "\x00")
		if last := len(chain) - 1; last >= 0 && chain[last].File == file && slices.Equal(chain[last].Argv, argv) {
			chain[last].IDs = append(chain[last].IDs, forks...)
		} else {
			chain = append(chain, Process{File: file, Argv: argv, IDs: forks})
		}
		forks = nil
	}
	return chain
}

// ancestor is what /proc/PID/stat says of a process.
type ancestor struct {
	id     proc.ID
	parent int
	// forked is set until its first exec.
	forked bool
	// image is zero where it may not be seen.
	image image
}

// image holds the addresses of a program, which each exec draws anew.
type image struct{ codeStart, codeEnd, stack, argumentsStart, argumentsEnd uint64 }

func ancestorAt(pid int) ancestor {
	// These count the fields from the one after the name, which may hold anything.
	const parent, flags, start, codeStart, codeEnd, stack, argumentsStart, argumentsEnd = 1, 6, 19, 23, 24, 25, 45, 46
	const forkedWithoutExec = 0x40
	var buffer [1280]byte
	stat := readProc(pid, "stat", buffer[:])
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= argumentsEnd {
		return ancestor{id: proc.ID{PID: pid}}
	}
	number := func(field int) uint64 {
		value, _ := strconv.ParseUint(fields[field], 10, 64)
		return value
	}
	return ancestor{
		id: proc.ID{PID: pid, Start: number(start)}, parent: int(number(parent)), forked: number(flags)&forkedWithoutExec != 0,
		image: image{number(codeStart), number(codeEnd), number(stack), number(argumentsStart), number(argumentsEnd)},
	}
}

// isForkOf reports whether a still runs the very program that the other does.
func (a ancestor) isForkOf(other ancestor) bool {
	return a.forked && a.image.stack != 0 && a.image == other.image
}
