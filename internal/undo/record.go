package undo

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	s.appendLine(journalFile, r.journalLine(time.Now()))
	return statefile.SyncDir(s.path(recordsDir))
}
