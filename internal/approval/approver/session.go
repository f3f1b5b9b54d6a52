// Package approver is a person at the queue: their key, their connection and
// their answers. The terminal queue and the console share it.
package approver

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
)

// Session is an approver who is connected.
type Session struct {
	Client *broker.Client
	opened *config.Config
	key    ed25519.PrivateKey
}

// Answer is what a person says to a request.
type Answer struct {
	Decision broker.Decision
	// Reason goes with a denial.
	Reason string
	// Term goes with a grant; zero means the default.
	Term time.Duration
	// InSession holds an allow-similar to the request's session.
	InSession bool
}

// NewSession votes with key, through a client that its caller keeps connected.
func NewSession(cfg *config.Config, client *broker.Client, key ed25519.PrivateKey) *Session {
	return &Session{Client: client, opened: cfg, key: key}
}

// Config returns the configuration as it is now, or as it was at the start
// while it is broken. Nothing runs on the strength of it.
func (s *Session) Config() *config.Config {
	if current, err := config.Load(s.opened.Dirs); err == nil {
		return current
	}
	return s.opened
}

// Roster returns the keys that count on this machine.
func (s *Session) Roster() broker.Roster { return identity.Roster(s.Config()) }

// Name is the approver's, as this machine lists their key.
func (s *Session) Name() string {
	voter, err := s.Roster().Voter(broker.Vote{Key: sshkey.Of(s.key)})
	if err != nil {
		return identity.Account() + " (key not listed here)"
	}
	return voter.Name
}

// Grants is this machine's store of grants.
func (s *Session) Grants() grant.Store { return grant.Store{Config: s.Config()} }

// Answer signs a vote for the very bytes of entry, and sends it.
func (s *Session) Answer(ctx context.Context, entry broker.Entry, answer Answer) (_ broker.Status, err error) {
	var vote broker.Vote
	switch answer.Decision {
	case broker.AllowOnce:
		vote = entry.Allow()
	case broker.Deny:
		vote = entry.Deny(answer.Reason)
	case broker.AllowAlways:
		if vote, err = entry.AllowAlways(cmp.Or(answer.Term, broker.DefaultTerm)); err != nil {
			return broker.Status{}, err
		}
	case broker.AllowSimilar:
		term := broker.DefaultTerm
		if answer.InSession {
			term = broker.SessionTerm
		}
		if vote, err = entry.AllowSimilar(cmp.Or(answer.Term, term), answer.InSession); err != nil {
			return broker.Status{}, err
		}
	default:
		return broker.Status{}, fmt.Errorf("%.40q is not allow-once, allow-always, allow-similar or deny", answer.Decision)
	}
	status, _, err := approval.Requests{Config: s.Config()}.Cast(ctx, s.Client, entry, vote, s.key)
	return status, err
}
