package spec

import (
	"path"
	"strings"
)

// findCodeRole knows the roles of arguments that become commands or code.
func findCodeRole(name string) role {
	switch name {
	// A command and its arguments. Write it as `command...`.
	case "command":
		return (*run).startPrefixed
	// Like `command`, after any `NAME=value`.
	case "env-command":
		return (*run).startWithEnv
	// Like `command`, where the program is named by a package that may be fetched, as for `npx`.
	case "package-command":
		return (*run).startPackage
	// Like `command`, where the program may be in `node_modules/.bin` or `.venv/bin`.
	case "tool-command":
		return (*run).startTool
	// Words that are joined into shell text. Write it as `shell-words...`.
	case "shell-words":
		return func(r *run, args []Arg) { r.startShell(joinArgs(args, " ")) }
	// Shell text.
	case "shell":
		return each((*run).startShell)
	// A command line to which the program appends arguments.
	case "program":
		return each((*run).startProgram)
	// A file to write, or shell text after `|` or `!`.
	case "sink":
		return each((*run).writeOrPipe)
	// Names code that is out of sight, and adds `runs-code`.
	case "plugin":
		return each(func(r *run, _ Arg) { r.add(RunsCode) })
	// The directory of the wrapped command.
	case "cwd":
		return each(func(r *run, arg Arg) { r.inner.Dir = &arg })
	// A `NAME=value` for the wrapped command.
	case "env":
		return each((*run).setEnv)
	// A variable that the wrapped command does not get.
	case "unset":
		return each(func(r *run, arg Arg) { r.inner.Unset = append(r.inner.Unset, arg.Text) })
	// The host or container that runs the wrapped command.
	case "remote":
		return each(func(r *run, arg Arg) { r.inner.Remote = strings.ReplaceAll(arg.Text, Hole, "*") })
	// An interpreter's inline code.
	case "code":
		return each((*run).addInlineCode)
	// An interpreter's script and the script's arguments. Write it as `script...`.
	case "script":
		return (*run).runScript
	}
	return nil
}

func (r *run) setEnv(arg Arg) {
	if isAssignment(arg.Text) {
		r.inner.Env = append(r.inner.Env, arg)
	} else if !arg.known() {
		r.unknown("argument", arg, "it names a variable to set")
	}
}

func (r *run) startPrefixed(args []Arg) {
	var argv []Arg
	for word := range strings.FieldsSeq(r.meaning.Prefix) {
		argv = append(argv, literal(word))
	}
	r.start(append(argv, args...))
}

func (r *run) startWithEnv(args []Arg) {
	for len(args) > 0 && isAssignment(args[0].Text) {
		if args[0].Many && !args[0].NotFlag {
			r.unknown("argument", args[0], "it could be several words, and so decide what runs")
		}
		r.setEnv(args[0])
		args = args[1:]
	}
	r.start(args)
}

// startProgram runs a command line to which the program appends arguments.
func (r *run) startProgram(arg Arg) {
	if arg.Text == "" {
		return
	}
	if argv, closed := splitArg(arg); closed && !strings.ContainsAny(arg.Text, "|&;<>()$`\n*?~=") {
		r.start(append(argv, unknownArgs()))
	} else {
		r.startShell(arg.with(arg.Text + ` "$@"`))
	}
}

func (r *run) addInlineCode(arg Arg) {
	code := r.code()
	if code.Inline != nil {
		arg = joinArgs([]Arg{*code.Inline, arg}, "\n")
	}
	code.Inline = &arg
}

// runScript takes a script and its arguments, unless a flag gave the code.
func (r *run) runScript(args []Arg) {
	code := r.code()
	if code.Inline == nil && code.File == nil && code.Module == "" {
		if args[0].Text != "-" {
			code.File = &args[0]
			r.startIfDescribed(args)
		}
		args = args[1:]
	}
	code.Args = append(code.Args, args...)
}

// startIfDescribed also reads a script such as manage.py as the tool it is.
func (r *run) startIfDescribed(argv []Arg) {
	name := path.Base(argv[0].Text)
	if r.depth < maxDepth && r.set.read(Call{Program: name, Args: argv[1:]}, maxDepth).Known {
		r.start(append([]Arg{argv[0].with(name)}, argv[1:]...))
	}
}

// writeOrPipe takes a file to write, or a command after "|" or "!".
func (r *run) writeOrPipe(arg Arg) {
	if strings.IndexAny(arg.Text, "|!") == 0 {
		r.startShell(arg.with(arg.Text[1:]))
	} else {
		r.touch(arg, Writes, false)
	}
}
