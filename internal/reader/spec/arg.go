package spec

import "strings"

// literal returns a made-up argument.
func literal(text string) Arg { return Arg{Text: text, Index: -1} }

// unknownArgs stands for whatever a program passes to one that it starts.
func unknownArgs() Arg { return Arg{Text: Hole, Many: true, NotFlag: true, Index: -1} }

func (a Arg) known() bool { return !strings.Contains(a.Text, Hole) }

// mayHideFlag reports whether an unknown value could start the argument with a
// dash, or split into words of which one does.
func (a Arg) mayHideFlag() bool {
	return !a.NotFlag && (strings.HasPrefix(a.Text, Hole) || a.Many && !a.known())
}

// with returns other text of the same provenance.
func (a Arg) with(text string) Arg {
	a.NotFlag = a.NotFlag && strings.HasPrefix(a.Text, Hole) && strings.HasPrefix(text, Hole)
	a.Text = text
	return a
}

// joinArgs makes one text of several arguments, as ssh and eval do.
func joinArgs(args []Arg, separator string) Arg {
	joined := Arg{Index: args[0].Index}
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.Text
		if !arg.known() {
			joined.Index = arg.Index
		}
	}
	joined.Text = strings.Join(texts, separator)
	return joined
}

// isAssignment reports whether text is NAME=value with a known name.
func isAssignment(text string) bool {
	name, _, found := strings.Cut(text, "=")
	return found && name != "" && !strings.Contains(name, Hole)
}

// splitWords splits text at blanks and resolves quotes and backslashes, as
// programs do that take a command line without a shell. It reports false for
// an unclosed quote.
func splitWords(text string) ([]string, bool) {
	var words []string
	var word []byte
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(text):
			i++
			word, started = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, started = c, true
		case quote == 0 && strings.IndexByte(" \t\n\r\v\f", c) >= 0:
			if started {
				words = append(words, string(word))
			}
			word, started = word[:0], false
		default:
			word, started = append(word, c), true
		}
	}
	if started {
		words = append(words, string(word))
	}
	return words, quote == 0
}

// splitArg is splitWords for an argument.
func splitArg(arg Arg) ([]Arg, bool) {
	words, closed := splitWords(arg.Text)
	args := make([]Arg, len(words))
	for i, word := range words {
		args[i] = Arg{Text: word, Many: strings.Contains(word, Hole), Index: arg.Index}
	}
	return args, closed
}

// shellQuote returns shell text for one word. Holes stay Holes.
func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
