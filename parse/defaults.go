package parse

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// takesDefault reports whether exp is ${name:-word} or its like, for a variable that nothing has
// set. Whoever gives a default has provided for that case, so it is the only one that is read.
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
	if r.doubtsDefaults || slices.Contains(r.doubted, exp.Param.Value) {
		return false
	}
	r.tookDefault = true
	if word := firstName(exp.Exp.Word); !r.opts.EnvIsWhole && !isNamedFor(exp.Param.Value, word) {
		r.standIns = addNew(r.standIns, standIn{exp.Param.Value, word})
	}
	return true
}

// standIn is a variable, and the first name in its default.
type standIn struct{ variable, word string }

// firstName returns the program that a default would name at the start of a command.
func firstName(word *syntax.Word) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, word) // a Builder never fails
	first, _, _ := strings.Cut(strings.TrimSpace(strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(text.String())), " ")
	return first[strings.LastIndexByte(first, '/')+1:]
}

// isNamedFor reports whether a variable, if it is set, will by custom hold a program like its
// default, as with MAKE and make, CC and gcc, or PYTHON_BIN and python3.
func isNamedFor(variable, program string) bool {
	variable, program = strings.ToLower(variable), strings.TrimRight(program, "0123456789.-")
	return len(variable) > 1 && strings.Contains(program, variable) || slices.Contains(strings.Split(variable, "_"), program) ||
		slices.Contains([]string{"cc=clang", "cxx=c++", "cxx=g++", "cxx=clang++"}, variable+"="+program)
}

// namingVariables returns the variables whose default may be all or part of a program, wrapper or subcommand of the request's own text.
func namingVariables(facts Facts, standIns []standIn) (variables []string) {
	for _, in := range standIns {
		if slices.ContainsFunc(facts.Commands, func(c Command) bool {
			return !c.Indirect && slices.ContainsFunc(slices.Concat([]string{c.Program}, c.Wrappers, c.Subcommand), func(name string) bool {
				return strings.Contains(name, in.word)
			})
		}) {
			variables = addNew(variables, in.variable)
		}
	}
	return variables
}

// runsOthers reports whether one reading of a request has a program or subcommand where the other has not.
func runsOthers(one, other Facts) bool {
	type naming struct {
		span        Span
		text, names string
		// unknown is set if the program, or code that it runs, cannot be known.
		unknown bool
	}
	of := func(c Command) naming {
		names := strings.Join(slices.Concat(c.Wrappers, []string{c.Program}, c.Subcommand), " ")
		unknown := slices.ContainsFunc(c.Unknowns, func(u Unknown) bool { return u.Kind == UnknownProgram || u.Kind == UnknownCode })
		return naming{c.Span, c.Text, names, unknown}
	}
	known := map[naming]bool{}
	for _, c := range other.Commands {
		known[of(c)] = true
	}
	return slices.ContainsFunc(one.Commands, func(c Command) bool { return !c.Indirect && !known[of(c)] })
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
