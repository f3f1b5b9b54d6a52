package auditlog

import (
	"context"
	"encoding/json"
	"errors"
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
	// prunedSubject is followed by <log>. Only brokers may publish on it.
	prunedSubject = "guardexec.pruned."
	// Only brokers may use JetStream, so they answer these for everyone else.
	positionSubject = "guardexec.history.position"
	readSubject     = "guardexec.history.read"

	// keyHeader holds the public key of a checkpoint's signer.
	keyHeader = "Guardexec-Key"
)

var errOldBroker = errors.New("the broker that answers is older than this build: upgrade the brokers")

// query selects messages of the record stream.
type query struct {
	Host string `json:"host,omitempty"`
	// After is the last message not to look at. If it is zero, Since may be set.
	After uint64    `json:"after,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Offset is how much of the message after After has been read.
	Offset int `json:"offset,omitempty"`
	// Checkpoints asks for those in place of records, on the subjects that sort after Subject.
	Checkpoints bool   `json:"checkpoints,omitempty"`
	Subject     string `json:"subject,omitempty"`
}

// page answers a query on readSubject. The next begins after At, or after Subject.
type page struct {
	Bounds
	Messages    []message `json:"messages"`
	At          uint64    `json:"at"`
	More        bool      `json:"more"`
	Checkpoints []Held    `json:"checkpoints,omitempty"`
	Subject     string    `json:"subject,omitempty"`
}

// Bounds says which messages the record stream holds.
type Bounds struct {
	// Created tells the stream from its successor.
	Created time.Time `json:"created,omitzero"`
	First   uint64    `json:"first"`
	Last    uint64    `json:"last"`
}

type message struct {
	Number uint64 `json:"number"`
	Host   string `json:"host,omitempty"`
	Data   []byte `json:"data"`
	// Rest counts the bytes of it that max_payload left no room for.
	Rest int `json:"rest,omitempty"`
}

// position says how much of one log the stream holds, up to the message At.
// Sent on positionSubject it is what the shipper knows, and in the reply what
// the broker found.
type position struct {
	audit.Checkpoint
	// Host is the <host> last shipped under, and Hosts holds others to search.
	Host  string   `json:"host"`
	Hosts []string `json:"hosts,omitempty"`
	// Began is the time of the log's oldest record.
	Began time.Time `json:"began,omitzero"`
	// Stream is when the stream was created, which tells it from its successor.
	Stream time.Time `json:"stream,omitzero"`
	At     uint64    `json:"at"`
	// More is set when the broker ran out of time or room, and must be asked again.
	More bool `json:"more,omitempty"`
}

// findings is the reply on positionSubject.
type findings struct {
	position
	// Found names each record of the log that the search passed. Only the
	// shipper can tell its own from those of another copy of the log.
	Found []audit.Checkpoint `json:"found"`
	// Anew is set when the stream is not the one that the shipper knew.
	Anew bool `json:"anew,omitempty"`
	// Full says why the stream takes no more records.
	Full string `json:"full,omitempty"`
}

func hostSubjects(host string) string {
	if host == "" {
		return recordSubject + ">"
	}
	return recordSubject + audit.SubjectToken(host) + ".>"
}

// hostOf returns the <host> of a record's or a checkpoint's subject.
func hostOf(subject string) string {
	const longestName = 255
	levels := append(strings.Split(subject, "."), "", "")
	return levels[2][:min(len(levels[2]), longestName)]
}

func call[T any](ctx context.Context, conn *nats.Conn, subject string, request any) (result T, err error) {
	data, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	return wire.Call[T](ctx, conn, &nats.Msg{Subject: subject, Data: data})
}
