package spec

import (
	"slices"
	"strings"
)

// readFd reads the commands of fd -x and -X, which run up to a semicolon.
func readFd(r *run) {
	roots := r.values("--search-path")
	own := slices.IndexFunc(r.flags, func(f flag) bool { return f.name == "--exec" || f.name == "--exec-batch" })
	operands, command := r.Operands, []Arg(nil)
	if own >= 0 {
		// Options end at -x, so its command is the tail of the operands.
		tail := len(r.call.Args) - 1 - slices.Index(r.call.Args, r.flags[own].arg)
		if len(r.flags[own].values) > 0 && !strings.HasSuffix(r.flags[own].arg.Text, r.flags[own].values[0].Text) {
			tail--
		}
		split := max(0, len(operands)-tail)
		operands, command = operands[:split], slices.Concat(r.flags[own].values, operands[split:])
	}
	if len(operands) > 1 {
		roots = append(roots, operands[1:]...)
	}
	if end := slices.IndexFunc(command, func(a Arg) bool { return a.Text == ";" }); end >= 0 {
		if end+1 < len(command) {
			r.unknown("argument", command[end+1], "fd's own arguments go on after its command")
		}
		command = command[:end]
	}
	if len(roots) == 0 {
		roots = []Arg{literal(".")}
	}
	for _, root := range roots {
		r.touch(root, Lists, true)
	}
	if len(command) == 0 {
		if !r.has("--format", "--list-details") {
			r.Prints.Below = roots
		}
		return
	}
	r.inner.Below = roots
	r.add(Wraps)
	r.start(fillPaths(command, Arg{Text: Hole, Many: r.has("--exec-batch"), NotFlag: true, Index: -1}))
}

// fillPaths fills the placeholders of fd and parallel, or else appends the path.
func fillPaths(command []Arg, path Arg) []Arg {
	filled := fillPlaceholders(command, path)
	if slices.Equal(filled, command) {
		return append(filled, path)
	}
	return filled
}

func fillPlaceholders(command []Arg, like Arg) []Arg {
	for _, placeholder := range []string{"{}", "{.}", "{/}", "{//}", "{/.}", "{1}", "{2}", "{3}", "{4}"} {
		command = fillIn(command, placeholder, like)
	}
	return command
}
