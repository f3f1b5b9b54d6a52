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
	Place string `json:"place"`
	// Seq is the record that belongs there, or 0 if that is not known.
	Seq     uint64 `json:"seq,omitempty"`
	Problem string `json:"problem"`
	// Verify sets Log and Host where it knows them, and ID for VerifyOptions.Accepted.
	Log  string `json:"log,omitempty"`
	Host string `json:"host,omitempty"`
	ID   string `json:"id,omitempty"`
	// Outdated is set if the log may be sound, but no longer has the record that a checkpoint names.
	Outdated bool `json:"outdated,omitempty"`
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
	Since, Until time.Time
	// Host also selects what that machine shipped of the time when it had another name.
	Host           string
	Agent, Session string
	Verdict        string
	// Rule and Event also select what lies below them: "git" selects "git.push".
	Rule, Event string
	// RequestID is the start of a request's id, or of its approval's or job's.
	// The latter two select that request from its first mention of them on.
	RequestID string
}

// matches reports whether record passes every part of the filter but the id.
func (f Filter) matches(record *Record) bool {
	equal := func(wanted, value string) bool { return wanted == "" || wanted == value }
	hasRule := func(finding Finding) bool { return isUnder(finding.Rule, f.Rule) }
	return f.covers(record.Time) &&
		equal(f.Host, record.Host) && equal(f.Agent, record.Agent) && equal(f.Session, record.Session) &&
		equal(f.Verdict, record.Verdict) && isUnder(string(record.Event), f.Event) &&
		(f.Rule == "" || slices.ContainsFunc(record.Findings, hasRule) || slices.ContainsFunc(record.Shadow, hasRule))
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
	return func(yield func(*Entry, error) bool) {
		s := selection{Filter: f, related: map[string]bool{}}
		for line, err := range lines {
			var entry *Entry
			if err == nil {
				entry, err = s.decode(line)
			}
			if (entry != nil || err != nil) && !yield(entry, err) {
				return
			}
		}
	}
}

// selection is a filter at work.
type selection struct {
	Filter
	// related holds the requests that have used the approval or job asked for.
	related map[string]bool
}

// SentBy reports whether the line reached the fleet's stream under a machine's name.
func (l Line) SentBy(host string) bool { return host != "" && l.Sender == SubjectToken(host) }

// decode returns nil for a record that does not match.
func (s selection) decode(line Line) (*Entry, error) {
	if line.SentBy(s.Host) {
		s.Host = ""
	}
	// With nothing to rule out, the link is read first only to say what is wrong with a line.
	if s.Filter == (Filter{}) {
		if entry := (&Entry{Line: line}); json.Unmarshal(line.Data, &entry.Record) == nil && entry.isKnown() {
			return entry, nil
		}
	}
	link, err := readLink(line.Data)
	if errors.Is(err, errNewer) {
		return nil, fmt.Errorf("the record at %s: %w", line.place(), err)
	}
	if err == nil && !line.Torn && (!s.covers(link.Time) || !s.mayMatch(line.Data)) {
		return nil, nil
	}
	entry := &Entry{Line: line}
	if err != nil || json.Unmarshal(line.Data, &entry.Record) != nil {
		return nil, &BadRecord{Place: line.place(), Seq: link.Seq, Problem: unreadable(line)}
	}
	if !s.hasID(&entry.Record) || !s.matches(&entry.Record) {
		return nil, nil
	}
	return entry, nil
}

func (s selection) hasID(record *Record) bool {
	if strings.HasPrefix(record.RequestID, s.RequestID) || s.related[record.RequestID] {
		return true
	}
	uses := strings.HasPrefix(record.ApprovalID, s.RequestID) || strings.HasPrefix(record.JobID, s.RequestID)
	if uses && record.RequestID != "" {
		s.related[record.RequestID] = true
	}
	return uses
}

// mayMatch rules out most lines without decoding them, which is the cost of reading.
func (s selection) mayMatch(line []byte) bool {
	holds := func(value string) bool {
		mayBeEscaped := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
		return value == "" || mayBeEscaped || bytes.Contains(line, []byte(value))
	}
	if s.RequestID != "" {
		_, rest, _ := bytes.Cut(line, []byte(`"requestId":"`))
		id, _, _ := bytes.Cut(rest, []byte(`"`))
		return s.related[string(id)] || holds(s.RequestID)
	}
	return holds(s.Host) && holds(s.Agent) && holds(s.Session) && holds(s.Verdict) && holds(s.Rule) && holds(s.Event)
}

func unreadable(line Line) string {
	if line.Torn {
		return "it is torn, as by a crash or a full disk; the next record written will replace it and say so"
	}
	return "it is not an audit record"
}
