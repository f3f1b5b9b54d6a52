package undo

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config"
)

// maxMade bounds the paths that are remembered for a session, and those looked at below a directory.
const maxMade = 5000

// Made is what a session's earlier requests have created.
type Made struct {
	Version int `json:"v"`
	// Paths gives for each the latest time of a change that was the session's own.
	Paths map[name]int64 `json:"paths"`
}

// MadeBy reads one small file. A caller with no session has made nothing.
func MadeBy(settings *config.Config, agent, session string) Made {
	var made Made
	if session != "" && settings.Undo.Enabled {
		if data, err := os.ReadFile(madeFile(settings, agent, session)); err == nil && json.Unmarshal(data, &made) == nil && made.Version == 1 {
			return made
		}
	}
	return Made{Version: 1, Paths: map[name]int64{}}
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
