// Package statefile writes and locks files so that crashes and other
// processes never see half of a change.
package statefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Replace puts data at path, whole or not at all, and syncs it. Missing
// directories are made private.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return Explain(place(path, data, mode, os.Rename))
}

// Create is Replace for a file that must not exist yet. Of several racing
// callers one succeeds; the others get an error that is fs.ErrExist.
func Create(path string, data []byte, mode fs.FileMode) error {
	return Explain(place(path, data, mode, os.Link))
}

func place(path string, data []byte, mode fs.FileMode, move func(from, to string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	if err := move(draft.Name(), path); err != nil {
		return err
	}
	return SyncDir(dir)
}

// SyncDir makes the creation, renaming or removal of dir's entries durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Lock takes an exclusive lock on the file at path, which it creates if need
// be. It gives up after wait, or sooner if the holder stays suspended. The lock
// also ends with the process.
func Lock(ctx context.Context, path string, wait time.Duration) (unlock func(), err error) {
	return lock(ctx, path, syscall.LOCK_EX, wait)
}

// Share is [Lock] for any number of holders at once, who keep out only a Lock.
func Share(ctx context.Context, path string, wait time.Duration) (unlock func(), err error) {
	return lock(ctx, path, syscall.LOCK_SH, wait)
}

func lock(ctx context.Context, path string, how int, wait time.Duration) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, Explain(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, Explain(err)
	}
	unlock = func() {
		// A child between fork and exec shares the descriptor, so closing alone may not unlock.
		_ = flock(file, syscall.LOCK_UN)
		_ = file.Close()
	}
	if err = flock(file, how|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = queue(ctx, file, how, wait, unlock)
		if wait > 0 && errors.Is(err, ErrLocked) {
			err = fmt.Errorf("%w%s", err, holderOf(path).advice())
		}
	} else if err != nil {
		unlock()
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return unlock, nil
}

// ErrLocked reports that another process held a lock for the whole wait.
var ErrLocked = errors.New("another process holds the lock")

// abandoned maps a lock's mode and path to a channel that is closed when the last wait
// for it that was given up has left the kernel.
var abandoned sync.Map

// queue waits in the kernel, since among many who poll one can starve. That wait
// cannot be cut short, so after a failure it goes on alone, and ends in release.
func queue(ctx context.Context, file *os.File, how int, wait time.Duration, release func()) error {
	if wait <= 0 {
		release()
		return ErrLocked
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, ErrLocked)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go watchHolder(ctx, file.Name(), giveUp)
	// Each such wait holds a thread, so a stuck holder must not make them pile up.
	key := fmt.Sprint(how, " ", file.Name())
	if ahead, ok := abandoned.Load(key); ok {
		select {
		case <-ahead.(chan struct{}):
		case <-ctx.Done():
			release()
			return context.Cause(ctx)
		}
	}
	locked, left := make(chan error), make(chan struct{})
	go func() {
		defer close(left)
		err := flock(file, how)
		select {
		case locked <- err:
			if err == nil {
				return
			}
		case <-ctx.Done():
		}
		release()
	}()
	select {
	case err := <-locked:
		return err
	case <-ctx.Done():
		abandoned.Store(key, left)
		go func() {
			<-left
			abandoned.CompareAndDelete(key, left)
		}()
		return context.Cause(ctx)
	}
}

func flock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// DiskIsFull reports whether err comes of a full disk or a spent quota.
func DiskIsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// CheckRoom reports whether a file of some size can be written in dir.
func CheckRoom(dir string) error {
	probe, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return Explain(err)
	}
	defer os.Remove(probe.Name())
	_, err = probe.Write(make([]byte, 1<<20))
	return errors.Join(err, probe.Sync(), probe.Close())
}
