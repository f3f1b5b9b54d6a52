// Package realpath follows links in paths that need not exist.
package realpath

import (
	"os"
	"path/filepath"
	"strings"
)

// Of returns the file that a write to an absolute path would reach. It
// follows links even where they, or the path, lead to nothing yet.
func Of(path string) string {
	const maxLinks = 40
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		if links++; filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}

// Within reports whether the clean path is dir, or lies below it.
func Within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || strings.HasSuffix(dir, "/"))
}
