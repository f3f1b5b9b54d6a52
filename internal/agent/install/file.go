package install

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	byteOrderMark = "\ufeff"
	maxFileSize   = 64 << 20
	maxSearched   = 1 << 30
)

var errTooLarge = fmt.Errorf("it is past the limit of %d MiB", maxFileSize>>20)

// file is the content of a settings file, which need not exist.
type file struct {
	// path has its links resolved, so that a link into a dotfiles repository stays one.
	path   string
	exists bool
	// text is what follows mark, which is a byte order mark or empty.
	mark, text string
}

func readFile(path string) (file, error) {
	path = realpath.Of(path)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file{path: path}, nil
	case err != nil:
		return file{}, err
	case !info.Mode().IsRegular():
		return file{}, errors.New("it is not a regular file")
	case info.Size() > maxFileSize:
		return file{}, errTooLarge
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return file{}, err
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return file{}, errors.New("it is UTF-16 text; save it as UTF-8")
	} else if !utf8.Valid(data) || bytes.Contains(data[:min(len(data), 2)], []byte{0}) {
		return file{}, errors.New("it is not UTF-8 text; save it as that")
	}
	text := strings.TrimPrefix(string(data), byteOrderMark)
	return file{path: path, exists: true, mark: string(data[:len(data)-len(text)]), text: text}, nil
}

// mentionsGuardexec also searches a file that is too large to edit, so that an entry in it is not passed over in silence.
func mentionsGuardexec(path string) bool {
	opened, err := textfile.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = opened.Close() }()
	name := []byte("guardexec")
	for text := bufio.NewReaderSize(textfile.NewReader(io.LimitReader(opened, maxSearched)), 64<<10); ; {
		window, err := text.Peek(text.Size())
		if found := bytes.Contains(window, name); found || err != nil {
			return found
		}
		_, _ = text.Discard(len(window) - len(name)) // that much is in the buffer
	}
}

// readOnly reports whether the file cannot be replaced, which takes writing to its directory.
func (f file) readOnly() bool {
	for dir := filepath.Dir(f.path); ; dir = filepath.Dir(dir) {
		if err := unix.Access(dir, unix.W_OK); !errors.Is(err, fs.ErrNotExist) {
			return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS)
		}
	}
}

// replaceWith writes next in one step, with the mode and owner that the file has.
func (f file) replaceWith(next file, shared bool) error {
	if now, err := readFile(f.path); err != nil || now == next {
		return err
	} else if now != f {
		return errors.New("another program has just changed it; try again")
	}
	if !next.exists {
		return os.Remove(f.path)
	}
	data := []byte(next.mark + next.text)
	if !f.exists {
		return create(f.path, data, shared)
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	if err := statefile.Replace(f.path, data, info.Mode().Perm()); err != nil {
		return err
	}
	// Only root can give a file away; anyone else's edit leaves it theirs, as an editor's would.
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(f.path, int(owner.Uid), int(owner.Gid))
	}
	return nil
}

// makeExecutable lets whoever may read the file run it.
func (f file) makeExecutable() error {
	info, err := os.Stat(f.path)
	if err != nil || info.Mode()&0o100 != 0 {
		return err
	}
	return os.Chmod(f.path, info.Mode().Perm()|info.Mode()&0o444>>2)
}

func create(path string, data []byte, shared bool) error {
	if !shared {
		return statefile.Replace(path, data, 0o600)
	}
	if err := makeSharedDir(filepath.Dir(path)); err != nil {
		return err
	}
	return statefile.Replace(path, data, 0o644)
}

// makeSharedDir overrides the umask, since a host skips settings that it cannot read.
func makeSharedDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeSharedDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// removeEmptyDirs removes the directories that held only guardexec's files.
func removeEmptyDirs(files hosts.Files, keepTop bool) {
	// Rmdir refuses links and whatever is not empty, which is the test wanted.
	for dir := filepath.Dir(files.Hooks); strings.HasPrefix(dir, files.Dir+"/"); dir = filepath.Dir(dir) {
		_ = syscall.Rmdir(dir)
	}
	if !keepTop {
		_ = syscall.Rmdir(files.Dir)
	}
}
