package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
)

func (c *command) asBuiltin(name string, effect spec.Effect) {
	c.Program, c.Builtin, c.Known, c.Family = name, true, true, "builtin"
	c.addEffects(effect)
}

// builtinEffect returns the usual effect of a built-in, or "" for another name.
func builtinEffect(name string) spec.Effect {
	switch name {
	case ":", "true", "false", "echo", "printf", "pwd", "test", "[", "type", "help", "times", "caller", "dirs", "jobs":
		return spec.ReadOnly
	case "cd", "pushd", "popd", "declare", "typeset", "local", "export", "readonly", "unset", "let", "set", "shopt",
		"shift", "read", "mapfile", "readarray", "getopts", "exit", "logout", "return", "break", "continue", "wait",
		"umask", "ulimit", "hash", "alias", "unalias", "bg", "fg", "disown", "suspend", "enable", "history", "fc",
		"bind", "compgen", "complete", "compopt", "kill", "trap":
		return spec.ShellState
	case "eval", "source", ".", "exec", "command", "builtin":
		return spec.Wraps
	}
	return ""
}

// builtin follows a built-in, and reports false if the name is not one.
func (c *command) builtin(words []word, args []value.Value) (outcome, bool) {
	effect := builtinEffect(words[0].Text)
	if effect == "" {
		return outcome{}, false
	}
	c.asBuiltin(words[0].Text, effect)
	c.setArguments(args)
	c.Operands = slices.Clip(c.Args)
	if out := c.controlBuiltin(words, args); out.ok.reach != never || out.failed.reach != never {
		return out, true
	}
	return c.stateBuiltin(args), true
}

// controlBuiltin follows the built-ins that steer or start commands. For any
// other it returns no state.
func (c *command) controlBuiltin(words []word, args []value.Value) outcome {
	switch c.Program {
	case ":", "true":
		return succeeds(c.state)
	case "false":
		return fails(c.state)
	case "test", "[":
		return c.test(args)
	case "exit":
		if len(args) > 1 {
			return fails(c.state)
		}
		c.abort()
		return succeeds(c.state)
	case "return":
		return c.leave(args)
	case "break", "continue":
		return c.jump(args)
	case "eval":
		return c.eval(args)
	case "source", ".":
		return c.sourceFile(args)
	case "trap":
		return c.setTrap(args)
	case "exec":
		return c.exec(words)
	case "command", "builtin":
		return c.bypassFunctions(words)
	}
	return outcome{}
}

func (c *command) stateBuiltin(args []value.Value) outcome {
	switch c.Program {
	case "cd":
		return c.cd(args)
	case "pushd":
		return c.pushd(args)
	case "popd":
		return c.popd(args)
	case "declare", "typeset", "local", "export", "readonly":
		var d declaration
		assignments := c.readDeclared(&d, args)
		return c.declare(d, assignments)
	case "unset":
		return c.unsetNames(args)
	case "set":
		return c.setBuiltin(args)
	case "shift":
		return c.shift(args)
	case "echo":
		c.print(c.echo(args)...)
	case "printf":
		c.printfBuiltin(args)
	case "pwd":
		c.print(c.pwd(args))
	case "let":
		for _, arg := range args {
			c.letText(arg)
		}
	case "shopt":
		c.shopt(args)
	case "read":
		return c.read(args)
	case "mapfile", "readarray":
		c.mapfile(args)
	case "getopts":
		c.getopts(args)
	case "kill":
		c.kill(args)
	case "alias":
		c.alias(args)
	default:
		c.rareBuiltin(args)
	}
	return either(c.state)
}

// rareBuiltin follows built-ins that are harmless unless given certain options.
func (c *command) rareBuiltin(args []value.Value) {
	risky := ""
	switch c.Program {
	case "hash":
		risky = "p"
	case "dirs":
		c.protected = c.protected || len(args) > 0
	case "jobs":
		risky = "x"
	case "history":
		risky = "anrwps"
	case "compgen", "complete", "bind":
		risky = "CFWVxf"
	case "wait":
		if flags, _ := c.readOptions(args, "p"); flags.has('p') {
			c.setNamed(flags['p'], value.Unknown("…", value.Number))
		}
		return
	case "umask", "ulimit", "disown", "unalias":
		c.protected = c.protected || c.Program == "ulimit" || c.Program == "umask"
		if len(args) > 0 {
			return
		}
	}
	isRisky := func(arg value.Value) bool {
		return arg.MayBeFlag() && (!arg.Known() && !arg.Trusted() || strings.ContainsAny(arg.Text, risky))
	}
	if risky != "" && slices.ContainsFunc(args, isRisky) || c.Program == "fc" ||
		c.Program == "enable" && slices.ContainsFunc(args, func(arg value.Value) bool { return !arg.Is("-a") && !arg.Is("-p") }) {
		c.notFollowed(c.at, "this use of "+c.Program+" can run code or change what later commands mean; do without it")
	}
	c.printUnknown()
}

func (c *command) exec(words []word) outcome {
	flags, rest := c.readOptions(valuesOf(words[1:]), "a")
	if len(rest) == 0 {
		c.keepsStreams, c.Effects = true, slices.DeleteFunc(c.Effects, func(e string) bool { return e == string(spec.Wraps) })
		c.addEffects(spec.ShellState)
		return succeeds(c.state)
	}
	if flags.has('c') {
		c.state = c.withoutEnvironment()
	}
	if flags.has('a') {
		c.unknown(UnknownArgument, flags['a'], "a program may act on the name that it is given; leave out -a")
	}
	if words = words[len(words)-len(rest):]; c.inZsh() {
		c.state = c.after(c.runModified(words))
	} else {
		inner := c.wrapped(c.run, words)
		defer inner.finish()
		c.state = c.after(inner.runProgram(words))
	}
	c.abort()
	return succeeds(c.state)
}

// bypassFunctions follows command and builtin.
func (c *command) bypassFunctions(words []word) outcome {
	flags, rest := c.readOptions(valuesOf(words[1:]), "")
	if flags.has('v') || flags.has('V') || len(rest) == 0 {
		c.Effects = slices.DeleteFunc(c.Effects, func(e string) bool { return e == string(spec.Wraps) })
		c.addEffects(spec.ReadOnly)
		if flags.has('V') || !c.printLocation(rest) {
			c.printUnknown()
		}
		return either(c.state)
	}
	outer := c.frame
	c.frame = outer.nested()
	defer func() { c.frame = outer }()
	if c.err != nil {
		return either(c.state)
	}
	inner := c.wrapped(c.run, words[len(words)-len(rest):])
	defer inner.finish()
	before := c.state
	out := inner.dispatch(words[len(words)-len(rest):], false)
	c.keepsStreams = inner.keepsStreams
	// zsh's command looks only for a program, which cannot change the shell.
	if c.Program == "command" && inner.Builtin && c.inZsh() {
		return c.joinOutcomes(out, either(before))
	}
	return out
}

// kill is harmless when it only lists or probes, or signals the shell's own jobs.
func (c *command) kill(args []value.Value) {
	if len(args) > 0 && (args[0].Is("-l") || args[0].Is("-L")) {
		c.printUnknown()
		return
	}
	if len(args) > 1 && (args[0].Is("-s") || args[0].Is("-n")) {
		args = append([]value.Value{value.Concat(value.Of("-"), args[1])}, args[2:]...)
	}
	probes := len(args) > 0 && args[0].Is("-0")
	if len(args) > 1 && args[0].Known() && args[0].MayBeFlag() {
		args = args[1:]
	}
	if slices.ContainsFunc(args, func(v value.Value) bool {
		ownJob := v.Known() && strings.HasPrefix(v.Text, "%") || v.Text == value.Mark && v.Holes[0].Source == "$!"
		return probes && v.MayBeFlag() || !probes && !ownJob
	}) {
		c.Effects = slices.DeleteFunc(c.Effects, func(e string) bool { return e == string(spec.ShellState) })
		c.addEffects(spec.SignalsProcesses)
	}
}

func (c *command) alias(args []value.Value) {
	for _, arg := range args {
		if _, code, defines := arg.Cut("="); defines || !arg.Known() {
			c.notFollowed(c.at, "an alias changes what later commands mean; use a function or write the command out")
			c.evalText(code, c.at, c.Program, c.asDead())
		}
	}
	c.printUnknown()
}

func (c *command) getopts(args []value.Value) {
	if len(args) < 2 {
		return
	}
	words := append(slices.Clone(args[2:]), c.binding(positionalName).values...)
	c.setNamed(args[1], value.Unknown("$"+args[1].String(), value.Name))
	c.set("OPTARG", value.Unknown("$OPTARG", value.Any).With(value.TaintOf(words)), c.at)
}
