package spec

import (
	"slices"
	"strings"
)

// maxUnknowns bounds the list: one is enough to withhold an allow.
const maxUnknowns = 16

func (r *run) unknown(kind string, arg Arg, reason string) {
	listed := slices.ContainsFunc(r.Unknowns, func(u Unknown) bool { return u.Kind == kind && u.Arg == arg })
	if !listed && len(r.Unknowns) < maxUnknowns {
		r.Unknowns = append(r.Unknowns, Unknown{Kind: kind, Arg: arg, Reason: reason})
	}
}

// reportDoubts lists the unlisted flags and unknown values that could change
// what the command means.
func (r *run) reportDoubts() {
	wraps := r.commandAt >= 0
	for _, f := range r.flags {
		// A wrapper's unlisted flag may take the wrapped program as its value.
		if f.option == nil && !f.outer && (r.syntax.has(strictFlags) || wraps && f.values == nil && (f.entry == nil || f.entry.needsValue()) && !r.syntax.has(looseFlags)) {
			r.unknown("flag", f.arg, "the spec of "+r.call.Program+" does not list it")
		}
	}
	if len(r.Subcommand) > 0 || wraps {
		r.reportShifts()
	}
	if len(r.suspects) > 0 && !r.syntax.has(looseFlags) && (wraps || r.flagsMatter()) {
		for _, arg := range r.suspects {
			r.unknown("argument", arg, "it could be a flag that changes what "+r.call.Program+" does")
		}
	}
}

// reportShifts lists values that may split, and so put another word in the
// place of the subcommand or of the wrapped program.
func (r *run) reportShifts() {
	shifts := r.spills[:r.spillsBefore]
	if r.commandAt >= 0 {
		shifts = slices.Concat(r.spills, r.Operands[:min(r.commandAt, len(r.Operands))])
	}
	for _, arg := range shifts {
		if arg.Many && !arg.NotFlag {
			r.unknown("argument", arg, "it could be several words, and so decide what runs")
		}
	}
}

// flagsMatter reports whether some flag makes the command do more than it does.
func (r *run) flagsMatter() bool {
	if r.syntax.has(strictFlags) {
		return true
	}
	for _, o := range r.options {
		if slices.ContainsFunc(o.roles, acts) {
			return true
		}
	}
	for _, rule := range r.inherited {
		if !rule.outer && rule.turnsOnFlag() {
			return true
		}
	}
	return slices.ContainsFunc(r.rules, rule.turnsOnFlag)
}

// matters reports whether a command can do more when the rule holds.
func (r rule) matters() bool {
	harmless := func(effects string) bool {
		return slices.Contains([]Effect{"", ReadOnly, DryRun, Queries}, Effect(effects))
	}
	return !harmless(r.Effects) || r.Add != "" || slices.ContainsFunc(strings.Fields(r.Operands+" "+r.Paths), acts)
}

func (r rule) turnsOnFlag() bool {
	return r.matters() && slices.ContainsFunc(slices.Concat(r.condition...), test.aboutFlag)
}

// distrustDryRun doubts a dry run whose flag may be the value of another,
// or may have a value of its own.
func (r *run) distrustDryRun(c condition) {
	if !r.does(DryRun) {
		return
	}
	// Some option parsers read "--dry-run false" as one setting.
	if i := slices.IndexFunc(r.Operands, func(a Arg) bool { return a.Text == "false" }); i >= 0 {
		r.unknown("argument", r.Operands[i], "it may turn the dry run off")
	}
	tests := slices.Concat(c...)
	for _, f := range r.flags {
		if f.shaded && slices.ContainsFunc(tests, func(t test) bool { return f.is(t.subject) }) {
			r.unknown("flag", f.arg, "the unlisted flag before it may take it as a value")
		}
	}
}
