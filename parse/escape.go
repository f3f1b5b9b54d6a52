package parse

import (
	"strconv"
	"strings"
)

// An escapeStyle is one of the shells' dialects of backslash escapes.
type escapeStyle int

const (
	ansiC        escapeStyle = iota // $'...'
	zshQuote                        // $'...' and print in zsh
	printfFormat                    // the format of printf
	echoStyle                       // echo -e
	printfArg                       // printf %b
)

// decodeEscapes resolves backslash escapes. For echo and %b, \c cuts the text short.
func decodeEscapes(text string, style escapeStyle) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		if !found || after == "" {
			return b.String() + text
		}
		b.WriteString(before)
		if after[0] == 'c' && style >= echoStyle {
			return b.String()
		}
		decoded, used := decodeEscape(after, style)
		b.WriteString(decoded)
		text = after[used:]
	}
}

// decodeEscape decodes what follows a backslash, and returns how much it used.
func decodeEscape(s string, style escapeStyle) (string, int) {
	const letters, codes = `abeEfnrtv\`, "\a\b\x1b\x1b\f\n\r\t\v\\"
	c := s[0]
	if i := strings.IndexByte(letters, c); i >= 0 {
		return codes[i : i+1], 1
	}
	switch {
	case style < echoStyle && strings.IndexByte(`'"?`, c) >= 0:
		return s[:1], 1
	case style == ansiC && c == 'c' && len(s) > 1:
		return string([]byte{s[1] & 0x1f}), 2
	case style == ansiC && strings.HasPrefix(s, "x{"):
		n, used := digits(s[2:], 16, 8)
		return string([]byte{byte(n)}), 2 + used + len(s[2+used:]) - len(strings.TrimPrefix(s[2+used:], "}"))
	case c == '0' && style >= echoStyle:
		n, used := digits(s[1:], 8, 3)
		return string([]byte{byte(n)}), 1 + used
	case '0' <= c && c <= '7' && style != echoStyle:
		n, used := digits(s, 8, 3)
		return string([]byte{byte(n)}), used
	}
	if width := strings.IndexByte("xuU", c); width >= 0 {
		if n, used := digits(s[1:], 16, 2<<width); used > 0 && c == 'x' {
			return string([]byte{byte(n)}), 1 + used
		} else if used > 0 {
			return string(n), 1 + used
		}
	}
	switch {
	case style == zshQuote && (c == 'C' || c == 'M'):
		return "\x00", 1 // a key's name, which callers treat as unknown
	case style == zshQuote:
		return "", 0
	}
	return `\`, 0
}

// digits reads up to limit digits.
func digits(s string, base, limit int) (n int32, used int) {
	for ; used < min(len(s), limit); used++ {
		digit, err := strconv.ParseInt(s[used:used+1], base, 8)
		if err != nil {
			break
		}
		n = n*int32(base) + int32(digit)
	}
	return n, used
}

// unescape removes each backslash that stands before one of special.
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(special, text[i+1]) >= 0 {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
