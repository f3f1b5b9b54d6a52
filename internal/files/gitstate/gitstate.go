// Package gitstate tells which files git has a copy of.
//
// It reads a repository's files itself: it starts no program and writes nothing.
// A file counts as committed only if the commit at HEAD is shown to hold it, so
// whatever cannot be read or understood counts as unsaved. The user's own list of
// ignored names (core.excludesFile) is not read; such files count as untracked.
//
// Build output is told by a name that only tools use, a tool's mark inside, a project
// file beside it, or an ignore rule for a name such as dist. files.toml has the lists.
//
// Paths are absolute and clean, with no link above the last component.
package gitstate

import (
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// State is how a file stands with git.
type State string

// The states, from the least at stake to the most.
const (
	Absent      State = ""             // there is no such file
	BuildOutput State = "build-output" // not tracked, and a tool can make it again
	Committed   State = "committed"    // the same in HEAD, in the index and on disk
	Ignored     State = "ignored"
	Untracked   State = "untracked" // also outside any repository, and inside .git
	Modified    State = "modified"  // also staged only, or in conflict
)

// Unsaved reports whether the file may be the only copy of its content.
func (s State) Unsaved() bool { return s == Ignored || s == Untracked || s == Modified }

// A View remembers what it has read of repositories, so make one for each look
// at the disk. It is for one goroutine.
type View struct {
	folders map[string]*folder
	closers []func() error
}

// New returns a view that has read nothing yet.
func New() *View { return &View{folders: map[string]*folder{}} }

// Close releases the files that the view holds open.
func (v *View) Close() {
	for _, release := range v.closers {
		_ = release() // they were only read
	}
	v.folders, v.closers = map[string]*folder{}, nil
}

// State returns the state of a file or link. A directory is BuildOutput if it
// is a tool's own, and otherwise Untracked: [View.Unsaved] tells what it holds.
func (v *View) State(file string) State {
	var st unix.Stat_t
	switch err := unix.Lstat(file, &st); {
	case err == unix.ENOENT || err == unix.ENOTDIR:
		return Absent
	case err != nil:
		return Untracked
	case st.Mode&unix.S_IFMT == unix.S_IFDIR && v.folder(file).isAllOutput():
		return BuildOutput
	case st.Mode&unix.S_IFMT == unix.S_IFDIR:
		return Untracked
	}
	dir, name := v.folder(path.Dir(file)), path.Base(file)
	return dir.stateOf(name, dir.indexed(name), &st)
}

// Repository returns the repository whose working tree holds a directory, or nil.
func (v *View) Repository(dir string) *Repository { return v.folder(dir).repo }

// Ignores reports whether git's rules ignore a path, which need not exist.
func (v *View) Ignores(file string, isDir bool) bool {
	return v.folder(path.Dir(file)).ignores(path.Base(file), isDir)
}

// File is a file or link that git has no copy of.
type File struct {
	Path  string
	State State
}

// Listing is what lies at or below a path.
type Listing struct {
	// Files are the unsaved files and links. Sockets, pipes and devices hold
	// nothing, and are left out.
	Files []File
	// Committed counts the committed files, and Output the files and whole
	// folders of build output.
	Committed, Output int
	// Repositories lists the .git directories that were met. They are not entered.
	Repositories []string
	// Incomplete is set when the limit was reached or a directory could not be
	// read. More may then be unsaved.
	Incomplete bool
}

// Scope narrows a listing.
type Scope struct {
	// Limit ends the listing after so many unsaved files, if it is above 0.
	Limit int
	// SkipNested leaves out the submodules, worktrees and other repositories below.
	SkipNested bool
	// SkipIgnored leaves out what is ignored and not tracked.
	SkipIgnored bool
	// TrackedOnly leaves out all that is not tracked, unless it stands in the place of something that is.
	TrackedOnly bool
	// WithOutput lists build output too, each tool's folder as one entry.
	WithOutput bool
	// Skip, if set, tells which directories to leave out.
	Skip func(dir string) bool
}

// Unsaved lists the files at or below a path that git has no copy of: modified,
// staged only, untracked, and ignored ones that are not build output.
func (v *View) Unsaved(root string, scope Scope) Listing {
	w := walk{Scope: scope, view: v}
	var st unix.Stat_t
	if unix.Lstat(root, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
		w.enter(v.folder(root))
	} else if state := v.State(root); state != Absent {
		w.add(root, state)
	}
	return w.Listing
}

type walk struct {
	Scope
	Listing
	view *View
}

func (w *walk) add(file string, state State) {
	switch {
	case state == Committed:
		w.Committed++
	case state == BuildOutput && !w.WithOutput:
		w.Output++
	case w.Limit > 0 && len(w.Files) >= w.Limit:
		w.Incomplete = true
	default:
		w.Files = append(w.Files, File{file, state})
	}
}

func (w *walk) isFull() bool { return w.Incomplete && w.Limit > 0 && len(w.Files) >= w.Limit }

func (w *walk) enter(dir *folder) {
	switch {
	case (w.TrackedOnly || w.SkipIgnored && dir.ignored) && !dir.tracksAny():
		return
	case dir.isAllOutput():
		w.add(dir.path, BuildOutput)
		return
	}
	for _, name := range w.files(dir) {
		below := path.Join(dir.path, name)
		switch {
		case w.isFull():
			return
		case name == ".git":
			w.Repositories = append(w.Repositories, below)
		case w.Skip != nil && w.Skip(below):
		default:
			if child := w.view.child(dir, name); !w.SkipNested || child.repo == dir.repo {
				w.enter(child)
			}
		}
	}
}

// files adds the files of one directory, and returns the names of its directories.
func (w *walk) files(dir *folder) (directories []string) {
	opened, err := openDirectory(dir.path)
	if err != nil {
		w.Incomplete = true
		return nil
	}
	defer func() { _ = opened.Close() }()
	entries, err := sortedEntries(opened)
	w.Incomplete = w.Incomplete || err != nil
	fd, prefix := int(opened.Fd()), strings.TrimSuffix(dir.path, "/")+"/"
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			directories = append(directories, name)
			if w.TrackedOnly && dir.inHead(name) && dir.headTree()[name].mode != modeSubmodule {
				w.add(prefix+name, Modified)
			}
			continue
		}
		if entry.Type()&^fs.ModeSymlink != 0 || name == ".git" || w.isFull() {
			continue
		}
		indexed := dir.indexed(name)
		var st unix.Stat_t
		switch {
		case indexed == nil && !dir.inHead(name):
			if w.TrackedOnly && dir.headTree()[name].mode == modeTree {
				w.add(prefix+name, Modified)
			} else if !w.TrackedOnly && (!w.SkipIgnored || !dir.ignores(name, false)) {
				w.add(prefix+name, dir.untrackedState(name))
			}
		case unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil:
			w.Incomplete = true
		case dir.stateOf(name, indexed, &st) == Committed:
			w.Committed++
		default:
			w.add(prefix+name, Modified)
		}
	}
	return directories
}
