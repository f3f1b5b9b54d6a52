package rulefiles

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// copyNames are the hidden names under which other tools keep copies of a
// layer's files: version control, editors, macOS, snapshots and Kubernetes volumes.
var copyNames = []string{".git", ".hg", ".jj", ".svn", ".history", ".#*", "._*", ".snapshot", ".zfs", "..*"}

var ourPackage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*package\s+guardexec\b`) })

// checkHidden refuses rules at or below a hidden name, which is never loaded.
// The Rego of other tools, such as a linter's, may lie there.
func (r *reader) checkHidden(path string, depth int) error {
	keepsCopies := func(pattern string) bool { return glob.Match(pattern, filepath.Base(path)) }
	if depth > maxDepth || slices.ContainsFunc(copyNames, keepsCopies) {
		return nil
	}
	if strings.HasSuffix(path, ".rego") {
		if err := r.checkLink(path); err != nil {
			return err
		}
		read, _ := fileTexts.read(path, time.Now()) // what cannot be read holds no rule
		if ourPackage().MatchString(File{Text: read.text}.Source()) {
			return Problem{File: path, Message: "would never be evaluated under a hidden name: rename it, or move it out of " + r.files.Dir}
		}
		if r.bytesLeft -= int64(len(read.text)); r.bytesLeft < 0 {
			return fmt.Errorf("%s is past the limit of %d bytes", r.files.Dir, MaxBytes)
		}
	}
	entries, _ := list(path, MaxEntries+1-r.entries) // most are not directories
	if r.entries += len(entries); r.entries > MaxEntries {
		return fmt.Errorf("%s is past the limit of %d files", r.files.Dir, MaxEntries)
	}
	for _, entry := range entries {
		if err := r.checkHidden(filepath.Join(path, entry.Name()), depth+1); err != nil {
			return err
		}
	}
	return nil
}
