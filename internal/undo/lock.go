package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

const lockWait = 8 * time.Second

// locker is [statefile.Lock] or [statefile.Share].
type locker func(ctx context.Context, path string, wait time.Duration) (release func(), err error)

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
	locks := map[name]locker{}
	for _, top := range trees {
		for ; top != top.parent(); top = top.parent() {
			locks[top.parent()] = statefile.Share
		}
	}
	for _, top := range trees {
		locks[top] = statefile.Lock
	}
	var held []func()
	release = func() {
		for _, unlock := range held {
			unlock()
		}
	}
	for _, path := range slices.Sorted(maps.Keys(locks)) {
		unlock, err := locks[path](ctx, s.path(locksDir, keyOf(string(path))), lockWait)
		if err != nil {
			release()
			return nil, fmt.Errorf("nothing was changed, since another undo may be at work in %s; try again: %w", path, err)
		}
		held = append(held, unlock)
	}
	return release, nil
}
