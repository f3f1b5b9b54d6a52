package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

const lockWait = 8 * time.Second

func flock(ctx context.Context, path string, how int, wait time.Duration) (release func(), err error) {
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, statefile.Explain(err)
	}
	for deadline := time.Now().Add(wait); ; time.Sleep(5 * time.Millisecond) {
		if err = unix.Flock(int(lock.Fd()), how|unix.LOCK_NB); err == nil {
			return func() { _, _ = unix.Flock(int(lock.Fd()), unix.LOCK_UN), lock.Close() }, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil || time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), lock.Close())
		}
	}
}

// takeTurn lets one undo at a time choose among a workspace's requests and close their records.
// The caller holds the store, so pruning does not remove the lock's file.
func (s Store) takeTurn(ctx context.Context, workspace string) (release func(), err error) {
	return statefile.Lock(ctx, s.path(locksDir, "turn-"+keyOf(workspace)), lockWait)
}

// claim keeps other undos away from what a request changed, and from more paths. Any may lie in another workspace.
// It takes two trees alone, one around the paths inside the workspace and one around the rest,
// and shares each directory above them. All lock in the same order, so none waits in a circle.
func (s Store) claim(ctx context.Context, r *record, paths ...name) (release func(), err error) {
	for _, c := range r.Changes {
		paths = append(paths, c.Path)
	}
	trees := map[bool]name{}
	for _, path := range paths {
		inside := r.Workspace.holds(path)
		top := cmp.Or(trees[inside], path)
		for !top.holds(path) && top != top.parent() {
			top = top.parent()
		}
		trees[inside] = top
	}
	modes := map[name]int{}
	for _, top := range trees {
		for modes[top] = unix.LOCK_EX; top != top.parent(); top = top.parent() {
			modes[top.parent()] = cmp.Or(modes[top.parent()], unix.LOCK_SH)
		}
	}
	var held []func()
	release = func() {
		for _, unlock := range held {
			unlock()
		}
	}
	for _, path := range slices.Sorted(maps.Keys(modes)) {
		unlock, err := flock(ctx, s.path(locksDir, keyOf(string(path))), modes[path], lockWait)
		if err != nil {
			release()
			return nil, fmt.Errorf("nothing was changed, since another undo may be at work in %s; try again: %w", path, err)
		}
		held = append(held, unlock)
	}
	return release, nil
}
