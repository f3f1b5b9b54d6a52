package undo

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// formatVersion is that of every file in the store.
const formatVersion = 1

// The parts of the store.
const (
	objectsDir  = "objects"  // content, by its SHA-256
	recordsDir  = "records"  // a file a request
	scansDir    = "scans"    // each workspace's last listing, so that what has not changed is not read again
	sessionsDir = "sessions" // what each session has made
	draftsDir   = "drafts"   // files that are still being written
	locksDir    = "locks"    // empty files, by which undos keep out of each other's way
	journalFile = "journal"  // when records were written, and for which workspace
	growthFile  = "growth"   // the size at the last pruning, and what was added since
)

// Store is what is kept in one state directory. A file appears in it whole and
// synced, or not at all, and content comes before the record that needs it.
type Store struct{ settings *config.Config }

// Open reads and creates nothing.
func Open(settings *config.Config) Store { return Store{settings} }

func (s Store) path(parts ...string) string {
	return filepath.Join(s.settings.Dirs.UndoDir(), filepath.Join(parts...))
}

// hold locks the store. Whoever adds to it or reads content shares the lock, and pruning needs it alone.
func (s Store) hold(ctx context.Context, lock locker, wait time.Duration) (release func(), err error) {
	if _, err := os.Stat(s.path(objectsDir)); os.IsNotExist(err) {
		_ = os.RemoveAll(s.path(scansDir)) // they would vouch for content that is gone
	}
	// Each time, since tools that tidy up remove empty directories.
	for _, dir := range []string{objectsDir, recordsDir, scansDir, sessionsDir, draftsDir} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return nil, statefile.Explain(err)
		}
	}
	return lock(ctx, s.path("lock"), wait)
}

// place has fill write a draft, and moves that to the path that fill returns.
func (s Store) place(durable bool, fill func(io.Writer) (path string, size int64, err error)) error {
	draft, err := os.CreateTemp(s.path(draftsDir), "")
	if err != nil {
		return statefile.Explain(err)
	}
	path, size, err := fill(draft)
	if err == nil && durable {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		s.appendLine(growthFile, fmt.Sprint(size))
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // or pruning will
	}
	return err
}

func (s Store) writeJSON(path string, value any, durable bool) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.place(durable, func(out io.Writer) (string, int64, error) {
		size, err := out.Write(append(data, '\n'))
		return path, int64(size), err
	})
}

// appendLine is for the two files that are only hints.
func (s Store) appendLine(file, line string) {
	if out, err := os.OpenFile(s.path(file), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = out.WriteString(line + "\n")
		_ = out.Close()
	}
}

func digest(out io.Writer, in io.Reader) (sum string, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(hash, out), in)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// put reads content once to learn whether the store has it, and only otherwise again to copy it.
func (s Store) put(content io.ReaderAt, size int64) (sum string, err error) {
	read := func() io.Reader { return io.LimitReader(io.NewSectionReader(content, 0, size), size) }
	sum, length, err := digest(io.Discard, read())
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(s.path(objectsDir, sum)); err == nil && info.Size() == length {
		return sum, nil
	}
	err = s.place(true, func(out io.Writer) (_ string, _ int64, err error) {
		sum, length, err = digest(out, read())
		return s.path(objectsDir, sum), length, err
	})
	if err != nil {
		return "", err
	}
	return sum, nil
}

func (s Store) putBytes(data []byte) (string, error) {
	return s.put(bytes.NewReader(data), int64(len(data)))
}

// putFile saves a file's content, and notes that in its node.
func (s Store) putFile(path name, n *node) error {
	in, err := os.OpenFile(string(path), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	n.Sum, err = s.put(in, n.Size)
	return err
}

// get fails, perhaps after writing, unless the content is what was saved.
func (s Store) get(out io.Writer, sum string) error {
	in, err := os.Open(s.path(objectsDir, filepath.Base(sum)))
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	found, _, err := digest(out, in)
	if err == nil && found != sum {
		err = fmt.Errorf("%s is damaged", in.Name())
	}
	return err
}

func (s Store) getBytes(sum string) ([]byte, error) {
	var data bytes.Buffer
	err := s.get(&data, sum)
	return data.Bytes(), err
}

// isLockedOut reports whether the store alone refuses writes, as after a run under sudo.
// Where the whole state directory does, nothing runs, and a mere check must not ask for that.
func (s Store) isLockedOut() bool {
	return slices.ContainsFunc([]string{"", "lock", objectsDir, recordsDir, draftsDir}, func(part string) bool {
		return errors.Is(unix.Access(s.path(part), unix.W_OK), unix.EACCES)
	}) && unix.Access(s.settings.Dirs.State, unix.W_OK) == nil
}

// freeSpace is that of the store's disk, which is taken to be ample if it cannot be learnt.
func (s Store) freeSpace() int64 {
	for dir := name(s.path()); dir != dir.parent(); dir = dir.parent() {
		var disk unix.Statfs_t
		if unix.Statfs(string(dir), &disk) == nil && disk.Blocks > 0 {
			return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the widths differ between systems
		}
	}
	return 1 << 60
}
