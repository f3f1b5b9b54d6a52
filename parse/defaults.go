package parse

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// takesDefault reports whether exp is ${name:-word} or its like, for a variable that nothing has
// set. Whoever gives a default has provided for that case, so it is the only one that is read.
func (r *run) takesDefault(exp *syntax.ParamExp) bool {
	defaults := []syntax.ParExpOperator{syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull}
	if exp.Exp == nil || exp.Exp.Word == nil || exp.Index != nil || exp.Excl || !slices.Contains(defaults, exp.Exp.Op) ||
		!syntax.ValidName(exp.Param.Value) || r.has(unreadCode) || r.isRemote() || r.doubtsDefaults && !r.src.indirect ||
		slices.ContainsFunc(r.lookup(r.state, exp.Param.Value).bindings, func(b binding) bool { return !b.has(absent) }) {
		return false
	}
	r.tookDefault = r.tookDefault || !r.src.indirect
	return true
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
