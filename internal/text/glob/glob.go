// Package glob matches shell patterns: *, ?, [...] and backslash escapes.
package glob

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote returns a pattern that matches only text.
func Quote(text string) string {
	if !strings.ContainsAny(text, `*?[\`) {
		return text
	}
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte(`*?[\`, text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// Match reports whether pattern matches all of text. Slashes are not special.
// It takes at most time proportional to the product of the two lengths.
func Match(pattern, text string) bool {
	p, t := 0, 0
	starP, starT := -1, 0
	for t < len(text) {
		if p < len(pattern) && pattern[p] == '*' {
			p++
			starP, starT = p, t
			continue
		}
		r, size := utf8.DecodeRuneInString(text[t:])
		if used, ok := matchOne(pattern[p:], r); ok {
			p, t = p+used, t+size
			continue
		}
		if starP < 0 {
			return false
		}
		_, size = utf8.DecodeRuneInString(text[starT:])
		starT += size
		p, t = starP, starT
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// matchOne matches the first element of pattern, and returns its length.
func matchOne(pattern string, r rune) (int, bool) {
	switch {
	case pattern == "":
		return 0, false
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		if n := BracketLen(pattern); n > 0 {
			return n, inBracket(pattern[1:n-1], r)
		}
	}
	want, size := literal(pattern)
	return size, want == r
}

func literal(pattern string) (rune, int) {
	if pattern[0] == '\\' && len(pattern) > 1 {
		r, size := utf8.DecodeRuneInString(pattern[1:])
		return r, size + 1
	}
	return utf8.DecodeRuneInString(pattern)
}

// maxBracket bounds the search for a closing bracket, which would otherwise
// make a long run of opening ones quadratic.
const maxBracket = 4096

// BracketLen returns the length of the bracket expression that pattern starts
// with, or 0 if it is not closed.
func BracketLen(pattern string) int {
	pattern = pattern[:min(len(pattern), maxBracket)]
	if strings.IndexByte(pattern, ']') < 0 {
		return 0
	}
	i := 1
	if i < len(pattern) && (pattern[i] == '!' || pattern[i] == '^') {
		i++
	}
	for first := i; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == ']' && i > first:
			return i + 1
		case c == '[':
			i += max(classLen(pattern[i:])-1, 0)
		}
	}
	return 0
}

// classLen returns the length of a leading [:name:], [=c=] or [.c.], or 0.
func classLen(s string) int {
	if len(s) < 5 || s[0] != '[' || strings.IndexByte(":=.", s[1]) < 0 {
		return 0
	}
	if end := strings.Index(s[3:min(len(s), 24)], s[1:2]+"]"); end >= 0 {
		return end + 5
	}
	return 0
}

func inBracket(set string, r rune) bool {
	negated := set[0] == '!' || set[0] == '^'
	if negated {
		set = set[1:]
	}
	for set != "" {
		if n := classLen(set); n > 0 {
			if inClass(set[2:n-2], r) {
				return !negated
			}
			set = set[n:]
			continue
		}
		low, size := literal(set)
		high := low
		if set = set[size:]; len(set) > 1 && set[0] == '-' {
			high, size = literal(set[1:])
			set = set[1+size:]
		}
		if low <= r && r <= high {
			return !negated
		}
	}
	return negated
}

func inClass(name string, r rune) bool {
	switch name {
	case "alnum":
		return unicode.IsLetter(r) || unicode.IsDigit(r)
	case "word":
		return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_'
	case "alpha":
		return unicode.IsLetter(r)
	case "ascii":
		return r < utf8.RuneSelf
	case "blank":
		return r == ' ' || r == '\t'
	case "cntrl":
		return unicode.IsControl(r)
	case "digit":
		return '0' <= r && r <= '9'
	case "graph":
		return unicode.IsPrint(r) && r != ' '
	case "lower":
		return unicode.IsLower(r)
	case "print":
		return unicode.IsPrint(r)
	case "punct":
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	case "space":
		return unicode.IsSpace(r)
	case "upper":
		return unicode.IsUpper(r)
	case "xdigit":
		return unicode.Is(unicode.ASCII_Hex_Digit, r)
	}
	return name == string(r)
}
