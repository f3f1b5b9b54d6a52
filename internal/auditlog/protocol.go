package auditlog

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

const (
	recordStream     = "GUARDEXEC_AUDIT"
	checkpointStream = "GUARDEXEC_CHECKPOINTS"

	// recordSubject is followed by <host>.<event>, and checkpointSubject by <host>.<log>.
	recordSubject     = "guardexec.audit."
	checkpointSubject = "guardexec.checkpoint."
	// Only brokers may use JetStream, so they answer these for everyone else.
	positionSubject = "guardexec.history.position"
	readSubject     = "guardexec.history.read"

	// keyHeader holds the public key of a checkpoint's signer.
	keyHeader = "Guardexec-Key"
)

// query selects messages of the record stream.
type query struct {
	Host string `json:"host,omitempty"`
	// After is the last message not to look at. If it is zero, Since may be set.
	After uint64    `json:"after,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// page answers a query on readSubject. The next begins after At.
type page struct {
	Messages []message `json:"messages"`
	At       uint64    `json:"at"`
	More     bool      `json:"more"`
}

type message struct {
	Number uint64 `json:"number"`
	Data   []byte `json:"data"`
}

// position says how much of one log the stream holds, up to the message At.
// Sent on positionSubject it is what the shipper knows, and in the reply what
// the broker found.
type position struct {
	audit.Checkpoint
	Host string `json:"host"`
	// Began is the time of the log's oldest record.
	Began time.Time `json:"began,omitzero"`
	// Stream is when the stream was created, which tells it from its successor.
	Stream time.Time `json:"stream,omitzero"`
	At     uint64    `json:"at"`
	// More is set when the broker ran out of time, and must be asked again.
	More bool `json:"more,omitempty"`
}

// token makes text fit one level of a subject.
func token(text string) string {
	if text == "" {
		return "_"
	}
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || strings.ContainsRune(".*>", r) {
			return '_'
		}
		return r
	}, text)
}

func hostSubjects(host string) string {
	if host == "" {
		return recordSubject + ">"
	}
	return recordSubject + token(host) + ".>"
}

func call[T any](ctx context.Context, conn *nats.Conn, subject string, request any) (result T, err error) {
	data, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	return wire.Call[T](ctx, conn, &nats.Msg{Subject: subject, Data: data})
}
