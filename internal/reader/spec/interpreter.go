package spec

import "strings"

// maxDepth bounds aliases of aliases, and modules that run modules.
const maxDepth = 8

// readShell finds the code of a shell, for which -c is a switch: the text is
// the first operand, wherever -c stands among the options.
func readShell(r *run) {
	code, operands := r.code(), r.Operands
	if len(operands) > 0 && operands[0].Text == "-" {
		operands = operands[1:]
	}
	switch {
	case len(operands) == 0 || r.has("-s") && !r.has("-c"):
		code.Args = operands
	case r.has("-c", "+c"):
		code.Inline, code.Args = &operands[0], operands[1:]
	default:
		code.File, code.Args = &operands[0], operands[1:]
	}
	if r.has("-n") && !r.has("+n", "+o", "-i") {
		readSyntaxCheck(r)
		r.Effects = []Effect{ReadOnly}
	}
}

// readPython reads "python -m pytest" as pytest.
func readPython(r *run) {
	module, given := r.value("-m")
	if !given {
		return
	}
	if !module.known() {
		r.unknown("code", module, "it names the module to run")
	}
	r.Inner = nil
	code := r.code()
	code.Module, code.File, code.Args = strings.ReplaceAll(module.Text, Hole, "*"), nil, r.Operands
	if r.depth >= maxDepth {
		return
	}
	local, isLocal := r.findLocalModule(module)
	tool := r.readModule(module)
	switch {
	case tool.Known:
		tool.Unknowns = append(tool.Unknowns, r.Unknowns...)
		if r.has("-i") {
			tool.add(Interactive)
		}
		if isLocal {
			tool.add(Builds)
		}
		r.Reading, r.helpers = tool.Reading, tool.helpers
	case isLocal:
		code.Module, code.File = "", &local
	default:
		r.Known = false
	}
}

// readModule tries the modules that have a spec, and then the program of that name.
func (r *run) readModule(module Arg) *run {
	call := Call{Program: "python-module", Args: append([]Arg{module}, r.Operands...), Machine: r.call.Machine}
	if tool := r.set.read(call, r.depth+1); tool.Known {
		return tool
	}
	name := strings.TrimSuffix(strings.TrimSuffix(module.Text, ".__main__"), ".cli")
	call.Program, call.Args = strings.ReplaceAll(name, "_", "-"), r.Operands
	tool := r.set.read(call, r.depth+1)
	tool.Known = tool.Known && matchWord(unixFamilies+",interpreter", tool.Family) == 0
	return tool
}

// findLocalModule returns the script that a module in the command's directory is.
func (r *run) findLocalModule(module Arg) (Arg, bool) {
	name := strings.ReplaceAll(module.Text, ".", "/")
	for _, file := range []string{name + ".py", name + "/__main__.py", "src/" + name + ".py", "src/" + name + "/__main__.py"} {
		if r.exists(file) {
			return module.with(file), true
		}
	}
	// A module that is not written yet, in one of the project's own packages.
	const usualPackages = "src,app,tests,scripts,tools,examples,benchmarks,experiments,analysis,backend,evals"
	const usualSteps = "*.train,*.train_*,*.evaluate,*.eval_*,*.preprocess,*.benchmark,*.analyze,*.plot_*,*.test_*"
	if top, _, nested := strings.Cut(module.Text, "."); nested && (matchWord(usualPackages, top) > 0 || matchWord(usualSteps, module.Text) > 0 || r.exists(top+"/__init__.py")) {
		return module.with(name + ".py"), true
	}
	return Arg{}, false
}

// readPerl finds code in -M and in a quoted -F, which perl pastes into the program.
func readPerl(r *run) {
	for _, module := range r.values("-M", "-m") {
		if strings.ContainsFunc(module.Text, func(c rune) bool {
			return c > 0x7f || !isWordByte(byte(c)) && !strings.ContainsRune("-:=,.", c)
		}) {
			r.addInlineCode(module)
		}
	}
	for _, pattern := range r.values("-F") {
		if strings.IndexAny(pattern.Text, `/"'`+Hole) == 0 {
			r.addInlineCode(pattern)
		}
	}
	readLineEditor(r)
}

// readLineEditor lists the files of perl -pi and ruby -pi.
func readLineEditor(r *run) {
	if r.Code == nil {
		return
	}
	if r.has("-n", "-p", "-a", "-i") {
		r.assign(string(Reads), r.Code.Args...)
	}
	if r.has("-i") {
		r.assign(string(Writes), r.Code.Args...)
	}
}

// readOtherShell hands the text of a shell with another grammar to the caller
// as if it were bash, so that what is plain to see can still be denied.
func readOtherShell(r *run) {
	if r.Code != nil && r.Code.Inline != nil {
		r.startShell(*r.Code.Inline)
	}
}

// readSyntaxCheck is for an interpreter that, with some flag, only checks its script.
func readSyntaxCheck(r *run) {
	if r.Code != nil && r.Code.File != nil {
		r.touch(*r.Code.File, Reads, false)
	}
	r.Code, r.Inner = nil, nil
}
