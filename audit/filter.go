package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// BadRecord is a line that is not what the log should have there.
type BadRecord struct {
	// Place is the file and line, or the stream and message.
	Place string
	// Seq is the record that belongs there, or 0 if that is not known.
	Seq     uint64
	Problem string
}

func (b *BadRecord) Error() string {
	if b.Seq == 0 {
		return fmt.Sprintf("bad record at %s: %s", b.Place, b.Problem)
	}
	return fmt.Sprintf("bad record %d at %s: %s", b.Seq, b.Place, b.Problem)
}

// Entry is a record and the line that holds it.
type Entry struct {
	Record
	Line Line `json:"-"`
}

// Filter selects records. Its zero value selects all.
type Filter struct {
	// Since is inclusive and Until is not.
	Since, Until         time.Time
	Host, Agent, Session string
	Verdict              string
	// Rule and Event also select what lies below them: "git" selects "git.push".
	Rule, Event string
	// RequestID is the start of a request's id, or of its approval's or job's.
	RequestID string
}

// Matches reports whether record passes every part of the filter.
func (f Filter) Matches(record *Record) bool {
	equal := func(wanted, value string) bool { return wanted == "" || wanted == value }
	hasRule := func(finding Finding) bool { return isUnder(finding.Rule, f.Rule) }
	hasID := func(id string) bool { return strings.HasPrefix(id, f.RequestID) }
	return f.covers(record.Time) &&
		equal(f.Host, record.Host) && equal(f.Agent, record.Agent) && equal(f.Session, record.Session) &&
		equal(f.Verdict, record.Verdict) && isUnder(string(record.Event), f.Event) &&
		(f.Rule == "" || slices.ContainsFunc(record.Findings, hasRule) || slices.ContainsFunc(record.Shadow, hasRule)) &&
		(hasID(record.RequestID) || hasID(record.ApprovalID) || hasID(record.JobID))
}

func (f Filter) covers(t time.Time) bool {
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

func isUnder(name, parent string) bool {
	rest, found := strings.CutPrefix(name, parent)
	return found && (parent == "" || rest == "" || rest[0] == '.')
}

// Select returns the records among lines that match. It does not check the
// chain. A line that is no record is a *BadRecord error, after which reading
// may go on; any other error ends it.
func (f Filter) Select(lines Lines) iter.Seq2[*Entry, error] {
	clues := f.clues()
	return func(yield func(*Entry, error) bool) {
		for line, err := range lines {
			var entry *Entry
			if err == nil {
				entry, err = f.decode(line, clues)
			}
			if (entry != nil || err != nil) && !yield(entry, err) {
				return
			}
		}
	}
}

// decode returns nil for a record that does not match. Most of those are known
// without decoding them, which is the cost of reading.
func (f Filter) decode(line Line, clues [][]byte) (*Entry, error) {
	link, err := readLink(line.Data)
	if errors.Is(err, errNewer) {
		return nil, fmt.Errorf("the record at %s: %w", line.Place(), err)
	}
	lacks := func(clue []byte) bool { return !bytes.Contains(line.Data, clue) }
	if err == nil && (!f.covers(link.Time) || slices.ContainsFunc(clues, lacks)) {
		return nil, nil
	}
	entry := &Entry{Line: line}
	if err != nil || json.Unmarshal(line.Data, &entry.Record) != nil {
		return nil, &BadRecord{Place: line.Place(), Seq: link.Seq, Problem: unreadable(line)}
	}
	if !f.Matches(&entry.Record) {
		return nil, nil
	}
	return entry, nil
}

// clues returns bytes that every matching line holds.
func (f Filter) clues() [][]byte {
	var clues [][]byte
	for _, value := range []string{f.Host, f.Agent, f.Session, f.Verdict, f.Rule, f.Event, f.RequestID} {
		if value != "" && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) }) {
			clues = append(clues, []byte(`"`+value))
		}
	}
	return clues
}

func unreadable(line Line) string {
	if line.Torn {
		return "it is torn, as by a crash or a full disk; the next record written will replace it and say so"
	}
	return "it is not an audit record"
}
