package leak

import (
	"regexp"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// maxPattern keeps matching quick.
const maxPattern = 2000

// fromPOSIX rewrites a basic or an extended regular expression in Go's syntax.
func fromPOSIX(pattern string, extended bool) string {
	const operators = "(){}|+?"
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch b := pattern[i]; {
		case b == '[' && glob.BracketLen(pattern[i:]) > 0:
			size := glob.BracketLen(pattern[i:])
			out.WriteString(strings.ReplaceAll(pattern[i:i+size], `\`, `\\`))
			i += size - 1
		case b == '\\' && i+1 < len(pattern):
			i++
			if pattern[i] == '<' || pattern[i] == '>' {
				out.WriteString(`\b`)
			} else if !extended && strings.IndexByte(operators, pattern[i]) >= 0 {
				out.WriteByte(pattern[i])
			} else {
				out.WriteString(pattern[i-1 : i+1])
			}
		case !extended && (strings.IndexByte(operators, b) >= 0 || b == '*' && i == 0):
			out.WriteString(`\` + string(b))
		default:
			out.WriteByte(b)
		}
	}
	return out.String()
}

// compile returns nil for a pattern that Go cannot match, such as one with a back-reference.
func compile(pattern string, longest bool) *regexp.Regexp {
	if len(pattern) > maxPattern {
		return nil
	}
	re, err := regexp.Compile(pattern)
	if err == nil && longest {
		re.Longest()
	}
	return re
}

// cutDelimited returns the text up to a delimiter that is not escaped.
func cutDelimited(text string, delimiter byte) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case delimiter:
			return text[:i], text[i+1:], true
		}
	}
	return "", "", false
}
