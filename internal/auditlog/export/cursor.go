// Package export writes audit records out in runs, each of which begins where
// the last one ended.
package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	cursorVersion = 1
	ofLog         = "log"
	ofFleet       = "fleet"
)

// cursor is the stored place of an export. It goes by the order of arrival,
// never by a record's time, so a record that comes late is still ahead of it.
type cursor struct {
	Version int    `json:"v"`
	Source  string `json:"source"`

	// Record is the last one read of this machine's log, and Logs holds the ids that the log has had.
	Record audit.Stamp `json:"record,omitzero"`
	Logs   []string    `json:"logs,omitempty"`

	// Message is the last one read of the stream that was created at Stream. Sum is its SHA-256, if known.
	Stream  time.Time `json:"stream,omitzero"`
	Message uint64    `json:"message,omitempty"`
	Sum     string    `json:"sum,omitempty"`

	// Writing is set while a run may have written past this place, so one that was killed leaves it.
	Writing *mark `json:"writing,omitempty"`
}

// mark is the output's size at the cursor's place. It is zero for what is no file.
type mark struct {
	Inode uint64 `json:"inode,omitempty"`
	Size  int64  `json:"size,omitempty"`
}

// behindLinks returns the file that path names, which need not exist yet.
// Saving to a link would replace it, and leave that file behind.
func behindLinks(path string) string {
	const mostLinks = 40
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

// loadCursor takes a missing or empty file for the start of an export.
func loadCursor(path, source string) (stored cursor, err error) {
	data, err := textfile.Read(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(data)) == 0 {
		return cursor{Version: cursorVersion, Source: source}, nil
	} else if err != nil {
		return cursor{}, err
	}
	unreadable := json.Unmarshal(data, &stored)
	switch {
	case stored.Version > cursorVersion:
		err = fmt.Errorf("%s has format %d and this build knows %d: upgrade guardexec", path, stored.Version, cursorVersion)
	case unreadable != nil || stored.Version < 1 || stored.Source != ofLog && stored.Source != ofFleet:
		err = fmt.Errorf("%s is not an export's cursor; restore it, or name a new file to export everything again", path)
	case stored.Source != source:
		err = fmt.Errorf("%s is the cursor of an export %s --fleet", path, map[string]string{ofLog: "without", ofFleet: "with"}[stored.Source])
	}
	return stored, err
}

func (c cursor) save(path string) error {
	data, err := json.Marshal(c)
	if err == nil {
		err = statefile.Replace(path, append(data, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("saving the cursor: %w", err)
	}
	return nil
}
