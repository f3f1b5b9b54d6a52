package parse

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// takesDefault reports whether exp is ${name:-word} or its like, for a variable that is known to be
// unset. The default is then the only case that is read. A shell that outlives its commands may have
// variables that Env lacks, so there the variable's unseen value is read as well.
func (r *run) takesDefault(exp *syntax.ParamExp) bool {
	defaults := []syntax.ParExpOperator{syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull}
	if exp.Exp == nil || exp.Exp.Word == nil || exp.Index != nil || exp.Excl || !slices.Contains(defaults, exp.Exp.Op) ||
		!syntax.ValidName(exp.Param.Value) || r.has(unreadCode) || r.isRemote() ||
		slices.ContainsFunc(r.lookup(r.state, exp.Param.Value).bindings, func(b binding) bool { return !b.has(absent) }) {
		return false
	}
	// An unknown value in a script on disk never asks, so reading it would gain nothing.
	if r.src.indirect {
		return true
	}
	if r.doubtsDefaults || !r.opts.EnvIsWhole && !namesTemp(exp) {
		return false
	}
	r.tookDefault = true
	return true
}

// namesTemp reports whether exp is ${TMPDIR:-/tmp}. Like mktemp's, that is the temp directory whichever way it goes.
func namesTemp(exp *syntax.ParamExp) bool {
	dir := strings.TrimSuffix(exp.Exp.Word.Lit(), "/")
	return exp.Param.Value == "TMPDIR" && (dir == "/tmp" || dir == "/var/tmp")
}

// deletions counts the paths that the request's own text deletes, and those of them that cannot be placed.
func deletions(facts Facts) (all, unplaced int) {
	for _, c := range facts.Commands {
		for _, p := range c.Deletes {
			if c.Indirect {
				continue
			}
			if all++; p.Zone == ZoneUnknown {
				unplaced++
			}
		}
	}
	return all, unplaced
}
