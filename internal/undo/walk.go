package undo

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/files/gitstate"
)

// A walk enters no further directory once it has seen this many entries.
const (
	maxEntries      = 200_000
	maxSmallEntries = 2000
)

// maxSmallFile is the largest file that is copied from a small tree.
const maxSmallFile = 1 << 20

// A walk lists what lies at and below a path, and follows no link.
type walk struct {
	*survey
	// known is an earlier listing. What has not changed keeps its node from there.
	known, found files
	top          name
	root
	// scanning leaves out .git, whose files would be of no use apart.
	scanning bool
	left     int
	// same takes, in place of found, the paths of a scan that are as known.
	same []name
}

// run returns the number of entries that it saw.
func (w *walk) run() int {
	if w.Reach == smallTree {
		w.left = min(w.left, maxSmallEntries)
	}
	limit := w.left
	w.add(w.top, look(w.top))
	return limit - w.left
}

func (w *walk) add(path name, now node) {
	w.left--
	was := w.known[path]
	switch {
	case now.Kind == directory:
		if dir := w.enter(path, now, was); w.scanning && was != nil && *was == dir {
			w.same = append(w.same, path)
		} else {
			w.found[path] = new(dir)
		}
	case was != nil && was.untouched(&now) && w.stillHolds(path, was):
		if w.scanning {
			w.same = append(w.same, path)
		} else {
			w.found[path] = was
		}
		if was.Sum != "" {
			w.held = append(w.held, was.Size)
		}
	default:
		fresh := now
		w.found[path] = &fresh
		if now.Kind == file && (w.Reach != smallTree || path == w.top || now.Size <= maxSmallFile) {
			fresh.Recent = isRecent(now.Ctime, w.began)
			w.wanted = append(w.wanted, wanted{path: path, node: &fresh, vital: w.vital, named: path == w.top, evenOutput: w.Reach == wholeTree, folder: w.folderOf(path)})
		}
	}
}

// folderOf is empty for a file that the request is about to change by name, which is worth the wait.
func (w *walk) folderOf(path name) name {
	switch {
	case w.scanning:
		below := min(len(w.top)+1, len(path))
		if end := strings.IndexByte(string(path[below:]), '/'); end >= 0 {
			return path[:below+end]
		}
		return w.top
	case w.ended, w.Reach == wholeTree && !w.vital:
		return w.top
	}
	return ""
}

// isRecent allows for the kernel's coarse clock, and for file systems that count whole seconds.
func isRecent(ctime int64, now time.Time) bool {
	margin := 20 * time.Millisecond
	if ctime%int64(time.Second) == 0 {
		margin = 2 * time.Second
	}
	return ctime > now.Add(-margin).UnixNano()
}

// stillHolds reports whether what was noted of an unchanged file's content is still good.
func (w *walk) stillHolds(path name, was *node) bool {
	switch {
	case was.Kind != file, was.Output:
		return true
	case was.Sum != "":
		return !was.Recent
	case w.ended:
		return true
	}
	return was.Commit != "" && was.Commit == w.lender(path.parent())
}

func (w *walk) enter(path name, dir node, was *node) node {
	switch {
	case w.Reach == itself:
	case w.left < 0, path == w.state, w.scanning && filepath.Base(string(path)) == ".git":
		dir.Unread = true
	case w.Reach != wholeTree && (path != w.top || !w.scanning) && (was == nil || was.Kind != directory || was.Output) &&
		w.git.State(string(path)) == gitstate.BuildOutput:
		dir.Output = true
	default:
		dir.Unread = w.list(path) != nil
	}
	if dir.Unread && w.vital && path != w.state {
		w.lose(path, "it holds too many files, or cannot be read")
	}
	return dir
}

func (w *walk) list(dir name) error {
	fd, err := unix.Open(string(dir), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	opened := os.NewFile(uintptr(fd), string(dir))
	defer func() { _ = opened.Close() }()
	names, err := opened.Readdirnames(-1)
	prefix := strings.TrimSuffix(string(dir), "/") + "/"
	var st unix.Stat_t
	for _, base := range names {
		switch failure := unix.Fstatat(fd, base, &st, unix.AT_SYMLINK_NOFOLLOW); {
		case failure == unix.ENOENT, strings.HasPrefix(base, draftPrefix):
		case failure != nil:
			err = failure
		default:
			path := name(prefix + base)
			w.add(path, nodeOf(path, &st))
		}
	}
	return err
}
