// Package bounded stands between a file from outside and the libraries that decode
// JSON, TOML and YAML. A limit on its size is not enough for them: a small file can
// cost them the square of its size, or hundreds of bytes for each of its own.
package bounded

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// MaxValues is for settings, and counts keys too.
	MaxValues = 200_000
	// MaxDepth is in levels of arrays and tables.
	MaxDepth = 1000
	// maxExpanded is what a file may come to once its shorthands are written out.
	maxExpanded = 32 << 20
)

// ErrLimit is in every error for a text that may be valid, and is too much.
var ErrLimit = errors.New("past the limit")

var errDepth = fmt.Errorf("it is nested %w of %d levels", ErrLimit, MaxDepth)

func errValues(limit int) error { return fmt.Errorf("it is %w of %d keys and values", ErrLimit, limit) }

// afterString returns what follows a string whose opening quote has been read.
func afterString(text, quote string) string {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && quote[0] == '"' {
			i++
		} else if text[i] == quote[0] && strings.HasPrefix(text[i:], quote) {
			return text[i+len(quote):]
		}
	}
	return ""
}
