package bounded

import "strings"

// CheckJSON returns the limit that a text passes, if any. It may have comments, and need not be valid.
func CheckJSON(text string, maxValues int) error {
	for depth, values := 0, 0; text != ""; {
		rest := text[1:]
		switch text[0] {
		case '[', '{':
			depth++
			values++
		case ']', '}':
			depth--
		case ',', ':':
			values++
		case '"':
			rest = afterString(rest, `"`)
		case '/':
			if strings.HasPrefix(rest, "/") {
				_, rest, _ = strings.Cut(rest, "\n")
			} else if strings.HasPrefix(rest, "*") {
				_, rest, _ = strings.Cut(rest[1:], "*/")
			}
		}
		if depth > MaxDepth {
			return errDepth
		} else if values > maxValues {
			return errValues(maxValues)
		}
		text = rest
	}
	return nil
}
