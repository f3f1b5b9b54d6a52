package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service/streams"
)

const (
	streamName   = "GUARDEXEC_APPROVALS"
	storeSubject = "guardexec.store.approval."
)

// store keeps the latest state of each request as the last message on its subject.
// Earlier states stay until the request is erased, since JetStream would leave
// the bytes of a message that it replaced on the disk.
//
// It is a plain stream rather than a key-value bucket, whose reads may come
// from a stale replica. Here every read goes to the leader.
type store struct {
	js     jetstream.JetStream
	stream jetstream.Stream
}

// record is a stored entry, and the sequence number that a change to it must name.
type record struct {
	broker.Entry
	seq uint64
	// was is the state that it was loaded in.
	was broker.State
}

var errConflict = errors.New("another broker changed the request first")

// openStore leaves an existing stream as its operator has set it, except that
// it adds replicas that are missing and keeps earlier states.
func openStore(ctx context.Context, conn *nats.Conn, replicas int) (*store, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	const size = 1 << 30
	stream, err := streams.Open(ctx, js, jetstream.StreamConfig{
		Name:        streamName,
		Description: "guardexec approval requests and their votes",
		Subjects:    []string{storeSubject + "*"},
		Storage:     jetstream.FileStorage,
		Replicas:    replicas,
		MaxAge:      config.MaxExpiry + 24*time.Hour,
	}, size, func(settings *jetstream.StreamConfig) bool {
		limited := settings.MaxMsgsPerSubject > 0
		settings.MaxMsgsPerSubject = -1
		return limited
	})
	if err != nil {
		return nil, err
	}
	return &store{js: js, stream: stream}, nil
}

func (s *store) load(ctx context.Context, id string) (record, error) {
	message, err := s.stream.GetLastMsgForSubject(ctx, storeSubject+id)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return record{}, wire.Refuse(wire.NotFound, "there is no request %s; `guardexec approvals` lists those that are pending", id)
	} else if err != nil {
		return record{}, err
	}
	loaded, err := decode(message)
	if err != nil {
		return record{}, wire.Refuse(wire.Invalid, "request %s cannot be read: %v", id, err)
	}
	return loaded, nil
}

// next returns the first message stored after seq, or nil.
func (s *store) next(ctx context.Context, seq uint64) (*jetstream.RawStreamMsg, error) {
	message, err := s.stream.GetMsg(ctx, seq+1, jetstream.WithGetMsgSubject(storeSubject+"*"))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}

// decode skips the request's signature: it was checked on the way in, and is
// checked again by whoever relies on it.
func decode(message *jetstream.RawStreamMsg) (record, error) {
	stored := record{seq: message.Sequence}
	if err := json.Unmarshal(message.Data, &stored.Entry); err != nil {
		return record{}, err
	}
	if version := stored.Status.Version; version != wire.Version {
		return record{}, fmt.Errorf("it has version %d, and this broker reads version %d", version, wire.Version)
	}
	stored.Request, stored.was = new(broker.Request), stored.Status.State
	return stored, json.Unmarshal(stored.Signed.Bytes, stored.Request)
}

// save stores a record if nobody has changed it since it was loaded. One with
// no sequence number must be new.
func (s *store) save(ctx context.Context, changed record) error {
	data, err := json.Marshal(changed.Entry)
	if err != nil {
		return err
	}
	_, err = s.js.Publish(ctx, storeSubject+changed.Request.ID, data, jetstream.WithExpectLastSequencePerSubject(changed.seq))
	// A replicated stream has a code of its own for a conflict with a write still in flight.
	const wrongLastSequenceInFlight jetstream.ErrorCode = 10164
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok &&
		(refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == wrongLastSequenceInFlight) {
		return errConflict
	}
	return err
}

// erase overwrites the states of a request up to a sequence number. It starts
// with the oldest, so that an interruption brings no earlier state back.
func (s *store) erase(ctx context.Context, id string, last uint64) error {
	for from := uint64(1); ; {
		message, err := s.stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject(storeSubject+id))
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && message.Sequence > last {
			return nil
		}
		if err == nil {
			err = s.eraseMessage(ctx, message.Sequence)
		}
		if err != nil {
			return err
		}
		from = message.Sequence + 1
	}
}

// eraseMessage takes it for success if another sweep, of any broker, was quicker.
func (s *store) eraseMessage(ctx context.Context, seq uint64) error {
	err := s.stream.SecureDeleteMsg(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
		if _, lookup := s.stream.GetMsg(ctx, seq); errors.Is(lookup, jetstream.ErrMsgNotFound) {
			return nil
		}
	}
	return err
}

// replaced reports whether the stream has been deleted since it was opened,
// which voids every sequence number.
func (s *store) replaced(ctx context.Context) bool {
	current, err := s.js.Stream(ctx, streamName)
	if err != nil {
		return errors.Is(err, jetstream.ErrStreamNotFound)
	}
	return !current.CachedInfo().Created.Equal(s.stream.CachedInfo().Created)
}
