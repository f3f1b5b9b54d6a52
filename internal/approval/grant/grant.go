// Package grant keeps standing approvals: grants, which cover commands, and
// waivers, which suspend a rule.
//
// Each is nothing but a person's signed vote, checked against the roster every
// time it is used. So a file that anyone else writes grants nothing.
//
// The signature covers the scope, the end of the term and this machine's requester key.
// A revocation is kept in revocations/ in the state directory and, if that is writable, in
// the configuration directory, so that restoring either does not undo it.
package grant

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

// Grant is a vote whose signature has been checked.
type Grant struct {
	Vote  broker.Vote
	Scope *broker.Scope
	// hash comes from the signed bytes, so no edit that keeps the signature
	// valid can escape a revocation.
	hash string
	// longest, if set, is this machine's cap on the term.
	longest time.Duration
}

// From checks a vote that grants. It does not ask whose key signed it.
func From(vote broker.Vote) (Grant, error) {
	if err := vote.Verify(vote.Digest); err != nil {
		return Grant{}, err
	}
	scope, err := broker.ParseScope(vote.Scope)
	if err != nil {
		return Grant{}, err
	}
	return Grant{Vote: vote, Scope: scope, hash: hashOf(vote)}, nil
}

func hashOf(vote broker.Vote) string {
	sum := sha256.Sum256(vote.SignedBytes())
	return hex.EncodeToString(sum[:])
}

// Issue makes a grant or waiver directly, where there is no request to vote on.
func Issue(scope broker.Scope, term time.Duration, key ed25519.PrivateKey) (Grant, error) {
	if term < time.Second {
		return Grant{}, errors.New("--for must be at least 1s")
	}
	// A digest of nothing keeps two grants of one scope apart, and can approve no request.
	digest := sha256.Sum256([]byte(rand.Text()))
	now, decision := time.Now(), broker.AllowAlways
	if len(scope.Kinds) > 0 {
		decision = broker.AllowSimilar
	}
	scope.Version = wire.Version
	return From(broker.Vote{
		Digest: hex.EncodeToString(digest[:]), Decision: decision, Time: now.Unix(), Expires: now.Unix(),
		Scope: encode(scope), Until: now.Add(term).Round(time.Second).Unix(),
	}.Sign(key))
}

// direct reports whether Issue made it, since a vote on a request has time to count.
func (g Grant) direct() bool { return g.Vote.Expires == g.Vote.Time }

// ID is the grant's short name.
func (g Grant) ID() string { return g.hash[:wire.IDLength] }

// Created is when the person signed it.
func (g Grant) Created() time.Time { return time.Unix(g.Vote.Time, 0).UTC() }

// Expires is when it ends.
func (g Grant) Expires() time.Time {
	until := time.Unix(g.Vote.Until, 0).UTC()
	if g.longest > 0 && g.Created().Add(g.longest).Before(until) {
		return g.Created().Add(g.longest)
	}
	return until
}

// Kind is "grant" or "waiver".
func (g Grant) Kind() string {
	if g.Scope.Waives != "" {
		return "waiver"
	}
	return "grant"
}

func (g Grant) String() string { return fmt.Sprintf("%s %s", g.Kind(), g.ID()) }
