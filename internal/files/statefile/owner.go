package statefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// ForeignError reports a file among a user's own that belongs to someone else.
type ForeignError struct {
	// Path is the file, and Top what to take back: it, or a directory above it.
	Path, Top   string
	Owner, User int
}

func (e *ForeignError) Error() string {
	return fmt.Sprintf("%s belongs to uid %d, as it would after a run under sudo; take it back with: sudo chown -R %d %s",
		e.Path, e.Owner, e.User, shellquote.Word(e.Top))
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// Explain adds the remedy to an error that comes of a file's owner.
func Explain(err error) error {
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(err, fs.ErrPermission) || errors.As(err, new(*ForeignError)) {
		return err
	}
	// Only what lies in a directory of the user's is theirs to take back.
	var foreign *ForeignError
	user := os.Geteuid()
	for path := failure.Path; path != filepath.Dir(path); path = filepath.Dir(path) {
		switch info, statErr := os.Lstat(path); {
		case statErr != nil:
		case ownerOf(info) != user:
			foreign = &ForeignError{Path: path, Top: path, Owner: ownerOf(info), User: user}
		case foreign != nil:
			return fmt.Errorf("%w: %w", err, foreign)
		default:
			return err
		}
	}
	return err
}

// CheckOwners returns a *ForeignError for dir if it, or anything in it, belongs
// to another user. Root may use a directory that is wholly someone else's.
func CheckOwners(dir string) error {
	user := os.Geteuid()
	if info, err := os.Stat(dir); err == nil && user == 0 {
		user = ownerOf(info)
	}
	return filepath.WalkDir(dir+"/", func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil && ownerOf(info) != user {
			return &ForeignError{Path: path, Top: dir, Owner: ownerOf(info), User: user}
		}
		return nil
	})
}
