package undo

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// maxListed bounds the paths in a policy's input, a result and a message.
const maxListed = 10

// Unsaved lists what a request names and could not be kept. It writes nothing.
func (s Store) Unsaved(input policy.Input, within workspace.Workspace) []policy.Unsaved {
	if !s.settings.Undo.Enabled || input.Request.Intercepted {
		return nil
	}
	p := planOf(input.Facts, within)
	if maps.DeleteFunc(p.Named, func(_ name, r root) bool { return !r.vital }); len(p.Named) == 0 {
		return nil
	}
	look := s.survey(p)
	defer look.git.Close()
	if look.walkNamed(nil); len(look.lost) == 0 {
		look.choose()
	}
	return look.lost[:min(len(look.lost), maxListed)]
}

// Request is what is about to start.
type Request struct {
	ID        string
	Input     policy.Input
	Workspace workspace.Workspace
	// Hooked is set if the caller carries it out.
	Hooked bool
	// Warned is set if the policy was told that something cannot be saved.
	Warned bool
}

// Begin saves what a request may change. It fails only if something that the request
// names is not saved, although the policy was told that it could be.
func (s Store) Begin(ctx context.Context, request Request) error {
	asked := request.Input.Request
	if !s.settings.Undo.Enabled {
		return nil
	}
	p := planOf(request.Input.Facts, request.Workspace)
	if p.empty() {
		return nil
	}
	command := tokenmask.Inherited(request.Input.Facts.Inherited).Hider()(tokenmask.Text(asked.Command))
	r := &record{
		Version: formatVersion, ID: request.ID, Agent: asked.Agent, Session: asked.Session, Workspace: name(request.Workspace.Root),
		Command: brief.Text(command), Secrets: len(asked.SecretRefs) > 0, Started: time.Now(), Plan: p,
		Hooked: request.Hooked, Tool: asked.Tool != "",
	}
	if asked.Intercepted {
		r.ID += "." + strings.ToLower(rand.Text()[:4])
	}
	lost := s.begin(ctx, r)
	if r.Tool {
		var written []name
		for _, command := range request.Input.Facts.Commands {
			for _, path := range command.Writes {
				written = append(written, name(path.Path))
			}
		}
		s.expectMade(r, written)
	}
	s.pruneIfDue(ctx)
	if len(lost) > 0 && !request.Warned && !asked.Intercepted {
		return fmt.Errorf("%s could not be saved for undo: %s. Try again, make room in %s, or have a person set undo.enabled = false",
			lost[0].Path, lost[0].Reason, s.settings.Dirs.State)
	}
	return nil
}

// lastBegun spares a process that also sees the end from reading the listing again.
var lastBegun atomic.Pointer[record]

// begin writes an open record, and returns the vital files that are not in it.
func (s Store) begin(ctx context.Context, r *record) []policy.Unsaved {
	saving := s.survey(r.Plan)
	defer saving.git.Close()
	release, err := s.hold(ctx, statefile.Share, lockWait)
	if err == nil {
		defer release()
		if r.Before, err = saving.take(ctx, nil); err != nil {
			r.Before.Scans, r.Plan.Scanned = nil, nil // what is named may still fit
		}
		if err = s.write(r); err == nil {
			lastBegun.Store(r)
			return saving.lost
		}
		// The survey knows what matters. Deleting the rest is how a disk is freed.
		if statefile.DiskIsFull(err) && s.freeSpace() <= reserve {
			for _, w := range saving.wanted {
				saving.forgo(w, s.noSpace()) // the disk has filled since it was chosen, and no record leads to its copy
			}
			return saving.lost
		}
	}
	for path, r := range r.Plan.Named {
		if now := look(path); now.Kind != directory {
			saving.forgo(wanted{path: path, node: &now, vital: r.vital}, err.Error())
		} else if r.vital {
			saving.lose(path, err.Error())
		}
	}
	return saving.lost
}

// End closes a request's record, and tells what it removed or overwrote. After an
// error the record stays open, and can still be undone.
func (s Store) End(ctx context.Context, id string) (*api.Changes, error) {
	if _, err := os.Stat(s.recordFile(id)); err != nil {
		return nil, nil // it could change nothing
	}
	defer s.pruneIfDue(ctx)
	release, err := s.hold(ctx, statefile.Share, lockWait)
	if err != nil {
		return nil, err
	}
	defer release()
	r, err := s.read(id)
	if err != nil || !r.open() {
		return nil, ignoreMissing(err)
	}
	if own := lastBegun.Load(); own != nil && own.ID == id && own.Started.Equal(r.Started) && lastBegun.CompareAndSwap(own, nil) {
		r.Before = own.Before
	}
	others := s.overlapping(r)
	if err := s.settle(ctx, r, others); err != nil {
		return nil, err
	}
	for _, part := range slices.Backward(others) {
		if part.request() == id && part.open() {
			if err := s.absorb(ctx, r, part, others); err != nil {
				return nil, err
			}
		}
	}
	r.Before, r.Ended = nil, time.Now()
	if err := s.write(r); err != nil {
		return nil, err
	}
	s.noteMade(r)
	return r.report(), nil
}

func ignoreMissing(err error) error {
	if os.IsNotExist(err) {
		return nil
	}
	return err
}

// absorb closes the record of an exec that was approved at the gate. Its request takes over the
// paths that only the exec looked at. It remains where it alone has what a file held at that moment.
func (s Store) absorb(ctx context.Context, r, part *record, others []*record) error {
	if err := s.settle(ctx, part, others); err != nil {
		return err
	}
	part.Changes = slices.DeleteFunc(part.Changes, func(c change) bool {
		at, listed := slices.BinarySearchFunc(r.Changes, c.Path, func(c change, path name) int { return strings.Compare(string(c.Path), string(path)) })
		if listed {
			return c.Before.Kind != file || r.Changes[at].Before.same(&c.Before)
		}
		if before, known := r.Before.at(r.Plan, c.Path); known && !before.Output {
			return c.Before.Kind != file
		}
		r.Changes = slices.Insert(r.Changes, at, c)
		return true
	})
	part.Before, part.Ended = nil, time.Now()
	return s.write(part)
}

// report is nil unless content was removed or overwritten.
func (r *record) report() *api.Changes {
	report := api.Changes{Removed: []string{}, Overwritten: []string{}, NotKept: []string{}, Undo: "guardexec undo " + r.ID}
	add := func(list *[]string, path name) {
		if len(*list) < maxListed {
			*list = append(*list, brief.Name(r.shown(path)))
		} else {
			report.More++
		}
	}
	for _, c := range r.Changes {
		switch {
		case c.Before.Kind == absent, c.Before.Kind == directory && !c.Before.Unread, c.Before.sameContent(&c.After):
		case !c.recoverable(r):
			add(&report.NotKept, c.Path)
		case c.After.Kind == absent:
			add(&report.Removed, c.Path)
		default:
			add(&report.Overwritten, c.Path)
		}
	}
	if len(report.Removed)+len(report.Overwritten)+len(report.NotKept) == 0 {
		return nil
	}
	return &report
}

// recoverable reports whether what was at the path is kept, or was only moved or given another mode.
func (c change) recoverable(r *record) bool {
	return c.Before.kept() || c.Before.Commit != "" || c.Before.sameContent(&c.After) || c.Before.Kind == file && r.movedTo(&c.Before) != nil
}

// movedTo returns the change that a file was moved to, or nil.
func (r *record) movedTo(n *node) *change {
	if r.arrivals == nil {
		r.arrivals = map[uint64]*change{}
		for i := range r.Changes {
			if c := &r.Changes[i]; c.After.Kind == file && c.Before.Kind != directory && !c.Before.sameFile(&c.After) {
				r.arrivals[c.After.Inode] = c
			}
		}
	}
	if c := r.arrivals[n.Inode]; c != nil && c.After.sameFile(n) {
		return c
	}
	return nil
}

// shown is a path as a person would write it from the top of the workspace.
func (r *record) shown(path name) string {
	if rest, inside := strings.CutPrefix(string(path), string(r.Workspace)+"/"); inside && r.Workspace != "" {
		return rest
	}
	return string(path)
}
