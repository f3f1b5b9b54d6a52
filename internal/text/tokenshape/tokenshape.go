// Package tokenshape finds the credentials that can be told by their looks
// alone: tokens with an issuer's prefix, and the bodies of private keys.
//
// It compiles nothing at start-up, and reads only a part of ordinary text.
package tokenshape

import (
	"slices"
	"strings"
)

// PrivateKey is the Kind of a line of a private key in PEM form.
const PrivateKey = "private key"

// Span is where a token lies in a text, in bytes. No span holds a line end.
type Span struct {
	Start, End int
	// Kind names the issuer, such as "GitHub", or is [PrivateKey].
	Kind string
}

// Find returns the tokens in text, in order and without overlap.
func Find(text string) []Span {
	spans := append(prefixed(text), privateKeys(text)...)
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	merged := spans[:0]
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start < merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// Starts reports whether a word starts with a token.
func Starts(word string) bool {
	size, _ := match(word)
	return size > 0
}

// prefixed looks only at runs of name bytes that are long enough, and one of
// those must cover every twentieth byte.
func prefixed(text string) (spans []Span) {
	for probe := shortest - 1; probe < len(text); probe += shortest {
		if !dotted.has(text[probe]) {
			continue
		}
		start := probe
		for start > 0 && dotted.has(text[start-1]) {
			start--
		}
		end := probe + dotted.run(text[probe:])
		for at := start; at+shortest <= end; at++ {
			if at > start && !beginsWord(text, at) {
				continue
			}
			if size, issuer := match(text[at:end]); size > 0 {
				spans = append(spans, Span{at, at + size, issuer})
				at += size
			}
		}
		probe = end
	}
	return spans
}

// beginsWord reports whether a mark or an escape, such as \n, %3A or a colour,
// ends just before an offset. The middle of a hash or of base64 is no token.
func beginsWord(text string, at int) bool {
	switch last := text[at-1]; {
	case !base62.has(last), at >= 2 && text[at-2] == '\\', at >= 3 && text[at-3] == '%':
		return true
	case last == 'm' || last == 'K':
		return strings.HasSuffix(strings.TrimRight(text[:at-1], "0123456789;"), "\x1b[")
	}
	return false
}

// match returns the size of the token that starts text, or 0.
func match(text string) (size int, issuer string) {
	if len(text) < shortest {
		return 0, ""
	}
	for i := range shapes {
		for _, prefix := range shapes[i].prefixes {
			if text[0] == prefix[0] && strings.HasPrefix(text, prefix) {
				return shapes[i].measure(text, len(prefix)), shapes[i].issuer
			}
		}
	}
	return 0, ""
}

func (s *shape) measure(text string, prefix int) int {
	// The bound keeps the work linear where many prefixes start no token.
	const reachOfDots = 16 << 10
	if s.dots > 0 && strings.Count(strings.TrimRight(text[:min(len(text), reachOfDots)], "."), ".") < s.dots {
		return 0
	}
	token := strings.TrimRight(text[:prefix+s.body.run(text[prefix:])], ".")
	if len(token) < s.size {
		return 0
	}
	return len(token)
}

func (a alphabet) has(b byte) bool {
	switch {
	case 'a' <= b && b <= 'z':
		return a.lower
	case 'A' <= b && b <= 'Z', '0' <= b && b <= '9':
		return true
	}
	return strings.IndexByte(a.marks, b) >= 0
}

// run returns how many leading bytes of text are in the alphabet.
func (a alphabet) run(text string) int {
	for i := range len(text) {
		if !a.has(text[i]) {
			return i
		}
	}
	return len(text)
}
