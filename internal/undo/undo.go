package undo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// Options adjust [Store.Undo].
type Options struct {
	DryRun bool
	// Force overwrites later work, which is saved first.
	Force bool
	// Protected lists guardexec's own files, which only Force touches.
	Protected []string
}

// Outcome is what an undo did, or would do.
type Outcome struct {
	// ID names the undo, which can be undone in turn. It is empty if nothing was changed.
	ID string `json:"id"`
	// Undoes and Command are those of the request that was undone.
	Undoes  string `json:"undoes"`
	Command string `json:"command"`
	// Unconfirmed is set if that request's end was never reported.
	Unconfirmed bool `json:"unconfirmed"`
	// Files are the changes that were taken back, and Left those that could not be.
	Files []File `json:"files"`
	Left  []File `json:"left"`
}

// ConflictError refuses an undo that would overwrite later work. Nothing has been changed.
type ConflictError struct {
	ID    string
	Files []File
}

func (e *ConflictError) Error() string {
	lines := []string{fmt.Sprintf("nothing was changed, since undoing %s could overwrite later work:", e.ID)}
	for _, f := range e.Files[:min(len(e.Files), maxListed)] {
		lines = append(lines, f.Path+": "+f.Note)
	}
	if more := len(e.Files) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(append(lines, "Undo the later requests first, choose other files with --path, or add --force, which saves what it overwrites."), "\n")
}

// Undo puts back what a request changed. Without an id that is the newest one that has ended.
func (s Store) Undo(ctx context.Context, q Query, options Options) (Outcome, error) {
	s.pruneIfDue(ctx)
	defer s.pruneIfDue(ctx)
	release, err := s.hold(ctx, statefile.Share, lockWait)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	if q.ID != "" {
		stored := s.shelf()
		only, err := q.find(stored)
		if err != nil {
			return Outcome{}, errors.Join(err, stored.damage)
		}
		q.Workspace = string(only.Workspace)
	}
	endTurn, err := s.takeTurn(ctx, q.Workspace)
	if err != nil {
		return Outcome{}, err
	}
	defer endTurn()

	stored := s.shelf()
	u := &undoing{Store: s, Options: options, query: q, records: stored.of(q.Workspace), running: s.running(ctx)}
	if stored.damage != nil && q.ID == "" {
		return Outcome{}, fmt.Errorf("%w\nThat may be the newest request, so name the one to undo", stored.damage)
	}
	for r, err := range stored.matching(ctx, q, u.running) {
		if err != nil {
			return Outcome{}, err
		}
		if q.ID != "" || !u.running(r) && r.ID == r.request() {
			u.target = r
			return u.run(ctx)
		}
	}
	return Outcome{}, fmt.Errorf("%w for any finished request within reach in this workspace; guardexec changes lists what there is", ErrNoRequest)
}

// undoing is one undo.
type undoing struct {
	Store
	Options
	query   Query
	records []*record
	running func(*record) bool
	target  *record

	// wanted is what is to be at each path, and now what is there, with its content saved.
	wanted, now files
	// moves gives the present place of each file that is to be renamed back.
	moves     map[name]name
	conflicts []File
	outcome   Outcome
}

func (u *undoing) run(ctx context.Context) (Outcome, error) {
	r := u.target
	if u.running(r) && !u.Force {
		return Outcome{}, fmt.Errorf("request %s is still running; wait for it or end it, or add --force", r.ID)
	}
	u.wanted, u.now, u.moves = files{}, files{}, map[name]name{}
	u.outcome = Outcome{Undoes: r.ID, Command: r.Command, Unconfirmed: r.Unconfirmed, Files: []File{}, Left: []File{}}
	killed := u.killedPaths()
	release, err := u.claim(ctx, r, killed...)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	u.choosePlainMoves()
	u.fetchLoans(r, u.wanted)
	u.choose()
	u.check()
	if len(u.conflicts) > 0 && !u.Force {
		return Outcome{}, &ConflictError{ID: r.ID, Files: u.conflicts}
	}
	if u.DryRun {
		return u.outcome, nil
	}
	for _, path := range killed {
		_ = unix.Unlink(draftOf(path)) // most have none
	}
	if len(u.wanted) == 0 {
		return u.outcome, nil
	}
	if r.open() && !u.running(r) {
		if err := u.closeUnconfirmed(r); err != nil {
			return Outcome{}, err
		}
	}
	own, err := u.announce(ctx)
	if err != nil {
		return Outcome{}, fmt.Errorf("nothing was changed: %w", err)
	}
	u.outcome.ID = own.ID
	failure := u.restore()
	if failure != nil {
		failure = fmt.Errorf("the undo stopped halfway: %w\nRun guardexec undo %s to go on, or guardexec undo %s to take back what it did", failure, r.ID, own.ID)
	}
	if u.settle(context.WithoutCancel(ctx), own, nil) == nil {
		own.Before, own.Ended = nil, time.Now()
		_ = u.write(own) // left open, it can be undone just as well
	}
	return u.outcome, failure
}

// killedPaths lists where an undo of this workspace that was killed may have left a draft.
func (u *undoing) killedPaths() (paths []name) {
	for _, other := range u.records {
		if other.Undoes != "" && other.Unconfirmed && other.Workspace == u.target.Workspace {
			paths = slices.AppendSeq(paths, maps.Keys(other.Plan.Named))
		}
	}
	return paths
}

// choose finds the paths that are not yet as they were, and saves what is there now.
func (u *undoing) choose() {
	for _, c := range u.target.Changes {
		// A chosen file needs the directories that were above it.
		above := c.Before.Kind == directory && c.After.Kind != directory &&
			slices.ContainsFunc(u.query.Paths, func(chosen string) bool { return c.Path.holds(name(chosen)) })
		if !u.query.selects(c.Path) && !above || u.wanted[c.Path] != nil {
			continue
		}
		if now := u.saveNow(c.Path); !now.same(&c.Before) {
			u.wanted[c.Path] = &c.Before
		}
	}
}

// choosePlainMoves finds the files that were moved to a free name and not touched since, whose
// old name is still free. Renaming those back replaces nothing, so it needs no copy and no sync of its own.
func (u *undoing) choosePlainMoves() {
	for _, c := range u.target.Changes {
		was := &c.Before
		if was.Kind != file || isRecent(was.Mtime, u.target.Started) || !u.query.selects(c.Path) {
			continue
		}
		to := u.target.movedTo(was)
		if to == nil || to.Before.Kind != absent || u.wanted[to.Path] != nil || !u.query.selects(to.Path) {
			continue
		}
		if now := look(to.Path); to.After.untouched(&now) && was.sameContent(&to.After) && was.Owner == now.Owner && was.Group == now.Group && look(c.Path).Kind == absent {
			u.moves[c.Path] = to.Path
			u.wanted[c.Path], u.now[c.Path] = was, &node{}
			u.wanted[to.Path], u.now[to.Path] = &to.Before, &to.After
		}
	}
}

func (u *undoing) saveNow(path name) *node {
	now := look(path)
	if now.Kind == file && now.Size <= u.fileLimit() {
		now.Recent = true
		_ = u.putFile(path, &now) // with no sum it counts as not kept
	}
	u.now[path] = &now
	return &now
}

// check notes the conflicts, and drops what cannot be done without a loss.
func (u *undoing) check() {
	r, departing := u.target, map[name]bool{}
	for _, from := range u.moves {
		departing[from] = true
	}
	for _, c := range r.Changes {
		if u.wanted[c.Path] == nil || c.Before.Kind != file || c.Before.kept() || u.now[c.Path].Kind == directory {
			continue
		}
		if to := r.movedTo(&c.Before); to != nil && !departing[to.Path] && u.wanted[to.Path] != nil && u.now[to.Path].sameFile(&c.Before) {
			u.moves[c.Path], departing[to.Path] = to.Path, true
		}
	}
	var lacking, removed []File
	for _, c := range r.Changes {
		want, now, f := u.wanted[c.Path], u.now[c.Path], r.file(c)
		if want == nil {
			continue
		}
		if f.Note = u.obstacle(c, departing[c.Path]); f.Note != "" {
			delete(u.wanted, c.Path)
			// What was to move here must then stay where it is.
			delete(u.wanted, u.moves[c.Path])
			if u.outcome.Left = append(u.outcome.Left, f); !f.Kept && c.After.Kind == absent {
				lacking = append(lacking, f)
			}
			continue
		}
		if f.Note = u.conflict(c); f.Note != "" {
			u.conflicts = append(u.conflicts, f)
		}
		if want.Kind == absent && now.Kind == file && !departing[c.Path] {
			removed = append(removed, f)
		}
	}
	for _, c := range r.Changes {
		if u.wanted[c.Path] != nil {
			u.outcome.Files = append(u.outcome.Files, r.file(c))
		}
	}
	// An archive, say, may be all that is left of a file that was not kept.
	for i := 0; len(lacking) > 0 && i < len(removed); i++ {
		removed[i].Note = "it may be all that is left of " + lacking[0].Path + ", which was not kept"
		u.conflicts = append(u.conflicts, removed[i])
	}
}

// obstacle says why a change cannot be taken back, even by force.
func (u *undoing) obstacle(c change, departing bool) string {
	want, now := &c.Before, u.now[c.Path]
	if want.sameContent(now) {
		return ""
	}
	switch _, moved := u.moves[c.Path]; {
	case want.Kind == file && want.Sum == "" && want.Commit != "" && !moved:
		return "no copy was kept, since git had it in commit " + want.Commit[:min(12, len(want.Commit))]
	case !want.kept() && !moved:
		return "no copy was kept"
	case !now.kept() && (!departing || moved):
		return "what is there now cannot be saved first; move it away"
	case want.Kind == file && !moved && u.get(io.Discard, want.Sum) != nil:
		return "its copy is damaged"
	}
	for dir := c.Path.parent(); want.Kind != absent && dir != dir.parent(); dir = dir.parent() {
		if above := u.wanted[dir]; above != nil && above.Kind == directory {
			continue
		}
		if there := look(dir); there.Kind == directory {
			break
		} else if there.Kind != absent {
			return u.target.shown(dir) + " is no longer a directory; move it away"
		}
	}
	if now.Kind == directory && want.Kind != absent && !u.willBeEmpty(c.Path) {
		return "a directory with other files is there now; move it away"
	}
	return ""
}

func (u *undoing) willBeEmpty(dir name) bool {
	entries, err := os.ReadDir(string(dir))
	return err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		path := dir + "/" + name(entry.Name())
		return u.wanted[path] == nil || entry.IsDir() && !u.willBeEmpty(path)
	})
}

// conflict says why taking a change back needs force.
func (u *undoing) conflict(c change) string {
	now := u.now[c.Path]
	switch {
	case slices.ContainsFunc(u.Protected, func(own string) bool { return name(own).holds(c.Path) }):
		return "guardexec depends on it"
	case now.Kind == absent, now.Kind == directory && (c.Before.Kind == directory || c.After.Kind == directory):
		return "" // no content is replaced
	case !now.same(&c.After):
		return "it has changed since"
	case c.Doubt != "":
		return c.Doubt
	}
	for _, other := range u.records {
		if other.open() && other != u.target && other.Plan.names(c.Path) && u.running(other) {
			return "request " + other.ID + ", which is still running, may write to it"
		}
	}
	return ""
}

// announce puts the undo on record, in the store and then in the audit log.
func (u *undoing) announce(ctx context.Context) (*record, error) {
	var id [8]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	words := []string{"guardexec", "undo", u.target.ID}
	for _, path := range u.query.Paths {
		words = append(words, "--path", u.target.shown(name(path)))
	}
	if u.Force {
		words = append(words, "--force")
	}
	own := &record{
		Version: formatVersion, ID: hex.EncodeToString(id[:]), Agent: u.query.Agent, Session: u.query.Session, Workspace: u.target.Workspace,
		Command: shellquote.Join(words), Secrets: u.target.Secrets, Undoes: u.target.ID, Started: time.Now(),
		Plan: plan{Named: byPath[root]{}}, Before: &snapshot{Named: files{}},
	}
	// An agent's host gives this process no session, yet the agent must be able to take its undo back.
	if !u.query.Confined {
		own.Agent, own.Session = cmp.Or(own.Agent, u.target.Agent), u.target.Session
	}
	var shown []string
	for _, path := range slices.Sorted(maps.Keys(u.wanted)) {
		own.Plan.Named[path], own.Before.Named[path] = root{Reach: itself}, u.now[path]
		if len(shown) < maxListed {
			shown = append(shown, u.target.shown(path))
		}
	}
	if err := u.write(own); err != nil {
		return nil, err
	}
	return own, auditlog.Append(ctx, u.settings, audit.Record{
		Event: audit.UndoApplied, RequestID: own.ID, Agent: u.query.Agent, Session: u.query.Session, Command: own.Command, By: u.query.By,
		Workspace: string(own.Workspace), Reason: fmt.Sprintf("puts back %d of the changes of request %s: %s", len(u.wanted), u.target.ID, strings.Join(shown, ", ")),
	})
}
