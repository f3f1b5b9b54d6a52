package grant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	lockDeadline = 10 * time.Second
	maxFileSize  = 8 * broker.MaxScopeBytes
)

// Store is one home's grants and waivers.
type Store struct{ Config *config.Config }

// dir keeps waivers apart, as they are read for every command, and revocations
// apart, so that restoring a copy of the grants does not bring one back.
func (s Store) dir(kind string) string { return filepath.Join(s.Config.Dirs.State, kind+"s") }

func (s Store) path(grant Grant) string {
	return filepath.Join(s.dir(grant.Kind()), grant.ID()+".json")
}

func (s Store) revocation(hash string) string { return filepath.Join(s.dir("revocation"), hash) }

// secondRevocation lies with the configuration, so it outlasts a state directory
// that is put back from a backup.
func (s Store) secondRevocation(hash string) string {
	return filepath.Join(s.Config.Dirs.User, "revocations", hash)
}

// Stands reports whether an allow-always vote has neither run out nor been revoked.
func (s Store) Stands(vote broker.Vote) bool {
	hash := hashOf(vote)
	_, first := os.Lstat(s.revocation(hash))
	_, second := os.Lstat(s.secondRevocation(hash))
	return errors.Is(first, fs.ErrNotExist) && second != nil && time.Now().Unix() < vote.Until && s.withinTerm(vote)
}

// Held is a stored grant that is in force.
type Held struct {
	Grant
	By broker.Voter
	// file is where it was found.
	file string
}

// read returns the grants of one kind that stand and are wanted, whether or not
// the roster has their signer, and the problem with each file that is damaged.
// Given clues, it passes over the files that fit none.
func (s Store) read(kind string, wanted func(*broker.Scope) bool, clues ...clue) (found []Held, problems []error) {
	entries, err := os.ReadDir(s.dir(kind))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, []error{err}
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		file := filepath.Join(s.dir(kind), entry.Name())
		vote, scope, err := readVote(file, clues...)
		if err == nil && (!wanted(scope) || !s.Stands(vote)) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		held := Held{file: file}
		if err == nil {
			held.Grant, err = From(vote)
			held.Grant = s.Capped(held.Grant)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s counts for nothing: %w", file, err))
		} else if held.Kind() == kind && !slices.ContainsFunc(found, func(other Held) bool { return other.hash == held.hash }) {
			found = append(found, held)
		}
	}
	return found, problems
}

// readVote takes a file that the clues rule out for a missing one.
func readVote(file string, clues ...clue) (vote broker.Vote, scope *broker.Scope, err error) {
	data, err := textfile.Read(file, maxFileSize)
	if err == nil && ruledOut(data, clues) {
		err = fs.ErrNotExist
	}
	if err == nil {
		err = json.Unmarshal(data, &vote)
	}
	if err == nil {
		scope, err = broker.ParseScope(vote.Scope)
	}
	return vote, scope, err
}

// trusted keeps the grants that were made for this machine by a listed approver.
func (s Store) trusted(found []Held) (held []Held, problems []error) {
	if len(found) == 0 {
		return nil, nil
	}
	roster := identity.Roster(s.Config)
	own, _ := identity.PublicKey(identity.RequesterKeyPath(s.Config)) // without a key, none is for this machine
	for _, grant := range found {
		var err error
		if grant.By, err = roster.Voter(grant.Vote); err == nil {
			err = roster.Lapsed(grant.Vote)
		}
		switch {
		case err != nil:
		case own == "" || grant.Scope.Requester != own:
			err = errors.New("it was made for another machine")
		case s.Config.Locked && (grant.Scope.Waives != "" || grant.direct()):
			err = errors.New("the system configuration is locked")
		case s.Forbids(grant.Scope) != nil:
			err = s.Forbids(grant.Scope)
		case grant.Scope.Waives != "" && grant.By.Delegate != "":
			err = errors.New("a delegate cannot waive")
		default:
			held = append(held, grant)
			continue
		}
		problems = append(problems, fmt.Errorf("%s is not in force: %w", grant.Grant, err))
	}
	return held, problems
}

func (s Store) all() (found []Held, problems []error) {
	everything := func(*broker.Scope) bool { return true }
	grants, grantProblems := s.read("grant", everything)
	waivers, waiverProblems := s.read("waiver", everything)
	return append(grants, waivers...), append(grantProblems, waiverProblems...)
}

// List returns the grants and waivers in force, oldest first, and what is wrong with any others.
func (s Store) List() ([]Held, []error) {
	found, damaged := s.all()
	held, untrusted := s.trusted(found)
	slices.SortStableFunc(held, func(a, b Held) int { return a.Created().Compare(b.Created()) })
	return held, append(damaged, untrusted...)
}

// Add stores a grant, after recording it. One that is already there, or no
// longer stands or is forbidden, is left alone.
func (s Store) Add(ctx context.Context, grant Grant, by broker.Voter, origin audit.Record) error {
	unlock, err := statefile.Lock(ctx, s.dir("grant")+".lock", lockDeadline)
	if err != nil {
		return err
	}
	defer unlock()
	s.clearOut()
	if stored, _, err := readVote(s.path(grant)); err == nil && hashOf(stored) == grant.hash || !s.Stands(grant.Vote) || s.Forbids(grant.Scope) != nil {
		return nil
	}
	vote, err := json.Marshal(grant.Vote)
	if err != nil {
		return err
	}
	record := describe(origin, audit.GrantCreated, s.Capped(grant), by.String())
	record.Digest, record.Votes = grant.Vote.Digest, []json.RawMessage{vote}
	if err := auditlog.Append(ctx, s.Config, record); err != nil {
		return err
	}
	return statefile.Replace(s.path(grant), append(vote, '\n'), 0o600)
}

// clearOut deletes the files of grants that have run out.
func (s Store) clearOut() {
	for _, kind := range []string{"grant", "waiver"} {
		entries, _ := os.ReadDir(s.dir(kind)) // what stays behind only takes up room
		for _, entry := range entries {
			file := filepath.Join(s.dir(kind), entry.Name())
			if vote, _, err := readVote(file); err == nil && vote.Until < time.Now().Unix() {
				_ = os.Remove(file)
			}
		}
	}
}

// Revoke ends, for good, the grant or waiver whose id starts with prefix. It
// holds even if it cannot be recorded, which the error then says.
func (s Store) Revoke(ctx context.Context, prefix, by string) (Grant, error) {
	found, _ := s.all() // a damaged file grants nothing, so needs no revoking
	found = slices.DeleteFunc(found, func(held Held) bool { return prefix == "" || !strings.HasPrefix(held.hash, strings.ToLower(prefix)) })
	if len(found) == 0 {
		return Grant{}, fmt.Errorf("there is no grant or waiver %.40q; `guardexec grants` lists them", prefix)
	} else if len(found) > 1 {
		return Grant{}, fmt.Errorf("%s is ambiguous: %d grants have an id that starts with it", prefix, len(found))
	}
	grant := found[0].Grant
	if err := statefile.Create(s.revocation(grant.hash), nil, 0o600); errors.Is(err, fs.ErrExist) {
		return Grant{}, fmt.Errorf("%s is already revoked", grant)
	} else if err != nil {
		return Grant{}, err
	}
	// The first revocation is what counts, and the configuration may be read-only.
	_ = statefile.Create(s.secondRevocation(grant.hash), nil, 0o600)
	_ = os.Remove(found[0].file)
	if err := auditlog.Append(ctx, s.Config, describe(audit.Record{}, audit.GrantRevoked, grant, by)); err != nil {
		return grant, fmt.Errorf("%s is revoked, but that could not be recorded: %w", grant, err)
	}
	return grant, nil
}

func describe(record audit.Record, event audit.Event, grant Grant, by string) audit.Record {
	record.Event, record.Grants, record.By = event, []string{grant.ID()}, []string{by}
	record.Agent, record.Workspace, record.Secrets = grant.Scope.Agent, grant.Scope.Workspace, grant.Scope.Secrets
	record.Scope, record.Expires = strings.Join(Describe(grant.Scope), "\n"), grant.Expires()
	return record
}
