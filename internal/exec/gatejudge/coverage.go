package gatejudge

import (
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Coverage holds the commands that have been allowed or approved in a run. It
// is safe for concurrent use.
type Coverage struct {
	mutex     sync.RWMutex
	byProgram map[string][]*covered
	// reopened is set once no command may pass merely for having been judged before.
	reopened atomic.Bool
}

// covered never changes once it is listed.
type covered struct {
	command parse.Command
	settled []settled
	// below, unless it is zero, is the process that was approved at the gate.
	below proc.ID
}

// settled is an ask that has been answered.
type settled struct {
	policy.Finding
	// anyReason is set if the command had no unknown value. Its reason can then
	// differ only by naming what a pattern or a shim has turned into.
	anyReason bool
}

func (s settled) answers(f policy.Finding) bool {
	return f.Verdict == policy.Ask && f.Rule == s.Rule && f.Layer == s.Layer && (s.anyReason || f.Reason == s.Reason) &&
		f.Quorum <= s.Quorum && slices.Equal(f.Approvers, s.Approvers) && (s.NoDelegates || !f.NoDelegates) && (f.SelfApproval || !s.SelfApproval) &&
		(f.Reviewable || !s.Reviewable)
}

// Cover records commands that may run, with the asks that were answered for
// them. They hold for the process below and its descendants; zero means the
// request's own shell.
func (c *Coverage) Cover(facts parse.Facts, answered []policy.Finding, below proc.ID) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byProgram == nil {
		c.byProgram = map[string][]*covered{}
	}
	for i, command := range facts.Commands {
		if command.Builtin || command.Program == "" {
			continue
		}
		entry := &covered{command: command, below: below}
		for _, finding := range answered {
			if finding.Command == i {
				entry.settled = append(entry.settled, settled{finding, len(command.Unknowns) == 0})
			}
		}
		entries := c.byProgram[command.Program]
		if below != (proc.ID{}) {
			entries = slices.DeleteFunc(entries, (*covered).outlived) // a job can be granted execs for days
		}
		c.byProgram[command.Program] = append(entries, entry)
	}
}

func (c *covered) outlived() bool {
	if c.below == (proc.ID{}) {
		return false
	}
	now, err := proc.Find(c.below.PID)
	return err != nil || now.ID() != c.below
}

// Reopen has the covered commands judged again, since the rules have changed.
// The asks that were answered for them stay answered.
func (c *Coverage) Reopen() { c.reopened.Store(true) }

// Withdraw forgets the answers to the request's own asks, since the grant that gave them has ended.
func (c *Coverage) Withdraw() {
	c.Reopen()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, entries := range c.byProgram {
		for i, entry := range entries {
			if entry.below == (proc.ID{}) {
				entries[i] = &covered{command: entry.command}
			}
		}
	}
}

// personal reports whether a command owes its cover to the process that it is
// below, so that its verdict says nothing of the same words from another.
func (c *Coverage) personal(e *Exec, real parse.Command) bool {
	return slices.ContainsFunc(c.candidates(e, real.Program), func(entry *covered) bool { return entry.below != proc.ID{} })
}

// candidates returns the covered commands that an exec of program can stem from.
func (c *Coverage) candidates(e *Exec, program string) []*covered {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	var found []*covered
	for _, entry := range c.byProgram[program] {
		if entry.starts(e.Parents) {
			found = append(found, entry)
		}
	}
	return found
}

// starts reports whether only shells, shims and the command's own wrappers lie
// on the way to an exec. The same words from a recipe or a test are not covered.
func (c *covered) starts(parents []gate.Process) bool {
	expected := append([]string{c.command.Program}, c.command.Wrappers...)
	for _, parent := range parents {
		name := nameOf(parent)
		// A wrapper that is a script shows as its interpreter's argument, or in its title.
		named := slices.ContainsFunc(parent.Argv[:min(2, len(parent.Argv))], func(arg string) bool {
			title, _, _ := strings.Cut(arg, " ")
			return slices.Contains(c.command.Wrappers, path.Base(title))
		})
		if !named && !proc.IsShell(name) && name != "env" && name != "bwrap" && !isMultiCall(path.Base(parent.File)) && !slices.Contains(expected, name) {
			return false
		}
		if slices.Contains(parent.IDs, c.below) {
			return true
		}
	}
	return c.below == proc.ID{}
}

// matching returns the covered commands that stand for this one.
func (c *Coverage) matching(e *Exec, real parse.Command) []*covered {
	return slices.DeleteFunc(c.candidates(e, real.Program), func(entry *covered) bool {
		known := &entry.command
		if known.Remote != real.Remote || known.Dir.Known && !matchPath(known.Dir.Path, real.Dir.Path) {
			return true
		}
		if known.Patterns == nil {
			return !slices.Equal(known.Args, real.Args)
		}
		return !matchWords(known.Patterns, real.Args)
	})
}

// holds reports whether this very command was judged: the same file and words,
// leading to the same paths. Nothing is then left to judge.
func (c *Coverage) holds(e *Exec, real parse.Command) bool {
	return !c.reopened.Load() && slices.ContainsFunc(c.matching(e, real), func(entry *covered) bool {
		known := &entry.command
		return len(known.Unknowns) == 0 && slices.Equal(known.Args, real.Args) && known.Executable.Path == e.File && known.Dir.Known &&
			among(real.Reads, known.Reads) && among(real.Writes, known.Writes) && among(real.Deletes, known.Deletes)
	})
}

func among(paths, known []parse.Path) bool {
	listed := make(map[string]bool, len(known))
	for _, k := range known {
		listed[k.Path] = true
	}
	return !slices.ContainsFunc(paths, func(p parse.Path) bool { return !listed[p.Path] })
}

// credits reports whether the request names this program with values that were
// left for the gate, or under rules that have since changed. The exec is then
// judged as the direct command that it is.
// Arguments are not compared: a value that defies its pattern must not escape.
func (c *Coverage) credits(e *Exec, real parse.Command) bool {
	if real.Family == "shell" || real.Family == "interpreter" {
		return false
	}
	return slices.ContainsFunc(c.candidates(e, real.Program), func(entry *covered) bool {
		return !entry.command.Indirect && (len(entry.command.Unknowns) > 0 || c.reopened.Load())
	})
}

// settledFor returns the answered asks as they apply to a real command. Unknown
// values widen nothing if every real path is one that the approver was shown.
func (c *covered) settledFor(real parse.Command) []settled {
	if len(c.settled) == 0 {
		return nil
	}
	bounded := len(real.Writes)+len(real.Deletes) > 0 && len(real.Hosts) == 0 &&
		shown(real.Reads, c.command.Reads) && shown(real.Writes, c.command.Writes) && shown(real.Deletes, c.command.Deletes)
	answered := slices.Clone(c.settled)
	for i := range answered {
		answered[i].anyReason = answered[i].anyReason || bounded
	}
	return answered
}

func shown(paths, known []parse.Path) bool {
	zones := make(map[string]parse.Zone, len(known))
	for _, k := range known {
		zones[k.Path] = k.Zone
	}
	return !slices.ContainsFunc(paths, func(p parse.Path) bool {
		return zones[p.Path] != p.Zone && !slices.ContainsFunc(known, func(k parse.Path) bool { return k.Zone == p.Zone && matchPath(k.Path, p.Path) })
	})
}

// inform adds what only the request's text shows.
func (c *covered) inform(real *parse.Command) {
	real.ByPath, real.Stdin = c.command.ByPath, c.command.Stdin
	if !real.Indirect {
		real.Inputs = c.command.Inputs
	}
	created := slices.DeleteFunc(slices.Concat(c.command.Reads, c.command.Writes, c.command.Deletes), func(k parse.Path) bool { return !k.Created || !k.Known })
	for _, paths := range [][]parse.Path{real.Reads, real.Writes, real.Deletes} {
		for i, p := range paths {
			paths[i].Created = slices.ContainsFunc(created, func(k parse.Path) bool { return k.Path == p.Path || k.Glob && matchPath(k.Path, p.Path) })
		}
	}
}
