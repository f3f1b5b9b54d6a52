package team

import (
	"crypto/ed25519"
	"encoding/json"
)

// The subjects.
const (
	// GetSubject takes the serial that a member has, and replies with a newer Packed or with nothing.
	GetSubject = "guardexec.team.get"
	// ChangedSubject tells members to ask again.
	ChangedSubject = "guardexec.team.changed"
	// ListSubject carries a Packed from the admin's service to the other brokers.
	ListSubject = "guardexec.team.list"
	// ApplySubject has the admin's service put its document in force, and replies when it is.
	ApplySubject = "guardexec.team.apply"
	// JoinSubject is followed by an invitation's key. It takes an Application, and replies with an Admission.
	JoinSubject = "guardexec.team.join."
)

// Application asks for an invitation's seat. Without Keys it only asks what the seat is.
type Application struct {
	Team ed25519.PublicKey `json:"team"`
	Keys Keys              `json:"keys,omitzero"`
	// Signature is by the invitation's key, so that whoever runs NATS cannot swap the keys.
	Signature []byte `json:"signature"`
}

// SignedBytes is what an Application's signature covers.
func (a Application) SignedBytes() []byte {
	a.Signature = nil
	text, _ := json.Marshal(a) // it holds only strings and bytes
	return append([]byte("guardexec-join-v1\n"), text...)
}

// Admission answers an Application.
type Admission struct {
	Seat Seat `json:"seat"`
	// List is set once the seat is taken.
	List Packed `json:"list,omitempty"`
}
