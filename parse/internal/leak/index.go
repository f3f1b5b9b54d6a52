package leak

import (
	"bytes"
	"crypto/sha1" // git names its objects by it
	"fmt"
	"path"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/disk"
)

const maxIndexSize = 32 << 20

// Standing is how a file compares with git's index.
type Standing int

// The standings. An index that cannot be read, or that abbreviates its names, lists nothing.
const (
	Untracked Standing = iota
	Modified
	Unchanged
)

// Standing looks a file up in the index of its repository.
func (f *Files) Standing(file string) Standing {
	top := path.Dir(file)
	for path.IsAbs(top) && top != "/" && f.disk.Stat(top+"/.git").Kind == disk.Missing {
		top = path.Dir(top)
	}
	index, name := f.indexOf(top), strings.TrimPrefix(file, top+"/")
	content, _ := f.disk.Small(file, maxNamedSize)
	id := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
	// An entry ends with the object's id, two bytes that hold the name's length, and the name.
	at := bytes.Index(index, append([]byte{byte(len(name))}, name+"\x00"...))
	switch {
	case at < 0:
		return Untracked
	case bytes.HasSuffix(index[:max(at-1, 0)], id[:]):
		return Unchanged
	}
	return Modified
}

func (f *Files) indexOf(top string) []byte {
	if _, read := f.indexes[top]; !read {
		dir := top + "/.git"
		// In a linked worktree, .git is a file that names the directory.
		link, _ := f.disk.Small(dir, maxFoundSize)
		if target, linked := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); linked {
			if dir = target; !path.IsAbs(dir) {
				dir = path.Join(top, dir)
			}
		}
		f.indexes[top], _ = f.disk.Small(dir+"/index", maxIndexSize)
	}
	return f.indexes[top]
}
