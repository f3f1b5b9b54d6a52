package spec

import (
	"slices"
	"strings"
)

// readParallel reads GNU parallel, which joins its command into shell text.
func readParallel(r *run) {
	isSeparator := func(a Arg) bool { return matchWord(":::,:::+,::::,::::+", a.Text) > 0 }
	command, sources := r.Operands, []Arg(nil)
	if i := slices.IndexFunc(command, isSeparator); i >= 0 {
		command, sources = command[:i], command[i:]
	}
	r.Inner = nil
	r.inner.FromStdin = len(sources) == 0 && !r.has("--arg-file")
	plainList := len(sources) > 1 && sources[0].Text == ":::" && !slices.ContainsFunc(sources[1:], isSeparator)
	if len(command) == 0 {
		r.startCommandList(sources, plainList)
		return
	}
	inputs := []Arg{{Text: Hole, Many: r.has("-X", "-m", "--xargs", "--max-args") || len(sources) > 0, Index: -1}}
	if plainList && len(sources)*len(command) <= maxPaths {
		inputs = sources[1:]
	}
	for _, input := range inputs {
		r.startJob(command, input)
	}
}

// startCommandList is for parallel without a command, whose inputs are commands.
func (r *run) startCommandList(sources []Arg, plainList bool) {
	switch {
	case plainList:
		r.assign("shell", sources[1:]...)
	case r.inner.FromStdin:
		r.inner.FromStdin = false
		r.start([]Arg{literal("sh")})
	default:
		r.add(RunsCode)
	}
}

func (r *run) startJob(command []Arg, input Arg) {
	text := joinArgs(command, " ")
	if strings.Contains(text.Text, "{=") {
		r.add(RunsCode) // a Perl expression
	}
	needsShell := !text.known() || slices.ContainsFunc(command, func(a Arg) bool { return strings.ContainsAny(a.Text, " \t\n|&;<>()$`\\\"'*?[~=#") })
	if !needsShell && !input.known() {
		r.start(fillPaths(command, input))
		return
	}
	if !strings.Contains(text.Text, "{") {
		text.Text += " {}"
	}
	text.Text = strings.ReplaceAll(text.Text, "{}", shellQuote(input.Text))
	r.startShell(fillPlaceholders([]Arg{text}, input)[0])
}
