// Package perl recognises the Perl that does no more than sed: substitutions,
// and printing or skipping the lines that match.
package perl

import (
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
)

var (
	// plainWord is what may stand between patterns.
	plainWord = lazy.Regexp(`^(\s+|;|(print|next|last|chomp|if|unless|and|or|not|eof)\b|\$[._]|\$[1-9]\b|\d+\b|\.\.|[=!<>]=|[=!]~|&&|\|\||[!<>] |[()!])`)
	operator  = lazy.Regexp(`^(s|tr|y|m|)([/|#!,~:%{])`)
	modifiers = lazy.Regexp(`^\w*`)
	// variable is an interpolation that is a value, and no subscript follows it.
	variable = lazy.Regexp(`^(\$\d+|\$\{\d+\}|\$&|[$@][A-Za-z_]\w*)`)
)

// OnlyEdits reports whether a script can do nothing but change and print its lines.
func OnlyEdits(script string) bool {
	// After an operand, a slash would divide and a letter would be an operator.
	afterOperand := false
	for script != "" {
		m := operator().FindStringSubmatch(script)
		if m != nil && (m[1] != "" || m[2] == "/") {
			rest, ok := skipOperator(script[len(m[0]):], m[1], m[2][0])
			if !ok || afterOperand {
				return false
			}
			script, afterOperand = rest, true
			continue
		}
		word := plainWord().FindString(script)
		if word == "" || word == "< " && !afterOperand {
			return false
		}
		if script = script[len(word):]; strings.TrimSpace(word) != "" {
			afterOperand = strings.ContainsAny(word[:1], "$)0123456789") || word == "eof" || word == "next" || word == "last" || word == "chomp"
		}
		// $_s would be another variable.
		if word[0] == '$' && modifiers().FindString(script) != "" {
			return false
		}
	}
	return true
}

// skipOperator returns what follows a match, substitution or transliteration.
func skipOperator(text, name string, open byte) (rest string, ok bool) {
	pattern, rest, ok := cutDelimited(text, open)
	replacement := ""
	if ok && name != "" && name != "m" {
		if open == '{' {
			if rest, ok = strings.CutPrefix(strings.TrimLeft(rest, " "), "{"); !ok {
				return "", false
			}
		}
		replacement, rest, ok = cutDelimited(rest, open)
	}
	flags := modifiers().FindString(rest)
	wipes := name == "s" && replacement == "" && strings.Trim(pattern, `^$.*+()[]\sS`) == "" && strings.Contains(pattern, ".")
	runsCode := strings.Contains(pattern, "(?{") || strings.Contains(pattern, "(??") || strings.Contains(pattern, "(*")
	return rest[len(flags):], ok && !wipes && !runsCode && strings.Trim(flags, "gimsxrudc") == "" && isInert(pattern, true) && isInert(replacement, false)
}

// cutDelimited returns the text up to the closing delimiter. As in Perl, a
// backslash before a delimiter is dropped before the text is looked at.
func cutDelimited(text string, open byte) (body, rest string, ok bool) {
	closer, depth := open, 0
	if open == '{' {
		closer = '}'
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			if i++; text[i] != open && text[i] != closer {
				b.WriteByte(c)
			}
		case c == closer && depth == 0:
			return b.String(), text[i+1:], true
		case c == closer:
			depth--
		case c == open:
			depth++
		}
		b.WriteByte(text[i])
	}
	return "", "", false
}

// isInert reports whether interpolating a text runs no code and reads no environment.
func isInert(text string, isPattern bool) bool {
	for i := 0; i < len(text); i++ {
		switch c, after := text[i], text[i+1:]; {
		case c == '\\':
			// \c takes the next character too, even a backslash.
			if i++; strings.HasPrefix(after, "c") {
				return false
			}
		case c != '$' && c != '@':
		case after == "" || c == '$' && isPattern && (after[0] == ')' || after[0] == '|') || c == '@' && strings.ContainsAny(after[:1], ` /"()\.`):
		default:
			name := variable().FindString(text[i:])
			rest := text[i+len(name):]
			if name == "" || strings.HasPrefix(rest, "->") || strings.HasPrefix(rest, "::") || strings.IndexAny(strings.TrimLeft(rest, " \t\n"), "[{") == 0 ||
				len(rest) > 1 && rest[0] == '\'' && modifiers().FindString(rest[1:]) != "" {
				return false
			}
			i += len(name) - 1
		}
	}
	return true
}
