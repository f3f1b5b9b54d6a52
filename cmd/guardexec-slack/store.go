package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const recordVersion = 1

// reference names the very bytes of a request. A card's buttons carry it.
type reference struct {
	ID     string `json:"id"`
	Digest string `json:"digest"`
}

func referenceOf(entry broker.Entry) reference {
	return reference{entry.Request.ID, entry.Signed.Digest()}
}

func (r reference) String() string { return r.ID + ":" + r.Digest }

func parseReference(text string) reference {
	id, digest, _ := strings.Cut(text, ":")
	return reference{id, digest}
}

// record is what the bridge knows of one card. It holds none of the request's text.
type record struct {
	Version int `json:"v"`
	reference
	Expires time.Time `json:"expires"`
	Channel string    `json:"channel"`
	// Tried is when a post began that may have got through. Message is Slack's ts for it, once known.
	Tried   time.Time `json:"tried,omitzero"`
	Message string    `json:"message,omitempty"`
	// Brief is set once Slack has refused the whole card.
	Brief bool `json:"brief,omitempty"`
	// Shown is the time of the status on the card. Closed says that it has lost
	// its buttons, and Final that nothing can follow.
	Shown   time.Time `json:"shown,omitzero"`
	Closed  bool      `json:"closed,omitempty"`
	Final   bool      `json:"final,omitempty"`
	Answers []answer  `json:"answers,omitempty"`
}

// answer is a click. It fixes every byte of its vote, so that a broker knows one that is sent again.
type answer struct {
	// Delivery is the same each time that Slack delivers the click.
	Delivery string `json:"delivery"`
	account
	Decision broker.Decision `json:"decision"`
	Reason   string          `json:"reason,omitempty"`
	Time     int64           `json:"time"`
	// Delayed is set once the person has been told that it waits, and Settled once it is stored or refused.
	Delayed bool `json:"delayed,omitempty"`
	Settled bool `json:"settled,omitempty"`
}

func (r record) expired() bool { return time.Now().After(r.Expires) }

// unsent returns the answer to send next. Of those that wait together, a denial goes first.
func (r record) unsent() (answer, bool) {
	at := slices.IndexFunc(r.Answers, func(a answer) bool { return !a.Settled && a.Decision == broker.Deny })
	if at < 0 {
		at = slices.IndexFunc(r.Answers, func(a answer) bool { return !a.Settled })
	}
	if at < 0 {
		return answer{}, false
	}
	return r.Answers[at], true
}

// store keeps each record in a file, which is synced before a change counts.
type store struct {
	dir     string
	mutex   sync.Mutex
	records map[reference]record
}

func openStore(ctx context.Context, dir string) (s *store, unlock func(), err error) {
	unlock, err = statefile.Lock(ctx, filepath.Join(dir, "lock"), time.Second)
	if errors.Is(err, statefile.ErrLocked) {
		return nil, nil, fmt.Errorf("another guardexec-slack is using %s, and two would post each card twice", dir)
	} else if err != nil {
		return nil, nil, err
	}
	s = &store{dir: dir, records: map[reference]record{}}
	if err := s.load(); err != nil {
		unlock()
		return nil, nil, err
	}
	return s, unlock, nil
}

func (s *store) load() error {
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(s.dir, file.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var loaded record
		err = json.Unmarshal(data, &loaded)
		switch {
		case loaded.Version > recordVersion:
			return fmt.Errorf("%s has version %d, and this build reads version %d", path, loaded.Version, recordVersion)
		case err != nil || loaded.Version < 1 || s.path(loaded.reference) != path:
			return fmt.Errorf("%s is damaged; if you delete it, its request is posted anew", path)
		}
		s.records[loaded.reference] = loaded
	}
	return nil
}

func (s *store) path(request reference) string { return filepath.Join(s.dir, request.Digest+".json") }

func (s *store) get(request reference) (record, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found, known := s.records[request]
	return found, known
}

func (s *store) all() []record {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.records))
}

func (s *store) add(added record) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	added.Version = recordVersion
	return s.save(added)
}

var errNoRecord = errors.New("this card is out of date: the bridge no longer follows its request")

func (s *store) change(request reference, edit func(*record)) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	changed, known := s.records[request]
	if !known {
		return errNoRecord
	}
	changed.Answers = slices.Clone(changed.Answers)
	edit(&changed)
	return s.save(changed)
}

func (s *store) save(saved record) error {
	data, err := json.Marshal(saved)
	if err == nil {
		err = statefile.Replace(s.path(saved.reference), data, 0o600)
	}
	if err == nil {
		s.records[saved.reference] = saved
	}
	return err
}

// forget deletes a record, unless someone is still owed word of their answer.
func (s *store) forget(request reference) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found, known := s.records[request]
	if _, waits := found.unsent(); waits || !known {
		return nil
	}
	delete(s.records, request)
	return os.Remove(s.path(request))
}
