package undo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	// The store is pruned when it is full, and otherwise after this long or this many additions.
	pruneEvery, pruneAfter = time.Hour, 4000
	// maxRecords keeps listing quick.
	maxRecords = 2000
)

// pruneIfDue leaves it to a later request if the store is in use, or something fails.
func (s Store) pruneIfDue(ctx context.Context) {
	data, err := os.ReadFile(s.path(growthFile))
	if err != nil {
		return
	}
	var size, pruned int64
	lines := strings.Fields(string(data))
	for _, line := range lines {
		if stamp, isTime := strings.CutPrefix(line, "@"); isTime {
			pruned, _ = strconv.ParseInt(stamp, 10, 64)
		} else if added, err := strconv.ParseInt(line, 10, 64); err == nil {
			size += added
		}
	}
	limits := s.settings.Undo
	if size <= int64(limits.MaxSize) && len(lines) < pruneAfter && time.Since(time.Unix(0, pruned)) < min(pruneEvery, time.Duration(limits.MaxAge)) {
		return
	}
	wait := time.Duration(0)
	if size > int64(limits.MaxSize+limits.MaxSize/4) {
		wait = time.Second // requests that always overlap must not keep it away for good
	}
	if release, err := s.hold(ctx, statefile.Lock, wait); err == nil {
		defer release()
		_ = s.prune(ctx)
	}
}

// An item is a file of the store that can be dropped, with the objects that it needs.
type item struct {
	path string
	time time.Time
	// pinned is set for a request that may be about to change files, or is doing so.
	pinned  bool
	objects func(need func(sum string))
}

// prune drops the oldest items, then the content that nothing needs. The caller holds the store alone.
func (s Store) prune(ctx context.Context) error {
	stored := s.shelf()
	items := s.items(ctx, stored.all())
	if errors.Is(stored.damage, errNewer) {
		return stored.damage // there is no telling what content it needs
	}
	sizes := map[string]int64{}
	objects, err := os.ReadDir(s.path(objectsDir))
	if err != nil {
		return err
	}
	for _, object := range objects {
		sizes[object.Name()] = sizeOf(s.path(objectsDir, object.Name()))
	}
	// Some room is made, so that the next request need not prune again.
	limit, oldest := int64(s.settings.Undo.MaxSize)/10*8, time.Now().Add(-time.Duration(s.settings.Undo.MaxAge))
	needed, total, full := map[string]bool{}, int64(0), false
	for i, it := range items {
		size, added := sizeOf(it.path), map[string]bool{}
		if !full || it.pinned {
			it.objects(func(sum string) {
				if !needed[sum] && !added[sum] {
					added[sum], size = true, size+sizes[sum]
				}
			})
		}
		if full = full || i >= maxRecords || total+size > limit; !it.pinned && (full || it.time.Before(oldest)) {
			if err := os.Remove(it.path); err != nil {
				return err
			}
			continue
		}
		total += size
		for sum := range added {
			needed[sum] = true
		}
	}
	for sum := range sizes {
		if !needed[sum] {
			err = errors.Join(err, os.Remove(s.path(objectsDir, sum)))
		}
	}
	// Any draft was left by a crash, and nobody holds a lock without the store.
	for _, dir := range []string{draftsDir, locksDir} {
		entries, _ := os.ReadDir(s.path(dir))
		for _, entry := range entries {
			err = errors.Join(err, os.Remove(s.path(dir, entry.Name())))
		}
	}
	err = errors.Join(err, s.rewriteJournal(slices.DeleteFunc(stored.records, func(r *record) bool { return !s.Has(r.ID) })))
	return errors.Join(err, os.WriteFile(s.path(growthFile), fmt.Appendf(nil, "@%d\n%d\n", time.Now().UnixNano(), total), 0o600))
}

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// items returns what is pinned, then the rest from the newest to the oldest.
func (s Store) items(ctx context.Context, records []*record) []item {
	listed, bases := map[string]bool{}, map[string][]string{}
	needListing := func(l *listing, need func(string)) {
		if _, read := bases[l.Base]; !read {
			base := listing{Root: l.Root, Base: l.Base}
			_ = s.expand(&base) // one that cannot be read needs nothing
			bases[l.Base] = []string{l.Base}
			needFiles(base.all, func(sum string) { bases[l.Base] = append(bases[l.Base], sum) })
		}
		for _, sum := range bases[l.Base] {
			need(sum)
		}
		needFiles(l.Differences, need)
	}
	var items []item
	running := s.running(ctx)
	for i, r := range records {
		listed[s.recordFile(r.ID)] = true
		it := item{path: s.recordFile(r.ID), time: r.lastActive(), objects: func(need func(string)) {
			for _, c := range r.Changes {
				need(c.Before.Sum)
				need(c.After.Sum)
			}
			if r.Before != nil {
				needFiles(r.Before.Named, need)
				for _, l := range r.Before.Scans {
					needListing(l, need)
				}
			}
		}}
		fresh := time.Since(it.time) < min(longestCommand, time.Duration(s.settings.Undo.MaxAge))
		it.pinned = i == 0 && fresh || r.open() && (running(r) || !r.Hooked && fresh)
		items = append(items, it)
	}
	for _, dir := range []string{recordsDir, scansDir, sessionsDir} {
		entries, _ := os.ReadDir(s.path(dir))
		for _, entry := range entries {
			path := s.path(dir, entry.Name())
			if info, err := entry.Info(); err == nil && !listed[path] {
				items = append(items, item{path: path, time: info.ModTime(), objects: func(need func(string)) {
					var l listing
					if data, err := os.ReadFile(path); dir == scansDir && err == nil && json.Unmarshal(data, &l) == nil {
						needListing(&l, need)
					}
				}})
			}
		}
	}
	slices.SortStableFunc(items, func(a, b item) int {
		if a.pinned != b.pinned {
			return map[bool]int{true: -1, false: 1}[a.pinned]
		}
		return b.time.Compare(a.time)
	})
	return items
}

func needFiles(found files, need func(string)) {
	for _, n := range found {
		if n != nil && n.Sum != "" {
			need(n.Sum)
		}
	}
}

func (r *record) lastActive() time.Time {
	if r.open() || r.Unconfirmed {
		return r.Started
	}
	return r.Ended
}
