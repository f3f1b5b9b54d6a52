package auditlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	// embeddedMaxAge bounds the embedded server's stream, which only repeats a
	// log on the same disk.
	embeddedMaxAge = 30 * 24 * time.Hour
	// pageSize leaves room in a reply for base64, as the longest record does.
	pageSize = 720 << 10
	// scanTime is how long one answer may look through the stream.
	scanTime = time.Second
	// clockSlack is how far ahead of the server's a shipper's clock may be.
	clockSlack = time.Hour
)

// gatherer is the broker's side: it keeps the streams and answers for them.
type gatherer struct {
	js       jetstream.JetStream
	settings *config.Config
}

func gather(ctx context.Context, instance *service.Instance) error {
	settings := instance.Config
	if !mayGather(settings) {
		return nil
	}
	conn, err := instance.Connect(ctx, service.Broker)
	if err != nil {
		return err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	g := gatherer{js: js, settings: settings}
	if _, err := g.stream(ctx); err != nil {
		return err
	}
	if err := errors.Join(answer(ctx, conn, positionSubject, g.position), answer(ctx, conn, readSubject, g.read)); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// answer serves a subject until the connection is closed.
func answer[Q, A any](ctx context.Context, conn *nats.Conn, subject string, handle func(context.Context, Q) (A, error)) error {
	_, err := conn.QueueSubscribe(subject, "guardexec-history", func(request *nats.Msg) {
		if !wire.MayAnswer(request) {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, 2*scanTime)
		defer cancel()
		var question Q
		reply := wire.Reply[A]{Version: wire.Version}
		if err := json.Unmarshal(request.Data, &question); err != nil {
			reply.Error = &wire.Refusal{Code: wire.Invalid, Message: err.Error()}
		} else if reply.Result, err = handle(ctx, question); err != nil {
			reply.Error = &wire.Refusal{Code: wire.Unavailable, Message: "the broker cannot use JetStream: " + err.Error()}
		}
		reply.OK = reply.Error == nil
		if data, err := json.Marshal(reply); err == nil {
			_ = request.Respond(data) // the caller asks again
		}
	})
	return err
}

// stream returns the record stream as it is now. It creates the streams if they
// are missing, and otherwise leaves them as their operator has set them.
func (g gatherer) stream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := g.js.Stream(ctx, recordStream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	replicas := g.settings.NATS.Replicas
	checkpoints := jetstream.StreamConfig{
		Name: checkpointStream, Subjects: []string{checkpointSubject + ">"}, Replicas: replicas, MaxMsgsPerSubject: 1000,
	}
	records := jetstream.StreamConfig{
		Name: recordStream, Subjects: []string{recordSubject + ">"}, Replicas: replicas, Compression: jetstream.S2Compression,
	}
	if !g.settings.NATS.External() {
		records.MaxAge = max(time.Second, min(embeddedMaxAge, cmp.Or(time.Duration(g.settings.Audit.MaxAge), embeddedMaxAge)))
	}
	for _, wanted := range []jetstream.StreamConfig{checkpoints, records} {
		if _, err := g.js.CreateStream(ctx, wanted); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return nil, fmt.Errorf("creating the JetStream stream %s: %w", wanted.Name, err)
		}
	}
	return g.js.Stream(ctx, recordStream)
}

// position looks for records that the stream took but whose shipper never
// learnt so. JetStream itself forgets a message's id after two minutes.
func (g gatherer) position(ctx context.Context, known position) (position, error) {
	stream, err := g.stream(ctx)
	if err != nil {
		return position{}, err
	}
	if created := stream.CachedInfo().Created; !created.Equal(known.Stream) {
		known.Stream, known.At, known.Seq, known.Hash = created, 0, 0, ""
	}
	from := query{Host: known.Host, After: known.At, Since: known.Began.Add(-clockSlack)}
	known.At, known.More, err = scan(ctx, stream, from, true, func(found jetstream.Msg, _ uint64) bool {
		if record, ok := parseMessageID(found.Headers().Get(jetstream.MsgIDHeader)); ok && record.Log == known.Log {
			known.Checkpoint = record
		}
		return true
	})
	return known, err
}

func (g gatherer) read(ctx context.Context, from query) (result page, err error) {
	stream, err := g.stream(ctx)
	if err != nil {
		return page{}, err
	}
	const overhead = 48
	room := pageSize
	result.At, result.More, err = scan(ctx, stream, from, false, func(found jetstream.Msg, number uint64) bool {
		data := found.Data()[:min(len(found.Data()), pageSize)]
		if room -= len(data) + overhead; room < 0 && len(result.Messages) > 0 {
			return false
		}
		result.Messages = append(result.Messages, message{Number: number, Data: data})
		return true
	})
	return result, err
}

// scan offers take the messages that a query selects, until it declines one or
// time is up. It returns the last message that need not be looked at again.
func scan(ctx context.Context, stream jetstream.Stream, from query, headersOnly bool, take func(jetstream.Msg, uint64) bool) (at uint64, more bool, err error) {
	deadline := time.Now().Add(scanTime)
	at, end := from.After, stream.CachedInfo().State.LastSeq
	// A consumer is costly on a cluster, and mostly there is nothing to read.
	if last, err := stream.GetLastMsgForSubject(ctx, hostSubjects(from.Host)); errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && last.Sequence <= at {
		return max(at, end), false, nil
	}
	consumer, err := stream.CreateConsumer(ctx, from.consumer(headersOnly))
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
			if !take(found, metadata.Sequence.Stream) {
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
	return max(at, end), false, nil
}

func (q query) consumer(headersOnly bool) jetstream.ConsumerConfig {
	settings := jetstream.ConsumerConfig{
		FilterSubject: hostSubjects(q.Host), HeadersOnly: headersOnly,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 10 * time.Second,
	}
	if q.After == 0 && q.Since.Unix() > 0 {
		settings.DeliverPolicy, settings.OptStartTime = jetstream.DeliverByStartTimePolicy, &q.Since
	} else {
		settings.DeliverPolicy, settings.OptStartSeq = jetstream.DeliverByStartSequencePolicy, q.After+1
	}
	return settings
}
