package auditlog

// A record that is longer than the server's max_payload goes in parts. The last
// stands for the record, and lists the messages that hold the others. So a
// record is in the stream whole or not at all, however its shipping ends.

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// partHeader marks a part that is not the last, with the id of its record.
	partHeader = "Guardexec-Part"
	// partsHeader, on the last part, holds the numbers of the others.
	partsHeader = "Guardexec-Parts"
	maxParts    = 64
	// headerRoom is what a message's headers may take of max_payload.
	headerRoom = 2 << 10
)

// publishWhole publishes a record under a host, and returns its message's number.
func publishWhole(ctx context.Context, js jetstream.JetStream, host, event, id string, data []byte) (uint64, error) {
	limit := int(js.Conn().MaxPayload())
	size := limit - headerRoom
	if len(data) > size*maxParts {
		return 0, fmt.Errorf("it has %d bytes, and the NATS server's max_payload is %d: raise that to 16KB or more", len(data), limit)
	}
	var parts []string
	for ; len(data) > size; data = data[size:] {
		part := &nats.Msg{Subject: recordSubject + host + ".part", Data: data[:size], Header: nats.Header{partHeader: {id}}}
		number, err := store(ctx, js, part, jetstream.WithMsgID(fmt.Sprintf("%s:%d/%d", id, len(parts), size)))
		if err != nil {
			return 0, err
		}
		parts = append(parts, strconv.FormatUint(number, 10))
	}
	last := &nats.Msg{Subject: recordSubject + host + "." + event, Data: data}
	if len(parts) > 0 {
		last.Header = nats.Header{partsHeader: {strings.Join(parts, " ")}}
	}
	return store(ctx, js, last, jetstream.WithMsgID(id))
}

// readWhole returns the record that a message stands for. One that lacks a part
// is returned without it, for verification to name.
func readWhole(ctx context.Context, stream jetstream.Stream, last jetstream.Msg) (data []byte, err error) {
	parts := strings.Fields(last.Headers().Get(partsHeader))
	if len(parts) == 0 {
		return last.Data(), nil
	}
	for _, listed := range parts[:min(len(parts), maxParts)] {
		number, _ := strconv.ParseUint(listed, 10, 64) // 0 if it is no number
		if number == 0 || len(data) > maxReply {
			break
		}
		part, err := stream.GetMsg(ctx, number)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		data = append(data, part.Data...)
	}
	return append(data, last.Data()...), nil
}
