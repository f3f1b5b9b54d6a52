// Package team holds what a team's machines agree on: one signed [Document]
// that says where the team's NATS is and who belongs to it.
//
// Only the admin's machine has the team's key, so it alone changes the document.
// NATS merely carries it: each machine verifies it, never takes an older one,
// and keeps it in its [Membership]. Package config layers that file in, so
// members appear among its approvers, delegates, reviewers, requesters and nodes, and
// Config.Team has the whole document, former members included.
//
// This package has the formats alone. Below it, admin changes the document, join
// makes a machine a member, follow keeps its copy fresh, and keeper is the part
// of the service that serves it and guards the logins.
package team

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	quickjson "github.com/segmentio/encoding/json"
)

// Version is the version of every format here.
const Version = 1

// Role is something that a member may do.
type Role string

// The roles.
const (
	// Requester asks for approval, and ships its audit records.
	Requester Role = "requester"
	// Approver reads the queue and the fleet's log, and votes.
	Approver Role = "approver"
	// Delegate relays the votes of the people in its groups.
	Delegate Role = "delegate"
	// Reviewer is a program that approves what the policy opens to it.
	Reviewer Role = "reviewer"
	// Node runs commands for others, under the member's name.
	Node Role = "node"
	// Auditor only reads the fleet's log.
	Auditor Role = "auditor"
	// Broker keeps the queue, and on an existing NATS lets the members in.
	Broker Role = "broker"
)

// Roles lists every role.
func Roles() []Role { return []Role{Requester, Approver, Delegate, Reviewer, Node, Auditor, Broker} }

// Document is a team at one moment.
type Document struct {
	Version int `json:"v"`
	// Serial orders documents. A machine never goes back to a lower one.
	Serial uint64 `json:"serial"`
	Server Server `json:"server"`
	// Policy is the revision of the team's newest bundle, or 0 if it has none.
	Policy uint64 `json:"policy,omitempty"`
	// Members begins with the admin. It keeps those who were removed, so that their
	// earlier votes verify; one who joins again gets a further entry.
	Members []Member `json:"members"`
	// Invitations keeps a used one until it expires.
	Invitations []Invitation `json:"invitations,omitempty"`
}

// Server says where a team's NATS is, and how to recognise it.
type Server struct {
	// URL lists the servers, with commas between them.
	URL string `json:"url"`
	// Pin is the SHA-256 of the embedded server's public key. An existing NATS has none.
	Pin string `json:"pin,omitempty"`
	// Authority is the PEM certificate that vouches for an existing NATS, unless the system's do.
	Authority string `json:"ca,omitempty"`
	Replicas  int    `json:"replicas,omitempty"`
}

// Embedded reports whether the server is the one in the admin's service.
func (s Server) Embedded() bool { return s.Pin != "" }

// Seat is what the admin decides about a member.
type Seat struct {
	// Name is the machine's: its name as a requester, node, delegate or reviewer.
	Name string `json:"name"`
	// Person is who stands behind it and votes with its key. A robot has none.
	Person string   `json:"person,omitempty"`
	Roles  []Role   `json:"roles"`
	Groups []string `json:"groups,omitempty"`
}

// Has reports whether the seat has any of the roles.
func (s Seat) Has(roles ...Role) bool {
	return slices.ContainsFunc(roles, func(role Role) bool { return slices.Contains(s.Roles, role) })
}

// RoleNames lists the roles, for people.
func (s Seat) RoleNames() string {
	names := make([]string, len(s.Roles))
	for i, role := range s.Roles {
		names[i] = string(role)
	}
	return strings.Join(names, ", ")
}

// Describe says all that the seat gives, in a line.
func (s Seat) Describe() string {
	text := s.Name + " (" + s.RoleNames()
	if s.Person != "" && s.Person != s.Name {
		text += "; a machine of " + s.Person
	}
	if len(s.Groups) > 0 {
		text += "; in " + strings.Join(s.Groups, ", ")
	}
	return text + ")"
}

// Host is the name as one level of a NATS subject.
func (s Seat) Host() string { return strings.ReplaceAll(s.Name, ".", "_") }

// Keys are the public halves of the keys that a member made for itself.
type Keys struct {
	// Login is its NATS user nkey.
	Login string `json:"login"`
	// RequestKey and VoteKey are ssh-ed25519 keys, present where the roles need them.
	RequestKey string `json:"requestKey,omitempty"`
	VoteKey    string `json:"voteKey,omitempty"`
	// Callout is a broker's.
	Callout Callout `json:"door,omitzero"`
}

// Callout has the nkeys that an existing NATS must list for a broker to guard its logins.
type Callout struct {
	// Issuer signs answers to the server's auth callout, which Responder hears.
	Issuer    string `json:"issuer"`
	Responder string `json:"callout"`
	// System closes the connections of removed members.
	System string `json:"system"`
}

// Member is one machine or account in a team.
type Member struct {
	Seat
	Keys
	Joined  time.Time `json:"joined"`
	Removed time.Time `json:"removed,omitzero"`
}

// Active reports whether the member has not been removed.
func (m Member) Active() bool { return m.Removed.IsZero() }

// Invitation is a seat that the holder of a token may take.
type Invitation struct {
	Seat
	// Key is the public half of the token's secret, a NATS user nkey.
	Key     string    `json:"key"`
	Expires time.Time `json:"expires"`
	Used    bool      `json:"used,omitempty"`
}

// Open reports whether the invitation can still be taken.
func (i Invitation) Open() bool { return !i.Used && time.Now().Before(i.Expires) }

// Member returns the member with this login, who may have been removed.
func (d *Document) Member(login string) (Member, bool) {
	if at := slices.IndexFunc(d.Members, func(m Member) bool { return m.Login == login }); at >= 0 {
		return d.Members[at], true
	}
	return Member{}, false
}

// Invitation returns the invitation with this key, or nil.
func (d *Document) Invitation(key string) *Invitation {
	if at := slices.IndexFunc(d.Invitations, func(i Invitation) bool { return i.Key == key }); at >= 0 {
		return &d.Invitations[at]
	}
	return nil
}

// Signed is a document as it is kept.
type Signed struct {
	// Text is the document's JSON.
	Text      string `json:"document"`
	Signature []byte `json:"signature"`
}

func (s Signed) signedBytes() []byte { return []byte("guardexec-team-v1\n" + s.Text) }

// Sign signs the document with the team's key.
func (d *Document) Sign(key ed25519.PrivateKey) (Signed, error) {
	text, err := json.Marshal(d)
	if err != nil {
		return Signed{}, err
	}
	signed := Signed{Text: string(text)}
	signed.Signature = ed25519.Sign(key, signed.signedBytes())
	return signed, nil
}

// Open returns the document, if the team's key signed it.
func (s Signed) Open(key ed25519.PublicKey) (*Document, error) {
	if len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, s.signedBytes(), s.Signature) {
		return nil, errors.New("the team's list is not signed by the team's key")
	}
	return s.parse()
}

func (s Signed) parse() (*Document, error) {
	var document Document
	err := quickjson.Unmarshal([]byte(s.Text), &document) // every approval waits for this
	switch {
	case document.Version > Version:
		return nil, newer("the team's list", document.Version)
	case err != nil:
		return nil, fmt.Errorf("the team's list cannot be read: %w", err)
	case len(document.Members) == 0:
		return nil, errors.New("the team's list has no members")
	}
	return &document, nil
}

// ErrNewer reports something that a later guardexec wrote.
var ErrNewer = errors.New("upgrade it")

func newer(what string, version int) error {
	return fmt.Errorf("%s has format version %d, and this build of guardexec reads version %d: %w", what, version, Version, ErrNewer)
}
