//go:build linux && (amd64 || arm64)

package gate

import (
	"os"
	"slices"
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
	if last := s.lastFork.Load(); last != nil && self.Parent == last.self.Parent && self.IsForkOf(last.self) && time.Since(last.seen) < siblingLife {
		chain := slices.Clone(last.chain)
		chain[0].IDs = append([]proc.ID{self.ID()}, chain[0].IDs[1:]...)
		return chain
	}
	line := ancestry(self)
	chain := programsOf(line)
	if len(line) > 1 && self.IsForkOf(line[1]) {
		s.lastFork.Store(&fork{self, chain, time.Now()})
	}
	return chain
}

// fork is a process whose siblings, as a loop makes them, have the same parents.
type fork struct {
	self  proc.Process
	chain []Process
	seen  time.Time
}

// ancestry returns a process and its ancestors below the helper.
func ancestry(p proc.Process) (line []proc.Process) {
	supervisor, keeping := os.Getpid(), role.Of(os.Args) == role.Keeper
	for p.Parent != supervisor || keeping {
		if line = append(line, p); p.Parent <= 1 || p.Parent == supervisor || len(line) == maxParents {
			break
		}
		p = ancestorAt(p.Parent)
	}
	return line
}

func programsOf(line []proc.Process) (chain []Process) {
	var forks []proc.ID
	for i, p := range line {
		if forks = append(forks, p.ID()); i+1 < len(line) && p.IsForkOf(line[i+1]) {
			continue
		}
		// What cannot be read stays empty, and matches no program.
		file := proc.Executable(p.PID)
		argv := strings.Split(strings.TrimSuffix(readProc(p.PID, "cmdline", make([]byte, maxCommandLine)), "\x00"), "\x00")
		if last := len(chain) - 1; last >= 0 && chain[last].File == file && slices.Equal(chain[last].Argv, argv) {
			chain[last].IDs = append(chain[last].IDs, forks...)
		} else {
			chain = append(chain, Process{File: file, Argv: argv, IDs: forks})
		}
		forks = nil
	}
	return chain
}

// ancestorAt knows only the PID of a process that cannot be read.
func ancestorAt(pid int) proc.Process {
	p, _ := proc.Find(pid)
	p.PID = pid
	return p
}
