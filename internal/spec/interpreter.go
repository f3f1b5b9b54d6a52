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
		if code.File != nil {
			r.touch(*code.File, Reads, false)
		}
		r.Code, r.Effects = nil, []Effect{ReadOnly}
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
	code := r.code()
	code.Module, code.File, code.Args = strings.ReplaceAll(module.Text, Hole, "*"), nil, r.Operands
	if r.depth >= maxDepth {
		return
	}
	args := append([]Arg{module}, r.Operands...)
	tool := r.set.read(Call{Program: "python-module", Args: args, Host: r.call.Host}, r.depth+1)
	if !tool.Known {
		r.findLocalModule(module)
		return
	}
	tool.Unknowns = append(tool.Unknowns, r.Unknowns...)
	if r.has("-i") {
		tool.add(Interactive)
	}
	r.Reading = tool.Reading
}

// findLocalModule treats a module in the command's directory as the script it is.
func (r *run) findLocalModule(module Arg) {
	name := strings.ReplaceAll(module.Text, ".", "/")
	for _, file := range []string{name + ".py", name + "/__main__.py", "src/" + name + ".py", "src/" + name + "/__main__.py"} {
		if exists, _ := r.call.Host.Stat(file); exists && module.known() {
			script := module.with(file)
			r.Code.Module, r.Code.File = "", &script
			return
		}
	}
	r.Known = false
}
