package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	bookVersion = 1
	// memory is how long an entry is kept, which is as long as a request can be pending.
	memory     = config.MaxExpiry
	maxEntries = 1000
)

// book is the file in which a caller notes which member has what. It only
// routes: nothing in it is trusted, and losing it loses no job or approval.
type book string

type pages struct {
	Version  int       `json:"v"`
	Contacts []Contact `json:"contacts"`
	Notes    []note    `json:"notes"`
}

// note says that a member has a job, or an approval request.
type note struct {
	Node    string    `json:"node"`
	Member  string    `json:"member"`
	Time    time.Time `json:"time"`
	Session string    `json:"session,omitempty"`
	Job     string    `json:"job,omitempty"`
	// Subject is a hash that the retries of the request behind Approval share.
	Approval string `json:"approval,omitempty"`
	Subject  string `json:"subject,omitempty"`
}

func (c Caller) book() book { return book(filepath.Join(c.Config.Dirs.State, "nodes.json")) }

// read starts afresh after damage, but not over the work of a newer build.
func (b book) read() (pages, error) {
	var known pages
	data, err := os.ReadFile(string(b))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return pages{}, err
	case json.Unmarshal(data, &known) != nil && known.Version <= bookVersion:
		return pages{}, nil
	case known.Version > bookVersion:
		return pages{}, fmt.Errorf("%s has format version %d, and this build reads version %d", b, known.Version, bookVersion)
	}
	return known, nil
}

// notes returns the notes that match, newest first.
func (b book) notes(match func(note) bool) []note {
	known, _ := b.read() // without notes, every member is asked
	slices.Reverse(known.Notes)
	return slices.DeleteFunc(known.Notes, func(n note) bool { return !match(n) })
}

// update is done if it can be: an order must not fail for want of a note.
func (b book) update(ctx context.Context, change func(*pages)) {
	unlock, err := statefile.Lock(context.WithoutCancel(ctx), string(b)+".lock", 5*time.Second)
	if err != nil {
		return
	}
	defer unlock()
	known, err := b.read()
	if err != nil {
		return
	}
	change(&known)
	known.Version = bookVersion
	known.Contacts = recent(known.Contacts, func(c Contact) time.Time { return c.LastContact })
	known.Notes = recent(known.Notes, func(n note) time.Time { return n.Time })
	if data, err := json.Marshal(known); err == nil {
		_ = statefile.Replace(string(b), append(data, '\n'), 0o600)
	}
}

func recent[T any](entries []T, written func(T) time.Time) []T {
	entries = slices.DeleteFunc(entries, func(entry T) bool { return time.Since(written(entry)) > memory })
	return entries[max(0, len(entries)-maxEntries):]
}

func (p *pages) meet(member Member) {
	p.Contacts = append(slices.DeleteFunc(p.Contacts, func(c Contact) bool { return c.is(member) }), Contact{member, time.Now().UTC()})
}

func (c *Client) note(ctx context.Context, entry note) {
	entry.Node, entry.Member, entry.Session, entry.Time = c.Member.Name, c.Member.ID, c.caller.Session, time.Now().UTC()
	c.caller.book().update(ctx, func(known *pages) { known.add(entry) })
}

// add replaces a note that says the same, so that the retries of one request cannot crowd out the rest.
func (p *pages) add(entry note) {
	p.Notes = append(slices.DeleteFunc(p.Notes, func(n note) bool { n.Time = entry.Time; return n == entry }), entry)
}

// NoteJob remembers that this member has a job.
func (c *Client) NoteJob(ctx context.Context, id string) { c.note(ctx, note{Job: id}) }

// NoteApproval remembers that this member has asked for approval of a subject.
func (c *Client) NoteApproval(ctx context.Context, subject, id string) {
	c.note(ctx, note{Approval: id, Subject: subject})
}
