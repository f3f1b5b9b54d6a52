// Package confedit changes single entries of other programs' JSON, TOML and
// YAML files and keeps every other byte: comments, order, spacing, line ends.
//
// Text goes in and out without a byte order mark. Removing an entry also
// removes the containers that this leaves empty, unless they hold a comment.
package confedit

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// LineEnd returns the line end that text uses.
func LineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// Append adds block, whose lines end in LF, after a blank line at the end of
// text. Cut is its inverse.
func Append(text, block string) string {
	eol := LineEnd(text)
	if text != "" {
		if !strings.HasSuffix(text, "\n") {
			text += eol
		}
		text += eol
	}
	return text + strings.ReplaceAll(block, "\n", eol)
}

// Cut joins the text on both sides of a block that Append added.
func Cut(before, after string) string {
	eol := LineEnd(before)
	if strings.HasSuffix(before, eol+eol) && (after == "" || strings.HasPrefix(after, eol)) {
		before = strings.TrimSuffix(before, eol)
	}
	return before + after
}

// tree is a decoded document of any shape.
type tree = map[string]any

var errLayout = errors.New("its layout cannot be edited without changing other settings")

// maxLineEdited bounds the text of the line-based editors, which decode it many times and hold each line.
const maxLineEdited = 1 << 20

func decodeTOML(text string, into *tree) error { return decodeWith(bounded.TOML, text, into) }
func decodeYAML(text string, into *tree) error { return decodeWith(bounded.YAML, text, into) }

func decodeWith(unmarshal func([]byte, any) error, text string, into *tree) error {
	if len(text) > maxLineEdited {
		return fmt.Errorf("it is %w of %d MiB", bounded.ErrLimit, maxLineEdited>>20)
	}
	return unmarshal([]byte(text), into)
}

// verify is the safety net of the line-based editors: the edit must have left
// want, or nothing if want is nil, at section.name and changed nothing else.
func verify(before, after tree, section, name string, want any) error {
	restBefore, _ := without(before, section, name)
	restAfter, got := without(after, section, name)
	if !reflect.DeepEqual(restBefore, restAfter) || !reflect.DeepEqual(got, want) {
		return errLayout
	}
	return nil
}

// without splits doc into the entry at section.name and everything else.
func without(doc tree, section, name string) (rest map[[2]string]any, entry any) {
	rest = map[[2]string]any{}
	for key, value := range doc {
		entries, isTable := value.(tree)
		if key != section || !isTable && value != nil {
			rest[[2]string{key}] = value
			continue
		}
		for child, value := range entries {
			if child == name {
				entry = value
			} else {
				rest[[2]string{key, child}] = value
			}
		}
	}
	return rest, entry
}
