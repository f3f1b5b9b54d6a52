// Package shellquote writes words so that any POSIX shell reads them back unchanged.
package shellquote

import (
	"slices"
	"strings"
)

// Word quotes one argument, if it needs that.
func Word(word string) string {
	plain := func(r rune) bool {
		return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("_-+=@%:,./", r)
	}
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool { return !plain(r) }) {
		return word
	}
	return quoted(word)
}

// Join returns the command line that runs argv.
func Join(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = Word(word)
	}
	if len(argv) > 0 && words[0] == argv[0] && meansSyntaxInFirstPlace(argv[0]) {
		words[0] = quoted(argv[0])
	}
	return strings.Join(words, " ")
}

func meansSyntaxInFirstPlace(word string) bool {
	keywords := strings.Fields("case coproc do done elif else esac fi for function if in select then time until while")
	return strings.Contains(word, "=") || slices.Contains(keywords, word)
}

func quoted(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
