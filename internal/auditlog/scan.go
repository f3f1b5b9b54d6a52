package auditlog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// scanTime is how long one answer may look through the stream.
const scanTime = time.Second

// span selects messages of the record stream.
type span struct {
	subjects []string
	// after is the last message not to look at. If it is zero, since may be set.
	after       uint64
	since       time.Time
	headersOnly bool
}

// scan offers take the messages of a span, until it declines one or time is up.
// It returns the last message that need not be looked at again.
func scan(ctx context.Context, stream jetstream.Stream, from span, take func(jetstream.Msg, *jetstream.MsgMetadata) bool) (at uint64, more bool, err error) {
	deadline := time.Now().Add(scanTime)
	at, end := from.after, stream.CachedInfo().State.LastSeq
	// A consumer is costly on a cluster, and mostly there is nothing to read.
	last, err := from.last(ctx, stream)
	if err != nil || last <= at {
		return max(at, end), false, err
	}
	consumer, err := stream.CreateConsumer(ctx, from.consumer())
	if err != nil {
		return 0, false, err
	}
	defer func() { _ = stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) }() // else it expires
	for pending := consumer.CachedInfo().NumPending; pending > 0; {
		batch, err := consumer.Fetch(int(min(pending, 64)), jetstream.FetchContext(ctx))
		if err != nil {
			return 0, false, err
		}
		for found := range batch.Messages() {
			metadata, err := found.Metadata()
			if err != nil {
				return 0, false, err
			}
			if !take(found, metadata) {
				return at, true, nil
			}
			at, pending = metadata.Sequence.Stream, pending-1
		}
		if err := cmp.Or(batch.Error(), ctx.Err()); err != nil {
			return 0, false, err
		}
		if time.Now().After(deadline) {
			return at, true, nil
		}
	}
	// The consumer may be on a replica that lags, and what it lacks must not be passed over.
	switch {
	case at >= last:
		return max(at, end), false, nil
	case at == from.after:
		return 0, false, errors.New("a replica of the stream is behind its leader")
	}
	return at, true, nil
}

// last asks the stream's leader for the span's last message. It is zero if there is none.
func (s span) last(ctx context.Context, stream jetstream.Stream) (number uint64, err error) {
	for _, subject := range s.subjects {
		found, err := stream.GetLastMsgForSubject(ctx, subject)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return 0, err
		}
		if err == nil && (s.after > 0 || !found.Time.Before(s.since)) {
			number = max(number, found.Sequence)
		}
	}
	return number, nil
}

func (s span) consumer() jetstream.ConsumerConfig {
	settings := jetstream.ConsumerConfig{
		FilterSubjects: s.subjects, HeadersOnly: s.headersOnly,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 10 * time.Second,
	}
	if len(s.subjects) == 1 {
		settings.FilterSubject, settings.FilterSubjects = s.subjects[0], nil
	}
	if s.after == 0 && s.since.Unix() > 0 {
		settings.DeliverPolicy, settings.OptStartTime = jetstream.DeliverByStartTimePolicy, &s.since
	} else {
		settings.DeliverPolicy, settings.OptStartSeq = jetstream.DeliverByStartSequencePolicy, s.after+1
	}
	return settings
}
