package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// zshBuiltin follows a command that zsh lacks, alone has, or carries out in its
// own way. It reports false where bash's reading of the words holds.
func (c *command) zshBuiltin(words []word, args []value.Value) (outcome, bool) {
	name := words[0].Text
	begin := func(effect spec.Effect) {
		c.asBuiltin(name, effect)
		c.setArguments(args)
		c.Operands = slices.Clip(c.Args)
	}
	switch name {
	case "noglob", "nocorrect", "-":
		begin(spec.Wraps)
		return c.runModified(words[1:]), true
	case "chdir", "bye":
		return c.dispatch(slices.Concat([]word{{value.Of(map[string]string{"chdir": "cd", "bye": "exit"}[name]), words[0].at}}, words[1:]), false), true
	case "zf_rm", "zf_rmdir", "zf_mv", "zf_ln", "zf_mkdir", "zf_chmod", "zf_chown", "zf_chgrp":
		return c.runProgram(slices.Concat([]word{{value.Of(strings.TrimPrefix(name, "zf_")), words[0].at}}, words[1:])), true
	case "cd", "pushd":
		if target, differs := c.zshDestination(args); differs {
			begin(spec.ShellState)
			if name == "pushd" {
				return c.pushd([]value.Value{target}), true
			}
			return c.changeDirectory(target, false), true
		}
	case "print":
		begin(spec.ReadOnly)
		c.zshPrint(args)
		return either(c.state), true
	case "emulate":
		if i := slices.IndexFunc(args, func(v value.Value) bool { return v.Is("-c") }); i >= 0 {
			begin(spec.Wraps)
			return c.eval(args[i+1:]), true
		}
	case "shopt", "mapfile", "readarray":
		// zsh lacks these, so the variables stay as they are.
		before := c.state
		c.builtin(words, args)
		for _, v := range c.assigned {
			if c.vars = before.vars; c.vars.Get(v.Name) == nil {
				c.unset(v.Name)
			}
		}
		return either(c.state), true
	case "read":
		// These options mean other things, or nothing, and the names may stay as they are.
		if slices.ContainsFunc(args, func(v value.Value) bool { return v.MayBeFlag() && strings.ContainsAny(v.Text, "aeinNp") }) {
			before := c.state
			out, _ := c.builtin(words, args)
			return c.joinOutcomes(out, either(before)), true
		}
	}
	c.checkZshBuiltin(name, args)
	return outcome{}, false
}

// checkZshBuiltin reports the uses of built-ins that are not followed.
func (c *command) checkZshBuiltin(name string, args []value.Value) {
	some := func(is func(value.Value) bool) bool { return slices.ContainsFunc(args, is) }
	risky := false
	switch name {
	case "autoload", "zmodload", "setopt", "unsetopt", "emulate", "disable", "functions", "unfunction", "unhash", "r", "sched",
		"integer", "float", "private", "vared", "getln", "pushln", "zcompile", "zparseopts", "zstyle", "zformat", "zregexparse",
		"zpty", "ztcp", "zsocket", "zftp", "sysopen", "sysread", "syswrite":
		risky = true
	case "hash":
		risky = some(func(v value.Value) bool { return strings.Contains(v.Text, "=") || v.Has(value.Odd) && !v.Trusted() })
	case "dirs":
		risky = some(func(v value.Value) bool { return !v.MayBeFlag() && !strings.HasPrefix(v.Text, "+") })
	case "set":
		// -T lets cd take a variable's name for its value.
		risky = len(args) > 0 && args[0].MayBeFlag() && strings.Contains(args[0].Text, "T")
	case "shift":
		risky = some(func(v value.Value) bool { return v.Known() && c.attributesOf(v.Text)&array != 0 })
		fallthrough
	case "exit", "return", "break", "continue":
		for _, arg := range args {
			c.evaluateInZsh(arg)
		}
	case "printf":
		c.checkZshPrintf(args)
	}
	if risky {
		c.notFollowed(c.at, "in zsh, this use of "+name+" can run code or change what later commands mean; do without it")
	}
}

// evaluateInZsh checks an argument that bash takes for a number, and zsh for
// an expression, whose subscripts can run commands and which can assign.
func (c *command) evaluateInZsh(v value.Value) {
	if !c.isArithmetic(v, 0) && !strings.HasPrefix(v.Text, "'") {
		c.notFollowed(c.at, "zsh evaluates this argument as arithmetic, which can run commands; give a plain number, or print it with %s")
	}
}

func (c *command) checkZshPrintf(args []value.Value) {
	if len(args) > 1 && args[0].Is("-v") {
		args = args[2:]
	}
	if len(args) > 0 && args[0].Is("--") {
		args = args[1:]
	}
	if len(args) < 2 {
		return
	}
	// numeric says for each directive whether it takes a number.
	var numeric []bool
	shuffled := args[0].Has(value.Odd) && !args[0].Trusted()
	for _, after := range strings.Split(strings.ReplaceAll(args[0].Text, "%%", ""), "%")[1:] {
		verb := strings.TrimLeft(after, printfModifiers+"$")
		shuffled = shuffled || strings.ContainsAny(after[:len(after)-len(verb)], "*$")
		numeric = append(numeric, verb != "" && strings.IndexByte("diouxXeEfgG", verb[0]) >= 0)
	}
	for i, arg := range args[1:] {
		shuffled = shuffled || arg.Many && slices.Contains(numeric, true)
		if shuffled || len(numeric) > 0 && numeric[i%len(numeric)] {
			c.evaluateInZsh(arg)
		}
	}
}

// runModified follows the command after noglob or its like.
func (c *command) runModified(words []word) outcome {
	outer := c.frame
	c.frame = outer.nested()
	defer func() { c.frame = outer }()
	if len(words) == 0 || c.err != nil {
		return either(c.state)
	}
	inner := c.wrapped(c.run, words)
	defer inner.finish()
	out := inner.dispatch(words, true)
	c.keepsStreams = inner.keepsStreams
	return out
}

// zshDestination returns where "cd old new" and "cd +1" lead.
func (c *command) zshDestination(args []value.Value) (value.Value, bool) {
	isEntry := func(v value.Value) bool {
		return len(v.Text) > 1 && strings.IndexByte("+-", v.Text[0]) >= 0 && strings.Trim(v.Text[1:], "0123456789") == ""
	}
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && !isEntry(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 1 && isEntry(args[0]) && c.Program != "pushd":
		return c.oneOf("$PWD", slices.Concat(c.dirs, c.binding(dirStackName).values)), true
	case len(args) != 2:
		return value.Value{}, false
	}
	dir := c.dir()
	if !dir.Known() || !args[0].Known() {
		return value.Unknown("$PWD", value.Any), true
	}
	before, after, found := dir.Cut(args[0].Text)
	if !found {
		return value.Value{}, true
	}
	return value.Concat(before, args[1], after), true
}

// zshEcho returns what zsh's echo prints: it resolves escapes unless told not to.
func zshEcho(args []value.Value, end string, raw bool) value.Value {
	if len(args) > 0 && args[0].Is("-") {
		args = args[1:]
	}
	text := value.Concat(value.Join(args, " "), value.Of(end))
	if raw {
		return text
	}
	return decoded(text, echoStyle)
}

func (c *command) zshPrint(args []value.Value) {
	flags := ""
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") && !strings.HasSuffix(flags, "--") {
		flags, args = flags+args[0].Text, args[1:]
	}
	separator, end := " ", "\n"
	if strings.Contains(flags, "l") {
		separator = "\n"
	}
	if strings.Contains(flags, "n") {
		end = ""
	}
	text := value.Concat(value.Join(args, separator), value.Of(end))
	switch {
	case strings.Trim(flags, "-lnr") != "":
		c.notFollowed(c.at, "this option of zsh's print can assign or run code; use printf")
		c.printUnknown()
	case strings.Contains(flags, "r"):
		c.print(text)
	default:
		c.print(decoded(text, zshQuote))
	}
}
