package undo

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Query selects requests, and changes of theirs.
type Query struct {
	// ID is a request's, or the start of it. Without one, the workspace's requests are meant.
	ID        string
	Workspace string
	// Paths, which are real and absolute, leave out the changes that are not at or below one of them.
	Paths []string
	// Agent and Session say who asks. If Confined, only that session's requests are within reach.
	Agent, Session string
	Confined       bool
	// By names the person, where that is known.
	By []string
}

// reaches also keeps named agents apart that have no session to do it.
func (q Query) reaches(r *record) bool {
	anotherAgent := q.Agent != "" && r.Agent != "" && q.Agent != r.Agent
	return !q.Confined || r.Session == q.Session && (q.Session != "" || !anotherAgent && r.Workspace == name(q.Workspace))
}

func (q Query) selects(path name) bool {
	return len(q.Paths) == 0 || slices.ContainsFunc(q.Paths, func(chosen string) bool { return name(chosen).holds(path) })
}

// ErrNoRequest is the error for an id of which nothing is kept.
var ErrNoRequest = errors.New("no changes are kept")

func (q Query) find(stored *shelf) (*record, error) {
	var found []*record
	for _, r := range stored.startingWith(q.ID) {
		if id := strings.ToLower(q.ID); q.reaches(r) && r.ID == id {
			return r, nil
		} else if q.reaches(r) && strings.HasPrefix(r.ID, id) && (r.ID == r.request() || strings.Contains(id, ".")) {
			found = append(found, r)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%w for request %.40q: it changed no file, is another session's, or has been pruned; guardexec changes lists what there is", ErrNoRequest, q.ID)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d requests start with %q; give more of the id", len(found), q.ID)
}

// running returns a function that tells whether guardexec is still running a request.
func (s Store) running(ctx context.Context) func(*record) bool {
	live := sync.OnceValue(func() []jobs.Job {
		list, _ := jobs.OpenAll(s.settings).List(ctx) // without the table there are no jobs
		return list
	})
	return func(r *record) bool {
		return r.open() && !r.Hooked && (auditlog.IsRunning(ctx, s.settings, r.request()) ||
			slices.ContainsFunc(live(), func(job jobs.Job) bool { return job.Live() && job.RequestID == r.request() }))
	}
}

// matching yields the selected requests that changed something, newest first, and settles
// each open one on the way. The caller holds the store.
func (s *shelf) matching(ctx context.Context, q Query, running func(*record) bool) iter.Seq2[*record, error] {
	return func(yield func(*record, error) bool) {
		var only *record
		if q.ID != "" {
			var err error
			if only, err = q.find(s); err != nil {
				yield(nil, err)
				return
			}
			q.Workspace = string(only.Workspace)
		}
		for _, r := range s.of(q.Workspace) {
			if r.Workspace != name(q.Workspace) || only != nil && r != only && !only.open() {
				continue
			}
			if r.open() {
				r.Unconfirmed = true
				others := s.since(r.Started)
				if err := s.settle(ctx, r, others); err != nil && (r == only || ctx.Err() != nil) {
					yield(nil, err)
					return
				} else if err == nil && !running(r) && r.isOver(others) {
					_ = s.closeUnconfirmed(r) // it only saves the next comparison
				}
			}
			changed := slices.ContainsFunc(r.Changes, func(c change) bool { return q.selects(c.Path) })
			if r == only {
				yield(r, nil)
				return
			} else if only == nil && changed && q.reaches(r) && !yield(r, nil) {
				return
			}
		}
	}
}

// isOver reports whether an open request can no longer be waiting at its host's prompt.
func (r *record) isOver(others []*record) bool {
	return time.Since(r.Started) > longestCommand &&
		(len(r.Changes) > 0 && !r.Hooked || slices.ContainsFunc(others, func(next *record) bool {
			return next.Session == r.Session && next.Agent == r.Agent && next.Started.Sub(r.Started) > longestCommand
		}))
}

func (s Store) closeUnconfirmed(r *record) error {
	r.Before, r.Ended = nil, time.Now()
	return s.write(r)
}

// Has reports whether anything is kept of a request.
func (s Store) Has(id string) bool { return id != "" && sizeOf(s.recordFile(id)) > 0 }

// Entry is what one request changed.
type Entry struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Agent   string    `json:"agent"`
	Session string    `json:"session"`
	Command string    `json:"command"`
	// Workspace is what relative paths start from.
	Workspace string `json:"workspace"`
	// State is "ended", "running", or "unconfirmed" if its end was never reported.
	State string `json:"state"`
	// Undoes is the request that this one undid.
	Undoes string `json:"undoes,omitempty"`
	Files  []File `json:"files"`
}

// File is one path's change.
type File struct {
	Path string `json:"path"`
	// Change is "created", "modified", "removed", or "mode" if only that changed.
	Change string `json:"change"`
	// Kind is "file", "link" or "dir".
	Kind string `json:"kind"`
	// Kept is false if what was there cannot be put back.
	Kept bool `json:"kept"`
	// Note says why the change may be somebody else's, or why undo left it.
	Note string `json:"note,omitempty"`
	Diff string `json:"diff,omitempty"`
}

func (r *record) file(c change) File {
	f := File{Path: r.shown(c.Path), Change: "modified", Kind: string(c.Before.Kind), Kept: c.recoverable(r), Note: c.Doubt}
	switch {
	case c.Before.Kind == absent:
		f.Change, f.Kind = "created", string(c.After.Kind)
	case c.After.Kind == absent:
		f.Change = "removed"
	case c.Before.sameContent(&c.After):
		f.Change = "mode"
	}
	return f
}

// ListOptions adjust [Store.List].
type ListOptions struct {
	// Limit is the most requests to list, if it is above 0.
	Limit int
	// Diffs, if set, adds a diff to each file.
	Diffs *Diffs
}

// List returns what requests changed, newest first. It warns of records that cannot be read.
func (s Store) List(ctx context.Context, q Query, options ListOptions) (entries []Entry, warning, err error) {
	s.pruneIfDue(ctx)
	release, err := s.hold(ctx, statefile.Share, lockWait)
	if err != nil {
		return nil, nil, err
	}
	defer release()
	stored := s.shelf()
	if options.Diffs != nil {
		stored.all() // a command with secrets may have written here from any workspace
	}
	entries, running := []Entry{}, s.running(ctx)
	for r, err := range stored.matching(ctx, q, running) {
		if err != nil {
			return nil, stored.damage, err
		}
		entry := Entry{
			ID: r.ID, Time: r.Started, Agent: r.Agent, Session: r.Session, Command: r.Command, Workspace: string(r.Workspace),
			State: "ended", Undoes: r.Undoes, Files: []File{},
		}
		if running(r) {
			entry.State = "running"
		} else if r.Unconfirmed {
			entry.State = "unconfirmed"
		}
		diff := s.differ(r, stored.records, options.Diffs)
		for _, c := range r.Changes {
			if q.selects(c.Path) {
				f := r.file(c)
				f.Diff = diff(c)
				entry.Files = append(entry.Files, f)
			}
		}
		if entries = append(entries, entry); len(entries) == options.Limit {
			break
		}
	}
	return entries, stored.damage, nil
}
