package undo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// A record is one request. It has Before while it is open, and Changes once it has ended.
type record struct {
	Version int `json:"v"`
	// ID is the request's. That of an exec approved at the gate has a dot and more after it.
	ID        string `json:"id"`
	Agent     string `json:"agent,omitempty"`
	Session   string `json:"session,omitempty"`
	Workspace name   `json:"workspace,omitempty"`
	// Command has its tokens masked.
	Command string `json:"command"`
	// Secrets is set if the command was given any, and so may have written them.
	Secrets bool `json:"secrets,omitempty"`
	// Undoes is set for an undo.
	Undoes  string    `json:"undoes,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Hooked is set if the caller carries the request out, and may never report its end.
	Hooked bool `json:"hooked,omitempty"`
	// Tool is set for an agent's file tool, which takes no time.
	Tool bool `json:"tool,omitempty"`
	// Unconfirmed is set if Changes were worked out without word of the end.
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	Plan    plan      `json:"plan"`
	Before  *snapshot `json:"before,omitempty"`
	Changes []change  `json:"changes,omitempty"`

	// arrivals finds a change by the inode that it left at its path.
	arrivals map[uint64]*change
}

type change struct {
	Path   name `json:"path"`
	Before node `json:"before"`
	After  node `json:"after"`
	// Doubt says why the change may be somebody else's.
	Doubt string `json:"doubt,omitempty"`
}

func (r *record) open() bool { return r.Ended.IsZero() }

// request is the id of the request that the record is, or is a part of.
func (r *record) request() string {
	id, _, _ := strings.Cut(r.ID, ".")
	return id
}

func (s Store) recordFile(id string) string { return s.path(recordsDir, filepath.Base(id)+".json") }

func (s Store) read(id string) (*record, error) {
	data, err := os.ReadFile(s.recordFile(id))
	if err != nil {
		return nil, err
	}
	var r record
	if err := json.Unmarshal(data, &r); r.Version > formatVersion {
		return nil, fmt.Errorf("%s has format version %d, and %w", s.recordFile(id), r.Version, errNewer)
	} else if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", s.recordFile(id), err)
	}
	return &r, nil
}

var errNewer = errors.New("needs a newer guardexec")

func (s Store) write(r *record) error {
	if !r.open() && len(r.Changes) == 0 {
		return os.Remove(s.recordFile(r.ID))
	}
	if err := statefile.SyncDir(s.path(objectsDir)); err != nil {
		return err
	}
	if err := s.writeJSON(s.recordFile(r.ID), r, true); err != nil {
		return err
	}
	s.appendLine(journalFile, fmt.Sprint(time.Now().UnixNano(), " ", r.ID))
	return statefile.SyncDir(s.path(recordsDir))
}

// readAll returns the records, newest first, and an error for those that cannot be read.
// Those of an earlier reading that were closed are not read again, since they no longer change.
func (s Store) readAll(earlier ...*record) ([]*record, error) {
	closed := map[string]*record{}
	for _, r := range earlier {
		if !r.open() {
			closed[r.ID] = r
		}
	}
	entries, _ := os.ReadDir(s.path(recordsDir)) // it is made by the first save
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = strings.TrimSuffix(entry.Name(), ".json")
	}
	return s.readEach(ids, closed)
}

func (s Store) readEach(ids []string, known map[string]*record) (records []*record, failure error) {
	for _, id := range ids {
		if r := known[id]; r != nil {
			records = append(records, r)
		} else if r, err := s.read(id); err == nil {
			records = append(records, r)
		} else if !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
	}
	slices.SortFunc(records, func(a, b *record) int { return b.Started.Compare(a.Started) })
	return records, failure
}

// journalTail is how much of the journal is read, and survives pruning: some 7,000 lines.
const journalTail = 256 << 10

func (s Store) readJournal() []byte {
	journal, err := os.Open(s.path(journalFile))
	if err != nil {
		return nil
	}
	defer func() { _ = journal.Close() }()
	_, _ = journal.Seek(-journalTail, io.SeekEnd) // a shorter one is read from its start
	data, _ := io.ReadAll(journal)
	return data
}

// overlapping returns the other records that were written since r began, newest first.
func (s Store) overlapping(r *record) []*record {
	var ids []string
	for _, line := range slices.Backward(strings.Split(string(s.readJournal()), "\n")) {
		stamp, id, _ := strings.Cut(line, " ")
		if at, err := strconv.ParseInt(stamp, 10, 64); err == nil && at < r.Started.UnixNano() {
			break
		} else if err == nil && id != r.ID {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	records, _ := s.readEach(slices.Compact(ids), nil) // listing reports a damaged one
	return records
}
