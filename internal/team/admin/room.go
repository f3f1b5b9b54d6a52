package admin

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strconv"

	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/team"
)

// Sizes in a NATS message, in bytes.
const (
	defaultMaxPayload = 1 << 20
	// envelopeSize is for the reply around the list, and a move to a longer address.
	envelopeSize = 1024
	// joinSize is what a new member's keys add, twice that for a broker, and removalSize what its removal adds.
	joinSize    = 256
	removalSize = 24
)

// NoteMaxPayload keeps the server's limit for Invite, which works without a connection.
func NoteMaxPayload(dir team.Dir, limit int64) error {
	if limit <= 0 || limit == maxPayload(dir) {
		return nil
	}
	return statefile.Replace(dir.MaxPayload(), strconv.AppendInt(nil, limit, 10), 0o600)
}

func maxPayload(dir team.Dir) int64 {
	text, _ := os.ReadFile(dir.MaxPayload()) // there is none for the default
	if limit, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return limit
	}
	return defaultMaxPayload
}

// checkRoom refuses a document unless it will fit one message even after
// these invitations have been taken and every member has been removed.
func checkRoom(dir team.Dir, document *team.Document, invitations []team.Invitation) error {
	text, err := json.Marshal(document)
	if err != nil {
		return err
	}
	packed := team.Signed{Text: string(text)}.Pack()
	size := envelopeSize + base64.StdEncoding.EncodedLen(len(packed)+2*ed25519.SignatureSize)
	for _, member := range document.Members {
		if member.Active() {
			size += removalSize
		}
	}
	for _, invitation := range invitations {
		if invitation.Open() {
			size += joinSize + removalSize
			if invitation.Has(team.Broker) {
				size += joinSize
			}
		}
	}
	limit := maxPayload(dir)
	if int64(size) <= limit {
		return nil
	}
	wayOn := "raise max_payload on the NATS servers"
	if document.Server.Embedded() {
		wayOn = "move the team to a NATS with a larger max_payload"
	}
	return fmt.Errorf("the team is full: its list of %d machines, removed ones included, must fit one NATS message of %d bytes; withdraw open invitations, or %s",
		len(document.Members), limit, wayOn)
}
