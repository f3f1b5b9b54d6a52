package undo

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A mention is a line of the journal, which tells of a record without reading it. It is only
// a hint: a record that has none, or none with a home, is read by all.
type mention struct {
	id string
	// written is in nanoseconds since 1970.
	written int64
	// home stands for the workspace. A request that guardexec may be running concerns all, and has none.
	home string
}

const homeLength = 8

func homeOf(workspace name) string { return keyOf(string(workspace))[:homeLength] }

func (r *record) journalLine(written time.Time) string {
	if r.open() && !r.Hooked {
		return fmt.Sprint(written.UnixNano(), " ", r.ID)
	}
	return fmt.Sprint(written.UnixNano(), " ", r.ID, " ", homeOf(r.Workspace))
}

// journalTail is how much of the journal is read: some 7,000 lines.
const journalTail = 320 << 10

// journal yields the mentions, newest first. A line that a full disk has cut short has no home.
func (s Store) journal(yield func(mention) bool) {
	journal, err := os.Open(s.path(journalFile))
	if err != nil {
		return
	}
	defer func() { _ = journal.Close() }()
	_, short := journal.Seek(-journalTail, io.SeekEnd)
	data, _ := io.ReadAll(journal)
	lines := strings.Split(string(data), "\n")
	if short == nil {
		lines = lines[1:] // it may be the end of a line
	}
	for _, line := range slices.Backward(lines) {
		stamp, rest, _ := strings.Cut(line, " ")
		id, home, _ := strings.Cut(rest, " ")
		if len(home) != homeLength {
			home = ""
		}
		if at, err := strconv.ParseInt(stamp, 10, 64); err == nil && !yield(mention{id, at, home}) {
			return
		}
	}
}

// rewriteJournal leaves a line for each record. The caller holds the store alone.
func (s Store) rewriteJournal(records []*record) error {
	written := func(r *record) time.Time { return cmp.Or(r.Ended, r.Started) }
	slices.SortFunc(records, func(a, b *record) int { return written(a).Compare(written(b)) })
	var lines []byte
	for _, r := range records {
		lines = fmt.Appendln(lines, r.journalLine(written(r)))
	}
	return os.WriteFile(s.path(journalFile), lines, 0o600)
}

// overlapping returns the other records that were written since r began, newest first.
func (s Store) overlapping(r *record) []*record {
	since := shelf{Store: s, unread: map[string]mention{}}
	for m := range s.journal {
		if m.written < r.Started.UnixNano() {
			break
		} else if m.id != r.ID {
			since.unread[m.id] = m
		}
	}
	return since.all() // listing reports a damaged one
}

// A shelf reads records when they are first needed. Its methods return
// all that it has read so far, newest first, so they may return more than was asked for.
type shelf struct {
	Store
	unread  map[string]mention
	records []*record
	// damage names the records that could not be read.
	damage error
}

func (s Store) shelf() *shelf {
	entries, _ := os.ReadDir(s.path(recordsDir)) // it is made by the first save
	unread := make(map[string]mention, len(entries))
	for _, entry := range entries {
		unread[strings.TrimSuffix(entry.Name(), ".json")] = mention{}
	}
	for m := range s.journal {
		if newer, stored := unread[m.id]; stored && newer.id == "" {
			unread[m.id] = m
		}
	}
	return &shelf{Store: s, unread: unread}
}

func (s *shelf) load(needed func(id string, m mention) bool) []*record {
	var found []*record
	for id, m := range s.unread {
		if !needed(id, m) {
			continue
		}
		delete(s.unread, id)
		if r, err := s.read(id); err == nil {
			found = append(found, r)
		} else if !errors.Is(err, fs.ErrNotExist) {
			s.damage = errors.Join(s.damage, err)
		}
	}
	if len(found) > 0 {
		s.records = append(found, s.records...) // a new slice, since a caller may be going through the last
		slices.SortFunc(s.records, func(a, b *record) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.ID, b.ID)) })
	}
	return s.records
}

func (s *shelf) all() []*record { return s.load(func(string, mention) bool { return true }) }

// of reads a workspace's records, and those of all requests that may be running.
func (s *shelf) of(workspace string) []*record {
	home := homeOf(name(workspace))
	return s.load(func(_ string, m mention) bool { return m.home == "" || m.home == home })
}

func (s *shelf) since(start time.Time) []*record {
	return s.load(func(_ string, m mention) bool { return m.written >= start.UnixNano() })
}

func (s *shelf) startingWith(prefix string) []*record {
	return s.load(func(id string, _ mention) bool { return strings.HasPrefix(id, strings.ToLower(prefix)) })
}
