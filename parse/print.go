package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// echo returns the texts that echo may print.
func (c *command) echo(args []value.Value) []value.Value {
	if !c.captured(1) {
		return nil
	}
	end, escapes, raw := "\n", false, false
	args = onOneLine(args)
	all := args
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text[1:], "neE") == "" {
		for _, letter := range args[0].Text[1:] {
			if letter == 'n' {
				end = ""
			} else {
				escapes, raw = letter == 'e', letter == 'E'
			}
		}
		args = args[1:]
	}
	if c.Builtin && c.inZsh() {
		return []value.Value{zshEcho(args, end, raw)}
	}
	text := value.Concat(value.Join(args, " "), value.Of(end))
	if escapes {
		text = decoded(text, echoStyle)
	}
	if c.src.posix && c.Builtin {
		// A plain sh always resolves escapes, and may print the options.
		return []value.Value{text, decoded(value.Concat(value.Join(all, " "), value.Of(end)), printfArg), decoded(text, printfArg)}
	}
	return []value.Value{text}
}

// onOneLine notes that the matches of each wildcard are printed side by side.
func onOneLine(args []value.Value) []value.Value {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg.Many {
			args[i] = arg.WithHoles(func(h *value.Hole) { h.Spaced = true })
		}
	}
	return args
}

// decoded resolves the escapes in a value's known parts.
func decoded(v value.Value, style escapeStyle) value.Value {
	text := decodeEscapes(v.Text, style)
	if strings.Count(text, value.Mark) != len(v.Holes) || strings.Contains(v.Text, `\`+value.Mark) || v.Has(value.Wild) && style >= echoStyle && v.Text != text {
		return v.Blur(v.String())
	}
	v.Text = text
	return v
}

func (c *command) printfBuiltin(args []value.Value) {
	if len(args) > 1 && !args[0].Known() && args[0].MayBeFlag() && !args[0].Trusted() ||
		len(args) > 0 && args[0].Many && args[0].Has(value.Wild) && !args[0].Trusted() {
		c.notFollowed(c.at, "an unknown format could be -v, which assigns and can run commands; write printf '%s' VALUE")
	}
	// A format that starts with dashes is a common slip, and prints only an error.
	if len(args) > 0 && strings.HasPrefix(args[0].Text, "--") && !args[0].Is("--") {
		c.printUnknown()
		return
	}
	flags, rest := c.readOptions(args, "v")
	if len(rest) == 0 {
		return
	}
	if hasCountDirective(rest[0].Text) {
		c.notFollowed(c.at, "%n assigns to a variable that an argument names; do without it")
	}
	if flags.has('v') {
		c.setNamed(flags['v'], c.printf(rest))
	} else if c.captured(1) {
		c.print(c.printf(rest))
	}
}

const printfModifiers = "-+ #0123456789.*'hlLjzt"

func hasCountDirective(format string) bool {
	for found := true; found; {
		_, format, found = strings.Cut(format, "%")
		format = strings.TrimLeft(format, printfModifiers)
		if strings.HasPrefix(format, "n") {
			return true
		}
		format = strings.TrimPrefix(format, "%")
	}
	return false
}

// printf returns what a format and its arguments print.
func (c *command) printf(args []value.Value) value.Value {
	format, rest := args[0], args[1:]
	unknown := value.Unknown("$("+c.Text+")", value.Any).With(value.TaintOf(args))
	many := slices.ContainsFunc(rest, func(v value.Value) bool { return v.Many })
	if format.Has(value.Odd) || many && strings.Count(format.Text, "%") > 1 {
		return unknown
	}
	var parts []value.Value
	for first := true; first || len(rest) > 0; first = false {
		before := len(rest)
		for text := format; text.Text != "" && c.spend(1+len(text.Text)/bytesPerUnit/bytesPerUnit); {
			plain, after, found := text.Cut("%")
			if parts = append(parts, decoded(plain, printfFormat)); !found {
				break
			}
			n := len(after.Text) - len(strings.TrimLeft(after.Text, printfModifiers))
			if n == len(after.Text) || strings.ContainsAny(after.Text[:n+1], "(*"+value.Mark) {
				return unknown
			}
			arg := value.Value{}
			if after.Text[n] != '%' && len(rest) > 0 {
				arg, rest = rest[0], rest[1:]
			}
			parts, text = append(parts, directive(after.Text[:n+1], arg)), after.From(n+1)
		}
		if len(rest) == before {
			break
		}
	}
	return value.Concat(parts...)
}

func directive(verb string, arg value.Value) value.Value {
	switch _, isNumber := number(arg); {
	case verb == "%":
		return value.Of("%")
	case verb == "s", isNumber && (verb == "d" || verb == "i"):
		return arg
	case verb == "b":
		return decoded(arg, printfArg)
	case strings.Trim(verb, "0123456789") == "d" && (verb[0] == '0' || verb == "d"):
		return value.Unknown("%"+verb, value.Number).With(arg.Taint)
	}
	return arg.Blur("%" + verb)
}
