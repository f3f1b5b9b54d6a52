package tokenmask

import (
	"maps"
	"slices"
	"strings"
)

// Inherited maps values that nobody typed, which came from the environment or
// from a script, to the names that stand in for them.
type Inherited map[string]string

// Tokens returns the credentials in a command, in each form in which other texts may quote them.
func Tokens(command string) []string { return New(command).learned }

// OnlyTokens leaves out the values that have a variable's name.
func (in Inherited) OnlyTokens() Inherited {
	tokens := maps.Clone(in)
	maps.DeleteFunc(tokens, func(_, name string) bool { return name != Mask })
	return tokens
}

// Hider returns a function that puts names in the place of the values.
func (in Inherited) Hider() func(string) string {
	// A value this short is replaced only where it is a word of its own.
	const short = 6
	values := slices.SortedFunc(maps.Keys(in), func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	})
	var hide func(text string, values []string) string
	hide = func(text string, values []string) string {
		for i, value := range values {
			index := strings.Index
			if len(value) < short {
				index = indexWord
			}
			var out strings.Builder
			for at := index(text, value); at >= 0; at = index(text, value) {
				out.WriteString(hide(text[:at], values[i+1:]) + in[value])
				text = text[at+len(value):]
			}
			if out.Len() > 0 {
				return out.String() + hide(text, values[i+1:])
			}
		}
		return text
	}
	return func(text string) string { return hide(text, values) }
}

// Facts hides the values in a policy input, as [Masker.Facts] does tokens.
func (in Inherited) Facts(input []byte) []byte {
	if len(in) == 0 {
		return input
	}
	hide := in.Hider()
	return mapStrings(input, func(key, text string) string {
		// A value can end up as the name of a program that does not exist, or of a package.
		if key != "program" && key != "name" && slices.Contains(vocabulary, key) {
			return text
		}
		return hide(text)
	})
}
