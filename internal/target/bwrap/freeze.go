package bwrap

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/files/statefile"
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
		l.loose = append(l.loose, loosePath{path: path, link: link})
	}
	if real, err := filepath.EvalSymlinks(path); err == nil && l.over(real).access == writable {
		l.add(frozen, real)
	}
	return nil
}

// watch has a small file put back if a command changes it, unless its directory goes too.
func (l *layout) watch(path string) {
	link, _ := os.Readlink(path)
	text, _ := readPlain(path) // what is no plain file has none
	l.loose = append(l.loose, loosePath{path: path, link: link, text: text})
}

// loosePath is one that must not change, but that no mount holds: a symbolic link,
// a file with this text, or with neither, a name that must stay unused.
type loosePath struct {
	path, link string
	text       []byte
}

// restore undoes a change and describes it. What it finds is kept aside.
func (p loosePath) restore() string {
	_, missing := os.Lstat(p.path)
	link, _ := os.Readlink(p.path)
	text, unread := readPlain(p.path)
	switch {
	case p.text != nil && (unread == nil && bytes.Equal(text, p.text) || !exists(filepath.Dir(p.path))):
		return ""
	case p.text == nil && link == p.link && (link != "" || missing != nil):
		return ""
	case p.text != nil && realpath.Of(filepath.Dir(p.path)) != filepath.Dir(p.path):
		return filepath.Dir(p.path) + " was replaced with a link from the sandbox; inspect it before using the repository"
	}
	var err error
	aside := fmt.Sprintf("%s.from-sandbox-%s", p.path, rand.Text()[:8])
	if missing == nil {
		err = os.Rename(p.path, aside)
	}
	if p.link != "" && err == nil {
		err = os.Symlink(p.link, p.path)
	} else if p.text != nil && err == nil {
		err = statefile.Create(p.path, p.text, 0o644)
	}
	if err != nil {
		return fmt.Sprintf("%s was changed from the sandbox and could not be restored; inspect it before using the repository: %v", p.path, err)
	}
	return fmt.Sprintf("%s was changed from the sandbox, and has been restored; anything put there is now %s", p.path, filepath.Base(aside))
}
