package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/table"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// A state holds all that the shell and the files can be like at one point.
// It is copied freely, and nothing that it points to is changed in place.
type state struct {
	reach   reach
	options shellOptions
	// dirs lists the directories that the shell may be in, as cd tracks them.
	dirs    []value.Value
	vars    table.Table[variable]
	funcs   table.Table[function]
	files   table.Table[file]
	streams []descriptor
	traps   []*trap
}

// reach says whether a point can be reached.
type reach uint8

const (
	// never marks the absence of a state.
	never reach = iota
	// dead code cannot run, as far as the analysis can tell. In the request it
	// is listed all the same, but it leaves no mark on live code.
	dead
	live
)

type shellOptions uint16

// The first group holds only if it holds on every path to a point, and the
// second if it holds on any.
const (
	errexit shellOptions = 1 << iota
	nounset
	noInherit // the environment was cleared

	xtrace
	allexport
	unreadCode // code that was not read may have set variables
	underZsh   // the shell may be zsh

	certainOptions = errexit | nounset | noInherit
)

func (s state) has(option shellOptions) bool { return s.options&option != 0 }

func (s state) asDead() state {
	s.reach = min(s.reach, dead)
	return s
}

// An outcome holds the states after a command, by its exit status. At least
// one of them exists.
type outcome struct{ ok, failed state }

func succeeds(s state) outcome { return outcome{ok: s} }
func fails(s state) outcome    { return outcome{failed: s} }
func either(s state) outcome   { return outcome{s, s} }

// leaves is the outcome of a command that control does not come back from.
func leaves(s state) outcome { return succeeds(s.asDead()) }

func (o outcome) negated() outcome { return outcome{o.failed, o.ok} }

// onSuccess returns the state in which to follow what runs after success.
func (o outcome) onSuccess() state {
	if o.ok.reach == never {
		return o.failed.asDead()
	}
	return o.ok
}

func (o outcome) onFailure() state { return o.negated().onSuccess() }

// each applies change to the states that exist.
func (o outcome) each(change func(state) state) outcome {
	if o.ok.reach != never {
		o.ok = change(o.ok)
	}
	if o.failed.reach != never {
		o.failed = change(o.failed)
	}
	return o
}

func (a *analyzer) after(o outcome) state { return a.join(o.ok, o.failed) }

func (a *analyzer) joinOutcomes(x, y outcome) outcome {
	return outcome{a.join(x.ok, y.ok), a.join(x.failed, y.failed)}
}

// maxAlternatives is how many values of one thing are kept apart.
const maxAlternatives = 8

// join returns a state that covers both x and y.
func (a *analyzer) join(x, y state) state { return a.merge(x, y, maxAlternatives) }

// widen is join for loops: what still changes becomes unknown, so that
// repeating it soon changes nothing.
func (a *analyzer) widen(x, y state) state { return a.merge(x, y, 1) }

// merge leaves x's parts untouched where they already cover y's.
func (a *analyzer) merge(x, y state, keep int) state {
	if x.reach != y.reach || x.reach == never {
		if x.reach > y.reach {
			return x
		}
		return y
	}
	merged := x
	merged.options = x.options&y.options&certainOptions | (x.options|y.options)&^certainOptions
	merged.dirs = a.mergeDirs(x, y, keep)
	merged.streams = mergeStreams(x.streams, y.streams)
	merged.traps = addNew(x.traps, y.traps...)
	x.vars.Differences(y.vars, func(name string, mine, theirs *variable) {
		a.spend(1)
		if theirs == nil {
			theirs = a.initial(y, name)
		}
		if mine == nil {
			mine = a.initial(x, name)
		}
		merged.vars = merged.vars.With(name, mine.merge(name, theirs, keep))
	})
	x.funcs.Differences(y.funcs, func(name string, mine, theirs *function) {
		a.spend(1)
		merged.funcs = merged.funcs.With(name, mine.merge(theirs))
	})
	merged.files = a.mergeFiles(x.files, y.files, keep)
	return merged
}

// mergeDirs is mergeValues for directories. One that stands for several also
// covers where their links lead, which its own text no longer shows.
func (a *analyzer) mergeDirs(x, y state, keep int) []value.Value {
	dirs := mergeValues("$PWD", x.dirs, y.dirs, keep)
	if len(dirs) > 1 || dirs[0].Known() {
		return dirs
	}
	r := run{frame: &frame{analyzer: a}, state: y, vague: true}
	for _, dir := range slices.Concat(x.dirs, y.dirs) {
		if !dir.Known() || !strings.HasPrefix(dir.Text, "/") {
			continue
		}
		if target, known := r.resolve(dir.Text, true); known && !glob.Match(r.locate(dirs[0], true).Path, target) {
			dirs = []value.Value{value.Cover("$PWD", dirs[0], value.Of(target))}
		}
	}
	return dirs
}

// same reports whether merging left a state as it was.
func (s state) same(t state) bool {
	return s.reach == t.reach && s.options == t.options && s.vars == t.vars && s.funcs == t.funcs &&
		s.files == t.files && len(s.traps) == len(t.traps) && slices.Equal(s.streams, t.streams) &&
		slices.EqualFunc(s.dirs, t.dirs, value.Value.Equal)
}

// mergeValues returns x and y together, or one value that covers them if they
// grow past keep.
func mergeValues(source string, x, y []value.Value, keep int) []value.Value {
	merged := slices.Clip(x)
	for _, v := range y {
		if !slices.ContainsFunc(merged, v.Equal) {
			merged = append(merged, v)
		}
	}
	if len(merged) == len(x) || len(merged) <= keep {
		return merged
	}
	return []value.Value{value.Cover(source, merged...)}
}
