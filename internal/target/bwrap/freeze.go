package bwrap

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func makeDir(path string) error { return os.Mkdir(path, 0o755) }

func makeFile(path string) error { return makeFileWithMode(path, 0o644) }

func makeFileWithMode(path string, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return file.Close()
}

// freeze makes a path read-only. Only what exists can be mounted on, so a
// missing one is created empty, and stays: removing it would lift the mount
// in every other sandbox.
func (l *layout) freeze(path string, create func(string) error) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && create != nil {
		if err := create(path); err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink != 0 {
		link, _ := os.Readlink(path)
		l.loose = append(l.loose, loosePath{path, link})
	}
	if real, err := filepath.EvalSymlinks(path); err == nil && l.over(real).access == writable {
		l.add(frozen, real)
	}
	return nil
}

// loosePath is one that must not change, but that no mount can hold: a
// symbolic link, or with no link, a name that must stay unused.
type loosePath struct{ path, link string }

// restore undoes a change and describes it. What it finds is kept aside.
func (p loosePath) restore() string {
	_, missing := os.Lstat(p.path)
	if link, _ := os.Readlink(p.path); link == p.link && (link != "" || missing != nil) {
		return ""
	}
	var err error
	aside := fmt.Sprintf("%s.from-sandbox-%s", p.path, rand.Text()[:8])
	if missing == nil {
		err = os.Rename(p.path, aside)
	}
	if p.link != "" && err == nil {
		err = os.Symlink(p.link, p.path)
	}
	if err != nil {
		return fmt.Sprintf("%s was changed from the sandbox and could not be restored; inspect it before using the repository: %v", p.path, err)
	}
	return fmt.Sprintf("%s was changed from the sandbox, and has been restored; anything put there is now %s", p.path, filepath.Base(aside))
}
