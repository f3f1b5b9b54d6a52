package undo

import (
	"bytes"
	"context"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/files/gitstate"
)

// A request with no reported end is taken to have made its changes within this long.
const longestCommand, longestTool = 10 * time.Minute, time.Minute

// settle works out an open record's changes, in memory. The others are the records that
// may overlap with it, newest first: what they did is not this request's doing.
func (s Store) settle(ctx context.Context, r *record, others []*record) error {
	if err := s.expandAll(r.Before); err != nil {
		return err
	}
	now, err := s.lookAgain(ctx, r)
	if err != nil {
		return err
	}
	end := files{}
	note := func(path name) { end[path] = told(now.at(r.Plan, path)) }
	differing(r.Before.Named, now.Named, note)
	for i, l := range now.Scans {
		if !l.unchanged {
			differing(r.Before.Scans[i].all, l.all, note)
		}
	}
	doubts := map[name]string{}
	for _, other := range others {
		if other.request() != r.request() {
			s.setAside(r, other, now, end, doubts)
		}
	}
	r.Changes = nil
	for _, path := range slices.Sorted(maps.Keys(end)) {
		before, known := r.Before.at(r.Plan, path)
		if after := end[path]; known && after != nil && isChange(before, after) {
			r.Changes = append(r.Changes, change{Path: path, Before: *before, After: *after, Doubt: doubts[path]})
		}
	}
	s.fetchLoans(r, nil)
	r.Changes = slices.DeleteFunc(r.Changes, func(c change) bool { return c.Before.same(&c.After) })
	for i := range r.Changes {
		switch c := &r.Changes[i]; {
		case !r.Unconfirmed:
		case c.After.Ctime > r.Started.Add(longestCommand).UnixNano(), r.Tool && c.After.Ctime > r.Started.Add(longestTool).UnixNano():
			c.Doubt = "it changed long after the request began"
		case c.After.Kind == file && r.Plan.onlyDeletes(c.Path):
			c.Doubt = "it was written after the command removed it"
		}
	}
	return nil
}

func (s Store) expandAll(t *snapshot) error {
	for _, l := range t.Scans {
		if err := s.expand(l); err != nil {
			return err
		}
	}
	return nil
}

// lookAgain takes the snapshot that follows a request.
func (s Store) lookAgain(ctx context.Context, r *record) (*snapshot, error) {
	look := s.survey(r.Plan)
	defer look.git.Close()
	look.discreet = r.Secrets && r.Undoes == ""
	if r.Undoes != "" {
		look.uncopied = map[uint64]*node{}
		for _, n := range r.Before.Named {
			if n.Kind == file && n.Sum == "" {
				look.uncopied[n.Inode] = n
			}
		}
	}
	now, _ := look.take(ctx, r.Before) // a listing that cannot be stored still serves, as on a full disk
	return now, ctx.Err()
}

// told returns nil where a snapshot knows nothing of a path.
func told(n *node, known bool) *node {
	if !known {
		return nil
	}
	return n
}

func isChange(before, after *node) bool {
	return !before.Output && before.Kind != special && (before.Kind != absent || !after.Output && after.Kind != special) && !before.same(after)
}

// setAside takes what another request did out of the end of r.
func (s Store) setAside(r, other *record, now *snapshot, end files, doubts map[name]string) {
	later := other.Started.After(r.Started)
	shared := "request " + other.ID + " was running at the same time"
	// Of two that ran side by side, the one that named a path is the likelier to have changed it.
	ours := func(path name) bool { return !r.Unconfirmed && r.Plan.names(path) && !other.Plan.names(path) }
	if other.Before != nil && other.Changes == nil {
		// It has not ended, so only what it names is known to be its own.
		for path := range end {
			if before, known := lookUp(other.Before.Named, path); later && known && other.Plan.names(path) && !r.Plan.names(path) {
				end[path] = before
			}
		}
		return
	}
	for _, c := range other.Changes {
		current, listed := end[c.Path]
		if !listed {
			current = told(now.at(r.Plan, c.Path))
		}
		switch {
		case current == nil, ours(c.Path):
		case later && (r.Unconfirmed || current.same(&c.After)) && (r.Unconfirmed || !r.Plan.names(c.Path) || r.Before.differs(r.Plan, c)):
			end[c.Path] = &c.Before
		case later, !other.Unconfirmed && other.Ended.After(r.Started):
			doubts[c.Path] = shared
		}
	}
}

// differs reports whether a path was no longer as in the snapshot when another request changed it.
func (t *snapshot) differs(p plan, c change) bool {
	before, known := t.at(p, c.Path)
	return known && !before.same(&c.Before)
}

// fetchLoans copies into the store the changed files whose content was left with git.
func (s Store) fetchLoans(r *record, except files) {
	git := gitstate.New()
	defer git.Close()
	commits := map[string]*gitstate.Contents{}
	room, deadline := int64(s.settings.Undo.MaxSize/2), time.Now().Add(patience)
	fetch := func(path name, n *node) {
		if n.Commit == "" || except[path] != nil || n.Size > min(room, s.fileLimit()) || time.Now().After(deadline) {
			return
		}
		if data, found := borrowed(git, commits, path, n); found {
			if sum, err := s.putBytes(data); err == nil {
				n.Sum, n.Commit, room = sum, "", room-n.Size
			}
		}
	}
	for i := range r.Changes {
		fetch(r.Changes[i].Path, &r.Changes[i].Before)
	}
	for i := range r.Changes {
		fetch(r.Changes[i].Path, &r.Changes[i].After)
	}
}

// borrowed reads a file from its commit. The size shows whether a filter stood between the two.
func borrowed(git *gitstate.View, commits map[string]*gitstate.Contents, path name, n *node) ([]byte, bool) {
	repo := git.Repository(string(path.parent()))
	id, err := hex.DecodeString(n.Commit)
	if repo == nil || err != nil {
		return nil, false
	}
	key := repo.Top + "\x00" + n.Commit
	if commits[key] == nil {
		commits[key] = repo.Contents(gitstate.ID(id))
	}
	data, found := commits[key].File(string(path))
	if int64(len(data)) < n.Size && !bytes.Contains(data, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return data, found && int64(len(data)) == n.Size
}
