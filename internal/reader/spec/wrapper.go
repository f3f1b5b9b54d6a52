package spec

import (
	"slices"
	"strings"
)

func readEnv(r *run) {
	if split, given := r.value("--split-string"); given {
		r.splitEnvString(split)
		return
	}
	operands := r.Operands
	r.inner.ClearEnv = r.has("--ignore-environment")
	if len(operands) > 0 && operands[0].Text == "-" {
		r.inner.ClearEnv, operands = true, operands[1:]
	}
	r.startWithEnv(operands)
	if len(r.Inner) == 0 {
		r.Effects = []Effect{DumpsEnvironment}
	}
}

// splitEnvString reads env -S, whose words are env's own arguments again.
func (r *run) splitEnvString(split Arg) {
	words, closed := splitArg(split)
	if !closed || strings.ContainsAny(split.Text, `$\#`) {
		r.unknown("code", split, "env expands it by rules of its own")
	}
	r.inner.ClearEnv = r.has("--ignore-environment")
	r.start(slices.Concat([]Arg{literal("env")}, words, r.Operands))
}

func readXargs(r *run) {
	argv := slices.Clone(r.Operands)
	if len(argv) == 0 {
		argv = []Arg{literal("echo")}
	}
	placeholder, given := r.value("-I", "-J", "--replace")
	if !given {
		placeholder = literal("{}")
	}
	if !placeholder.known() {
		r.unknown("argument", placeholder, "it decides which arguments xargs replaces")
	}
	replaces := r.has("-I", "-J", "--replace")
	if replaces {
		argv = fillIn(argv, placeholder.Text, Arg{Many: r.has("-J"), Index: -1})
	}
	// GNU xargs goes back to appending when -L or -n follows -I.
	if !replaces || r.has("-L", "--max-lines") || r.has("--max-args") && !slices.ContainsFunc(r.values("--max-args"), func(n Arg) bool { return n.Text == "1" }) {
		argv = append(argv, Arg{Text: Hole, Many: true, Index: -1})
	}
	r.inner.FromStdin = !r.has("--arg-file")
	r.Inner = nil
	r.start(argv)
}

// fillIn puts a Hole, of the same kind as like, in place of each placeholder.
func fillIn(argv []Arg, placeholder string, like Arg) []Arg {
	filled := slices.Clone(argv)
	for i, arg := range argv {
		if placeholder == "" || !strings.Contains(arg.Text, placeholder) {
			continue
		}
		filled[i].Text = strings.ReplaceAll(arg.Text, placeholder, Hole)
		if arg.known() {
			filled[i].Many, filled[i].NotFlag, filled[i].Index = like.Many, like.NotFlag, like.Index
		}
	}
	return filled
}

// readAfterDashes is for wrappers whose command is all that follows "--".
func readAfterDashes(r *run) {
	if r.dashes >= 0 {
		r.start(r.Operands[r.dashes:])
	} else if len(r.Inner) == 0 {
		r.start(r.Operands)
	}
}

// readGuardexec runs the text of -c, which its other subcommands only judge.
func readGuardexec(r *run) { r.assign("shell", r.values("--command")...) }
