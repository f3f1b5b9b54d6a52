package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// setBuiltin follows set, which changes options and positional parameters.
func (c *command) setBuiltin(args []value.Value) outcome {
	if len(args) == 0 {
		c.Effects = []string{string(spec.DumpsEnvironment)}
		c.printUnknown()
		return succeeds(c.state)
	}
	replaces := false
	for len(args) > 0 && !replaces {
		arg := args[0]
		if !arg.Known() && arg.MayBeFlag() {
			c.notFollowed(c.at, "an unknown value could set any shell option; put -- before it")
		}
		if !arg.Known() || !strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "+") {
			break
		}
		args, replaces = args[1:], arg.Text == "--"
		if arg.Text == "-" || replaces {
			break
		}
		for _, letter := range arg.Text[1:] {
			name := optionNamed(letter)
			if letter == 'o' && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			c.setOption(name, arg.Text[0] == '-')
		}
	}
	if replaces || len(args) > 0 {
		c.vars = c.vars.With(positionalName, only(binding{values: args}))
	}
	return succeeds(c.state)
}

func optionNamed(letter rune) string {
	return map[rune]string{
		'a': "allexport", 'b': "notify", 'e': "errexit", 'f': "noglob", 'h': "hashall", 'm': "monitor", 'n': "noexec",
		'o': "verbose", 'p': "privileged", 'u': "nounset", 'v': "verbose", 'x': "xtrace", 'B': "braceexpand",
		'C': "noclobber", 'E': "errtrace", 'H': "histexpand", 'P': "physical", 'T': "functrace", 'k': "keyword",
	}[letter]
}

func (c *command) setOption(name string, on bool) {
	var option shellOptions
	harmless := true
	switch name {
	case "errexit":
		option = errexit
	case "nounset":
		option = nounset
	case "allexport":
		option = allexport
	case "xtrace":
		option = xtrace
	case "noclobber":
		c.protected = true
	case "braceexpand":
		harmless = on
	case "histexpand", "history", "keyword", "physical", "posix":
		harmless = !on
	case "pipefail", "verbose", "noglob", "notify", "hashall", "monitor", "noexec", "errtrace", "functrace",
		"privileged", "ignoreeof", "nolog", "emacs", "vi":
	default:
		harmless = false
	}
	if !harmless {
		c.notFollowed(c.at, "this shell option changes how later commands are read; leave it as it is")
	}
	if c.options &^= option; on {
		c.options |= option
	}
}

func (c *command) shopt(args []value.Value) {
	flags, names := c.readOptions(args, "")
	if !flags.has('s') && !flags.has('u') && !slices.ContainsFunc(names, func(v value.Value) bool { return !v.Known() }) {
		c.printUnknown()
		return
	}
	for _, name := range names {
		if flags.has('o') {
			c.setOption(name.Text, flags.has('s'))
		} else {
			c.setShopt(name.Text, !flags.has('u'))
		}
	}
}

func (c *command) setShopt(name string, on bool) {
	option, isGlobbing := map[string]globOptions{"dotglob": dotglob, "nocaseglob": nocaseglob, "globstar": globstar, "nullglob": nullglob}[name]
	harmless := isGlobbing
	switch name {
	case "extglob", "failglob", "inherit_errexit", "checkwinsize", "histappend", "huponexit", "checkhash", "cmdhist",
		"lithist", "shift_verbose", "gnu_errfmt", "progcomp", "hostcomplete":
		harmless = true
	case "expand_aliases", "nocasematch", "lastpipe", "cdable_vars", "autocd", "xpg_echo", "extdebug", "execfail", "cdspell":
		harmless = !on
	}
	if !harmless {
		c.notFollowed(c.at, "this shell option changes how later commands are read; leave it as it is")
	}
	if on {
		c.globbing |= option
	}
}

func (c *command) shift(args []value.Value) outcome {
	n, known := 1, true
	if len(args) > 0 {
		n, known = number(args[0])
	}
	b := c.binding(positionalName)
	switch {
	case known && (n < 0 || n > len(b.values) && b.countable()):
		return fails(c.state)
	case known && n <= len(b.values) && (binding{b.values[:n], b.attrs}).countable():
		b.values = b.values[n:]
	case len(b.values) > 0:
		rest := value.Cover("$@", b.values...)
		rest.Many = true
		b.values = []value.Value{rest}
	}
	c.vars = c.vars.With(positionalName, only(b))
	if known && b.countable() {
		return succeeds(c.state)
	}
	return either(c.state)
}
