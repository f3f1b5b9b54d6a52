package bwrap

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// sessionLifetime is how long an unused session keeps its temp directory.
const sessionLifetime = 24 * time.Hour

// Session is what the commands of one agent, session and workspace share: a
// temp directory, their saved output and a loopback.
type Session struct {
	Agent     string `json:"agent"`
	ID        string `json:"session"`
	Workspace string `json:"workspace"`
	dir       string
}

func sessionsDir(dirs config.Dirs) string { return filepath.Join(dirs.State, "sandbox.v1") }

func newSession(dirs config.Dirs, agent, id, workspace string) Session {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", agent, id, workspace))
	return Session{Agent: agent, ID: id, Workspace: workspace, dir: filepath.Join(sessionsDir(dirs), fmt.Sprintf("%x", sum[:12]))}
}

// Sessions lists those that have been used lately.
func Sessions(dirs config.Dirs) []Session { return sessionsIn(sessionsDir(dirs)) }

func sessionsIn(parent string) (sessions []Session) {
	entries, _ := os.ReadDir(parent) // there may never have been one
	for _, entry := range entries {
		session := Session{dir: filepath.Join(parent, entry.Name())}
		if data, err := os.ReadFile(session.aboutFile()); err == nil && json.Unmarshal(data, &session) == nil {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

func (s Session) temp() string      { return filepath.Join(s.dir, "tmp") }
func (s Session) output() string    { return filepath.Join(s.dir, "output") }
func (s Session) aboutFile() string { return filepath.Join(s.dir, "about.json") }

// use makes the session's directories if need be, and notes that it is in use.
func (s Session) use() error {
	now := time.Now()
	err := os.Chtimes(s.aboutFile(), now, now)
	if errors.Is(err, fs.ErrNotExist) {
		about, _ := json.Marshal(s) // strings always encode
		err = statefile.Replace(s.aboutFile(), about, 0o600)
	}
	return errors.Join(err, os.MkdirAll(s.temp(), 0o700), os.MkdirAll(s.output(), 0o700), os.Chmod(s.temp(), 0o700))
}

// sweep removes the other sessions that nothing has used for a day.
func (s Session) sweep(ctx context.Context) {
	for _, other := range sessionsIn(filepath.Dir(s.dir)) {
		info, err := os.Stat(other.aboutFile())
		if err != nil || time.Since(info.ModTime()) < sessionLifetime || other.held() || ctx.Err() != nil {
			continue
		}
		// Builds leave read-only directories, from which nothing can be removed.
		_ = filepath.WalkDir(other.temp(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		if os.RemoveAll(other.temp()) == nil {
			_ = os.RemoveAll(other.dir) // what is missed goes next time
		}
	}
}
