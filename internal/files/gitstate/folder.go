package gitstate

import (
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/text/gitignore"
)

// A folder is a directory with what it inherits from those above it.
type folder struct {
	path   string
	parent *folder
	repo   *Repository
	// prefix is the path within the repository: "" at its top, else with a final slash.
	prefix  string
	ignored bool

	rules  lazy[[]gitignore.Rule]
	tree   lazy[tree]
	names  lazy[[]string]
	output lazy[output]
}

// lazy is a value that is worked out when it is first needed.
type lazy[T any] struct {
	value T
	done  bool
}

func (l *lazy[T]) get(compute func() T) T {
	if !l.done {
		l.value, l.done = compute(), true
	}
	return l.value
}

func (v *View) folder(dir string) *folder {
	if f := v.folders[dir]; f != nil {
		return f
	}
	if above := path.Dir(dir); above != dir {
		return v.child(v.folder(above), path.Base(dir))
	}
	v.folders[dir] = &folder{path: dir, repo: v.open(dir)}
	return v.folders[dir]
}

func (v *View) child(parent *folder, name string) *folder {
	dir := path.Join(parent.path, name)
	if f := v.folders[dir]; f != nil {
		return f
	}
	f := &folder{path: dir, parent: parent, repo: v.open(dir)}
	if f.repo == nil && parent.repo != nil && name != ".git" {
		f.repo, f.prefix, f.ignored = parent.repo, parent.prefix+name+"/", parent.ignores(name, true)
	}
	v.folders[dir] = f
	return f
}

func (f *folder) ignores(name string, isDir bool) bool {
	return f.repo != nil && (f.ignored || gitignore.Ignored(f.ignoreRules(), path.Join(f.path, name), isDir))
}

func (f *folder) ignoreRules() []gitignore.Rule {
	return f.rules.get(func() []gitignore.Rule {
		own := gitignore.Parse(f.path, readText(f.path+"/.gitignore"))
		if f.prefix == "" {
			return append(gitignore.Parse(f.path, readText(f.repo.Common+"/info/exclude")), own...)
		}
		return append(slices.Clip(f.parent.ignoreRules()), own...)
	})
}

func (f *folder) indexed(name string) *indexEntry {
	if f.repo == nil {
		return nil
	}
	return f.repo.index().find(f.prefix + name)
}

// headTree returns the folder as HEAD has it, which is empty if that cannot be read.
func (f *folder) headTree() tree {
	return f.tree.get(func() tree {
		switch {
		case f.repo == nil:
			return nil
		case f.prefix == "":
			return f.repo.tree(f.repo.commit(f.repo.Head()).tree)
		}
		return f.repo.tree(f.parent.headTree()[path.Base(f.path)].id)
	})
}

func (f *folder) inHead(name string) bool {
	mode := f.headTree()[name].mode
	return mode != 0 && mode != modeTree
}

// tracksAny reports whether a file below the folder is tracked, or may be.
func (f *folder) tracksAny() bool {
	return f.repo != nil && (f.repo.index().hasBelow(f.prefix) || len(f.headTree()) > 0)
}

// matchesHead reports whether the index notes that all of the folder is as in HEAD,
// which saves reading HEAD's trees.
func (f *folder) matchesHead() bool {
	noted := f.repo.index().trees[f.prefix]
	if f.prefix == "" {
		return noted != "" && noted == f.repo.commit(f.repo.Head()).tree
	}
	return f.parent.matchesHead() || noted != "" && noted == f.parent.headTree()[path.Base(f.path)].id
}

func (f *folder) stateOf(name string, indexed *indexEntry, st *unix.Stat_t) State {
	if indexed == nil && !f.inHead(name) {
		return f.untrackedState(name)
	}
	if indexed == nil || indexed.unsettled || !f.matchesHead() && f.headTree()[name] != indexed.treeEntry {
		return Modified
	}
	if f.repo.index().vouchesFor(indexed, st) || f.repo.entryOnDisk(path.Join(f.path, name), st) == indexed.treeEntry {
		return Committed
	}
	return Modified
}

func (f *folder) untrackedState(name string) State {
	ignored := f.ignores(name, false)
	switch {
	case f.isOutput(name, ignored):
		return BuildOutput
	case ignored:
		return Ignored
	}
	return Untracked
}

// maxHashed bounds the time spent on a file whose times have changed.
const maxHashed = 32 << 20

// entryOnDisk returns the mode and id that git would give a file, without its filters.
func (r *Repository) entryOnDisk(file string, st *unix.Stat_t) treeEntry {
	sum, mode := r.newHash(), uint32(modeFile)
	_, _ = fmt.Fprintf(sum, "blob %d\x00", st.Size)
	if st.Mode&unix.S_IFMT == unix.S_IFLNK {
		target, _ := os.Readlink(file) // a failure gives an id that matches nothing
		_, _ = io.WriteString(sum, target)
		return treeEntry{modeLink, ID(sum.Sum(nil))}
	}
	if st.Size > maxHashed {
		return treeEntry{}
	}
	opened, _, err := openRegular(file)
	if err != nil {
		return treeEntry{}
	}
	defer func() { _ = opened.Close() }()
	if _, err := io.Copy(sum, io.LimitReader(opened, maxHashed+1)); err != nil {
		return treeEntry{}
	}
	if st.Mode&0o100 != 0 {
		mode = modeProgram
	}
	return treeEntry{mode, ID(sum.Sum(nil))}
}

// ID names an object, in raw bytes. It is empty when there is none.
type ID string

func parseID(text string) ID {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != 20 && len(raw) != 32 {
		return ""
	}
	return ID(raw)
}

// openRegular never waits on a pipe or a device.
func openRegular(file string) (*os.File, fs.FileInfo, error) {
	opened, err := os.OpenFile(file, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = opened.Close()
		return nil, nil, fs.ErrInvalid
	}
	return opened, info, nil
}

func readStart(file string, limit int64) string {
	opened, _, err := openRegular(file)
	if err != nil {
		return ""
	}
	defer func() { _ = opened.Close() }()
	text, _ := io.ReadAll(io.LimitReader(opened, limit))
	return string(text)
}

// readText returns "" for a file that cannot be read.
func readText(file string) string { return readStart(file, 64<<20) }

func openDirectory(dir string) (*os.File, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), dir), nil
}

func sortedEntries(dir *os.File) ([]fs.DirEntry, error) {
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func namesIn(dir string) []string {
	opened, err := openDirectory(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = opened.Close() }()
	names, _ := opened.Readdirnames(-1)
	return names
}

func exists(file string) bool {
	var st unix.Stat_t
	return unix.Lstat(file, &st) == nil
}
