package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// MayReach reports whether acting on p can touch the file at an absolute path
// or, if that is a directory, anything in it.
func (p Path) MayReach(path string, isDir bool) bool {
	if p.Path == "" {
		return false
	}
	isSlash := func(r rune) bool { return r == '/' }
	names := strings.FieldsFunc(path, isSlash)
	// matched[i] says whether the parts so far can stand for the first i names.
	matched := make([]bool, len(names)+1)
	matched[0] = true
	for _, part := range strings.FieldsFunc(p.Path, isSlash) {
		if isDir && matched[len(names)] {
			return true
		}
		// What is unknown may hold slashes.
		deep := strings.Contains(part, "**") || !p.Known && strings.Contains(part, "*")
		next := make([]bool, len(matched))
		for from := range matched {
			if !matched[from] {
				continue
			}
			next[from] = next[from] || part == "**"
			for to := from + 1; to <= len(names) && (deep || to == from+1); to++ {
				text := strings.Join(names[from:to], "/")
				next[to] = next[to] || text == part || (p.Glob || !p.Known || deep) && glob.Match(part, text)
			}
		}
		matched = next
	}
	return matched[len(names)] || p.Recursive && slices.Contains(matched, true)
}
