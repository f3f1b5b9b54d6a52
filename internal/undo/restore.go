package undo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// draftPrefix starts the name of a file that is on its way back. Snapshots leave it out.
const draftPrefix = ".guardexec-undo-"

func draftOf(path name) string {
	return string(path.parent()) + "/" + draftPrefix + keyOf(string(path))[:12]
}

// restore makes each path as it is wanted. Every step leaves a path whole, as it was or as
// it is to be, so an undo that is killed can be repeated.
func (u *undoing) restore() error {
	down := slices.Sorted(maps.Keys(u.wanted))
	up := slices.Clone(down)
	slices.Reverse(up)
	changed := map[name]bool{}
	for _, pass := range []struct {
		order   []name
		applies func(path name, want, now *node) bool
		do      func(name) error
	}{
		{down, func(_ name, want, _ *node) bool { return want.Kind == directory }, u.makeDirectory},
		{down, func(path name, _, _ *node) bool { return u.moves[path] != "" }, u.moveBack},
		{down, func(path name, want, now *node) bool {
			return isLeaf(want) && now.Kind != directory && u.moves[path] == ""
		}, u.putBack},
		{up, func(_ name, want, now *node) bool {
			return want.Kind == absent || isLeaf(want) && now.Kind == directory
		}, u.remove},
		{up, func(_ name, want, _ *node) bool { return want.Kind == directory }, u.setMode},
	} {
		for _, path := range pass.order {
			if !pass.applies(path, u.wanted[path], u.now[path]) {
				continue
			}
			changed[path.parent()] = true
			if err := inWritable(path.parent(), func() error { return pass.do(path) }); err != nil {
				return fmt.Errorf("%s: %w", u.target.shown(path), err)
			}
		}
	}
	for dir := range changed {
		_ = statefile.SyncDir(string(dir)) // it may be gone, and the store has both states
	}
	return nil
}

func isLeaf(n *node) bool { return n.Kind == file || n.Kind == link }

// inWritable lets work change a directory that its owner has made read-only.
func inWritable(dir name, work func() error) error {
	if was := look(dir); was.Kind == directory && unix.Access(string(dir), unix.W_OK|unix.X_OK) != nil && unix.Chmod(string(dir), was.Mode|0o700) == nil {
		return errors.Join(work(), unix.Chmod(string(dir), was.Mode))
	}
	return work()
}

var errMoved = errors.New("it changed while the undo was running")

// unchanged makes sure, just before a path is replaced, that it still holds what was saved.
func (u *undoing) unchanged(path name) error {
	was, now := u.now[path], look(path)
	// Times of change are no guide here, since restoring one name of a file alters them for the others.
	if was.Kind == now.Kind && was.Target == now.Target && was.sameFile(&now) {
		return nil
	}
	if now.Kind == file && now.Links > 1 && u.putFile(path, &now) == nil && now.Sum == u.wanted[path].Sum {
		return nil
	}
	return errMoved
}

// makeParent makes again the directories that were removed later. It never leads through a link.
func makeParent(path name) error {
	switch dir := path.parent(); look(dir).Kind {
	case directory:
		return nil
	case absent:
		if err := makeParent(dir); err != nil {
			return err
		}
		if err := os.Mkdir(string(dir), 0o777); look(dir).Kind != directory { // another undo may need it too
			return cmp.Or(err, errMoved)
		}
		return nil
	}
	return errMoved
}

func (u *undoing) makeDirectory(path name) error {
	if look(path).Kind == directory {
		return unix.Chmod(string(path), u.wanted[path].Mode|0o700)
	}
	if err := errors.Join(u.unchanged(path), makeParent(path)); err != nil {
		return err
	}
	if u.now[path].Kind != absent {
		if err := unix.Unlink(string(path)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(string(path), 0o700); err != nil {
		return err
	}
	setOwner(string(path), u.wanted[path])
	return nil
}

func (u *undoing) setMode(path name) error {
	if look(path).Kind != u.wanted[path].Kind {
		return errMoved
	}
	return unix.Chmod(string(path), u.wanted[path].Mode)
}

// setOwner reports whether it could. Only root can give a file away.
func setOwner(path string, n *node) bool { return os.Lchown(path, int(n.Owner), int(n.Group)) == nil }

func (u *undoing) moveBack(path name) error {
	from := u.moves[path]
	if err := errors.Join(u.unchanged(path), u.unchanged(from), makeParent(path)); err != nil {
		return err
	}
	err := inWritable(from.parent(), func() error { return os.Rename(string(from), string(path)) })
	if errors.Is(err, unix.EXDEV) && u.wanted[path].kept() {
		return u.putBack(path) // on another disk, the number of its inode was the same by chance
	} else if err != nil {
		return err
	}
	u.now[from] = &node{}
	return u.setMode(path)
}

func (u *undoing) putBack(path name) error {
	want, now := u.wanted[path], u.now[path]
	switch {
	case want.Kind == file && want.sameContent(now):
		return u.setMode(path)
	case want.Kind == file && want.Links > 1 && now.Links > 1 && want.Inode == now.Inode && unix.Access(string(path), unix.W_OK) == nil:
		// It was written in place, and its other names must get the content back too.
		if err := u.unchanged(path); err != nil {
			return err
		}
		return u.fill(string(path), os.O_TRUNC, want)
	}
	draft := draftOf(path)
	_ = unix.Unlink(draft) // a killed undo may have left it
	err := makeParent(path)
	if err == nil && want.Kind == link {
		if err = os.Symlink(string(want.Target), draft); err == nil {
			setOwner(draft, want)
		}
	} else if err == nil {
		err = u.fill(draft, os.O_CREATE|os.O_EXCL, want)
	}
	if err == nil {
		err = u.unchanged(path)
	}
	if err == nil {
		return os.Rename(draft, string(path))
	}
	_ = unix.Unlink(draft)
	return err
}

func (u *undoing) fill(path string, flags int, want *node) error {
	out, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOFOLLOW|flags, 0o600)
	if err != nil {
		return err
	}
	err = u.get(out, want.Sum)
	mode := want.Mode
	if !setOwner(path, want) {
		mode &^= unix.S_ISUID | unix.S_ISGID // they would lend another account's rights
	}
	return errors.Join(err, unix.Fchmod(int(out.Fd()), mode), out.Sync(), out.Close())
}

// remove takes away what the request created. A directory that holds anything else stays.
func (u *undoing) remove(path name) error {
	if err := u.unchanged(path); err != nil {
		return err
	}
	switch u.now[path].Kind {
	case absent:
		return nil
	case directory:
		err := unix.Rmdir(string(path))
		if err == nil && isLeaf(u.wanted[path]) {
			u.now[path] = &node{}
			return u.putBack(path)
		} else if errors.Is(err, unix.ENOTEMPTY) && !isLeaf(u.wanted[path]) {
			return nil
		}
		return err
	}
	return unix.Unlink(string(path))
}
