package glob

import (
	"slices"
	"strings"
)

// AnyText stands in a pattern of [MatchWord] for any text, slashes included.
const AnyText = "\x00"

// HasWildcard reports whether pattern can match more than one text.
func HasWildcard(pattern string) bool {
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '*', c == '?', c == '[' && BracketLen(pattern[i:]) > 0:
			return true
		}
	}
	return false
}

// MatchPath is [Match] for file names: no wildcard matches a slash, except that
// ** as a whole name is any depth. Leading dots are not special.
func MatchPath(pattern, path string) bool { return matchNames(pattern, path, true) }

// MatchWord is [MatchPath] without **, and with [AnyText].
func MatchWord(pattern, word string) bool { return matchNames(pattern, word, false) }

func matchNames(pattern, path string, deep bool) bool {
	text := []rune(path)
	// reached[n] is set if the pattern so far matches the first n characters.
	reached := make([]bool, len(text)+1)
	reached[0] = true
	for p := 0; p < len(pattern); {
		first := slices.Index(reached, true)
		if first < 0 {
			return false
		}
		rest, size := pattern[p:], 1
		deepHere := deep && (p == 0 || pattern[p-1] == '/')
		switch {
		case deepHere && strings.HasPrefix(rest, "**/"):
			size = len("**/")
			for n := first; n < len(text); n++ {
				reached[n+1] = reached[n+1] || text[n] == '/'
			}
		case deepHere && rest == "**", !deep && strings.HasPrefix(rest, AnyText):
			for n := first; n < len(text); n++ {
				reached[n+1] = true
			}
		case rest[0] == '*':
			for n := first; n < len(text); n++ {
				reached[n+1] = reached[n+1] || reached[n] && text[n] != '/'
			}
		default:
			size, _ = matchInName(rest, 0)
			for n := len(text) - 1; n >= first; n-- {
				if reached[n+1] = false; reached[n] {
					_, reached[n+1] = matchInName(rest, text[n])
				}
			}
			reached[first] = false
		}
		p += size
	}
	return reached[len(text)]
}

// matchInName is matchOne, where only a slash matches a slash.
func matchInName(pattern string, r rune) (int, bool) {
	size, matches := matchOne(pattern, r)
	if pattern[0] == '[' && strings.ContainsAny(pattern[:size], "/"+AnyText) {
		return 1, r == '['
	}
	return size, matches && (r != '/' || pattern[size-1] == '/')
}
