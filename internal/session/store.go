// Package session keeps what policy rules have marked a session with.
//
// A session is one file, replaced whole, so reading takes no lock. A caller that
// adds marks holds the lock from its last look at them until they are stored. So of
// twelve callers that race for a limit of three, three pass. The lock is never held while a
// person is asked, and a policy with no mark rule takes no lock and reads no session.
package session

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/policy"
)

const (
	formatVersion = 1
	// MaxTimes is how many times of one mark are kept: the newest.
	MaxTimes = 1000
	// MaxNames is how many marks a layer may have in a session.
	MaxNames     = 256
	lockDeadline = 30 * time.Second
)

// Session is the marks of one session that have not expired.
type Session struct {
	Version int     `json:"v"`
	ID      string  `json:"id"`
	Layers  []Layer `json:"layers"`
}

// Layer is the marks of one policy layer, which Name and Dir identify as in [policy.Mark].
type Layer struct {
	Name  string       `json:"layer"`
	Dir   string       `json:"dir,omitempty"`
	Marks policy.Marks `json:"marks"`
}

// Store is one home's sessions.
type Store struct{ Config *config.Config }

func (s Store) dir() string { return filepath.Join(s.Config.Dirs.State, "sessions") }

// path hashes the id, which is any text of the caller's.
func (s Store) path(id string) string {
	return filepath.Join(s.dir(), fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(id))))
}

// stripe starts the paths of all the sessions that share a lock. Sixteen locks
// serve every session, so none ever has to be removed.
func (s Store) stripe(id string) string { return filepath.Join(s.dir(), filepath.Base(s.path(id))[:1]) }

// Lock keeps other processes from changing the session.
func (s Store) Lock(ctx context.Context, id string) (unlock func(), err error) {
	return statefile.Lock(ctx, s.stripe(id)+".lock", lockDeadline)
}

var errDamaged = errors.New("is damaged")

// Load returns a session, which is empty if it was never marked.
func (s Store) Load(id string) (*Session, error) {
	session, err := s.read(s.path(id))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &Session{Version: formatVersion, ID: id, Layers: []Layer{}}, nil
	case err == nil && session.ID != strings.ToValidUTF8(id, "\uFFFD"):
		err = fmt.Errorf("%s %w", s.path(id), errDamaged)
	case err == nil:
		session.ID = id
		return session, nil
	}
	return nil, fmt.Errorf("the session's marks cannot be read: %w; %s", statefile.Explain(err), remedy(id))
}

func remedy(id string) string {
	return "a person can start it afresh with `guardexec session clear " + shellquote.Word(id) + "`"
}

func (s Store) read(path string) (*Session, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	session := new(Session)
	err = json.Unmarshal(data, session)
	if session.Version > formatVersion {
		return nil, fmt.Errorf("%s has format version %d, and this build reads version %d", path, session.Version, formatVersion)
	}
	if err != nil || session.Version < 1 || session.Layers == nil || session.expire(s.oldest()) != nil {
		return nil, fmt.Errorf("%s %w", path, errDamaged)
	}
	return session, nil
}

func (s Store) oldest() time.Time { return time.Now().Add(-time.Duration(s.Config.Policy.KeepMarks)) }

// expire drops the marks from before a moment. It fails for what is no list of times.
func (s *Session) expire(oldest time.Time) (err error) {
	for _, layer := range s.Layers {
		if layer.Marks == nil {
			return errDamaged
		}
		for name, times := range layer.Marks {
			layer.Marks[name] = slices.DeleteFunc(times, func(text string) bool {
				set, bad := time.Parse(time.RFC3339, text)
				err = errors.Join(err, bad)
				return set.Before(oldest)
			})
		}
		maps.DeleteFunc(layer.Marks, func(_ string, times []string) bool { return len(times) == 0 })
	}
	s.Layers = slices.DeleteFunc(s.Layers, func(layer Layer) bool { return len(layer.Marks) == 0 })
	return err
}

// Save stores a session. The caller holds the lock.
func (s Store) Save(session *Session) error {
	data, err := json.Marshal(session)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(s.path(session.ID)); err != nil {
		s.sweep(session.ID)
	}
	return statefile.Replace(s.path(session.ID), append(data, '\n'), 0o600)
}

// sweep removes the sessions under the same lock whose marks have all expired.
func (s Store) sweep(id string) {
	for _, path := range s.files() {
		if info, err := os.Lstat(path); err == nil && strings.HasPrefix(path, s.stripe(id)) && info.ModTime().Before(s.oldest()) {
			_ = os.Remove(path) // it only takes up room
		}
	}
}

func (s Store) files() (paths []string) {
	entries, _ := os.ReadDir(s.dir()) // most homes have none
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			paths = append(paths, filepath.Join(s.dir(), entry.Name()))
		}
	}
	return paths
}

// List returns the sessions that have marks, by id, and what is wrong with any others.
func (s Store) List() (sessions []*Session, problems []error) {
	for _, path := range s.files() {
		if session, err := s.read(path); err != nil {
			problems = append(problems, err)
		} else if len(session.Layers) > 0 {
			sessions = append(sessions, session)
		}
	}
	slices.SortFunc(sessions, func(a, b *Session) int { return strings.Compare(a.ID, b.ID) })
	return sessions, problems
}

// Clear removes a session's marks, damaged or not, once record has succeeded.
func (s Store) Clear(ctx context.Context, id string, record func() error) error {
	unlock, err := s.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Lstat(s.path(id)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the session %.200q has no marks; `guardexec session list` names those that have", id)
	}
	if err := record(); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(s.path(id)), statefile.SyncDir(s.dir()))
}
