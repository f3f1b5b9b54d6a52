package undo

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config"
)

// maxMade bounds the paths that are remembered for a session, and those looked at below a directory.
const maxMade = 5000

// Made is what a session's earlier requests have created.
type Made struct {
	Version int `json:"v"`
	// Paths gives for each the latest time of a change that was the session's own.
	Paths byPath[int64] `json:"paths"`
}

// MadeBy reads one small file. A caller with no session has made nothing.
func MadeBy(settings *config.Config, agent, session string) Made {
	var made Made
	if session != "" && settings.Undo.Enabled {
		if data, err := os.ReadFile(madeFile(settings, agent, session)); err == nil && json.Unmarshal(data, &made) == nil && made.Version == formatVersion && made.Paths != nil {
			return made
		}
	}
	return Made{Version: formatVersion, Paths: byPath[int64]{}}
}

func madeFile(settings *config.Config, agent, session string) string {
	return filepath.Join(settings.Dirs.UndoDir(), "sessions", keyOf(agent+"\x00"+session))
}

func keyOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Has reports whether the session created what is at a real, absolute path, and nobody else
// has changed it since. For a directory this must hold for all that is in it. A file that
// the session only moved there is not its own.
func (m Made) Has(path string) bool {
	if _, listed := m.Paths[name(path)]; !listed {
		return false
	}
	return filepath.WalkDir(path, func(below string, _ fs.DirEntry, err error) error {
		var st unix.Stat_t
		if err != nil || unix.Lstat(below, &st) != nil || !m.owns(name(below), new(nodeOf(name(below), &st))) {
			return fs.ErrNotExist
		}
		return nil
	}) == nil
}

func (m Made) owns(path name, n *node) bool {
	until, listed := m.Paths[path]
	return listed && n.Ctime <= until
}

// noteMade credits the session with what a request has created. A failure only costs that credit.
func (s Store) noteMade(r *record) {
	s.updateMade(r, func(made Made) {
		// What was somebody else's stays so under a new name.
		inodes, sums := map[uint64]bool{}, map[string]bool{}
		for _, c := range r.Changes {
			if c.Before.Kind == file && !made.owns(c.Path, &c.Before) {
				inodes[c.Before.Inode], sums[c.Before.Sum] = true, true
			}
		}
		for _, c := range r.Changes {
			own := c.Before.Kind == absent || made.owns(c.Path, &c.Before)
			moved := c.After.Kind == file && (inodes[c.After.Inode] || c.After.Size > 0 && sums[c.After.Sum])
			if delete(made.Paths, c.Path); own && !moved && c.Doubt == "" && c.After.Kind != absent && !c.After.Unread {
				made.Paths[c.Path] = c.After.Ctime
			}
		}
	})
}

// toolDelay is how soon after its hook an agent's file tool is taken to have written.
const toolDelay = 10 * time.Second

// expectMade is noteMade ahead of time, for a file tool, whose end nobody reports.
func (s Store) expectMade(r *record, written []name) {
	s.updateMade(r, func(made Made) {
		for _, path := range written {
			if now := look(path); now.Kind == absent || made.owns(path, &now) {
				until := r.Started.Add(toolDelay).UnixNano()
				made.Paths[path] = until
				for dir := path.parent(); look(dir).Kind == absent; dir = dir.parent() {
					made.Paths[dir] = until
				}
			}
		}
	})
}

func (s Store) updateMade(r *record, update func(Made)) {
	if r.Session == "" {
		return
	}
	made := MadeBy(s.settings, r.Agent, r.Session)
	was := maps.Clone(made.Paths)
	update(made)
	maps.DeleteFunc(made.Paths, func(name, int64) bool { return len(made.Paths) > maxMade })
	if !maps.Equal(was, made.Paths) {
		_ = s.writeJSON(madeFile(s.settings, r.Agent, r.Session), made, false)
	}
}
