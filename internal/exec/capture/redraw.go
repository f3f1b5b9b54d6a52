package capture

import (
	"bytes"
	"strings"
	"unicode"
)

// barMarks are what progress bars and spinners are drawn with, besides symbols.
const barMarks = `#=>-.*/\| `

// redraws reports whether a line that follows a bare carriage return is a later
// form of the one before. In doubt it is not: files have such line ends too.
// returnsFirst is set when a carriage return also came before the first form.
func redraws(before, after []byte, returnsFirst bool) bool {
	if len(bytes.TrimSpace(before)) == 0 || bytes.Equal(before, after) && returnsFirst {
		return true
	}
	if hasFields(before) {
		return false
	}
	if bytes.ContainsRune(before, '%') && bytes.ContainsRune(after, '%') {
		before, _, _ = bytes.Cut(before, []byte("%"))
		after, _, _ = bytes.Cut(after, []byte("%"))
		return wording(before) == wording(after) || wording(after) == "" // a meter may drop its label
	}
	return returnsFirst && wording(before) == wording(after)
}

// hasFields reports whether a line may be a row of a table.
func hasFields(line []byte) bool {
	return bytes.ContainsAny(line, "\t;") || bytes.Count(line, []byte(",")) > bytes.Count(line, []byte(", "))
}

// wording is a line without what changes as work goes on.
func wording(line []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) || unicode.IsSymbol(r) || strings.ContainsRune(barMarks, r) {
			return -1
		}
		return r
	}, string(line))
}
