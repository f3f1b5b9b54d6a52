package auditlog

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	// maxReply bounds a reply where max_payload is larger. It holds the longest record in base64.
	maxReply = 1 << 20
	// clockSlack is how far ahead of the server's a shipper's clock may be.
	clockSlack = time.Hour
	// mostAnswers is how many calls on one subject a broker works on at once.
	mostAnswers = 16
)

// gatherer is the broker's side: it keeps the streams and answers for them.
type gatherer struct {
	js       jetstream.JetStream
	settings *config.Config
}

func gather(ctx context.Context, instance *service.Instance) error {
	settings := instance.Config
	if !service.IsBroker(settings) {
		return nil
	}
	js, err := instance.JetStream(ctx)
	if err != nil {
		return err
	}
	// It answers even if the streams cannot be made, so that callers learn why.
	g := gatherer{js: js, settings: settings}
	_, _ = g.stream(ctx) // keep reports it
	if err := errors.Join(answer(ctx, js.Conn(), positionSubject, g.position), answer(ctx, js.Conn(), readSubject, g.read)); err != nil {
		return err
	}
	g.keep(ctx, instance)
	return nil
}

// answer serves a subject until the connection is closed.
func answer[Q, A any](ctx context.Context, conn *nats.Conn, subject string, handle func(context.Context, Q) (A, error)) error {
	respond := func(request *nats.Msg) {
		ctx, cancel := context.WithTimeout(ctx, 2*scanTime)
		defer cancel()
		var question Q
		var result A
		err := json.Unmarshal(request.Data, &question)
		if err != nil {
			err = wire.Refuse(wire.Invalid, "%v", err)
		} else if result, err = handle(ctx, question); err != nil {
			err = wire.Refuse(wire.Unavailable, "the broker cannot use JetStream: %v", err)
		}
		_ = wire.Respond(conn, request, result, err) // the caller asks again
	}
	working := make(chan struct{}, mostAnswers)
	_, err := conn.QueueSubscribe(subject, "guardexec-history", func(request *nats.Msg) {
		if wire.MayAnswer(request) {
			working <- struct{}{}
			go func() {
				respond(request)
				<-working
			}()
		}
	})
	return err
}

// room is how many bytes of JSON a reply's list may take.
func (g gatherer) room() int {
	const envelope = 2 << 10
	return max(envelope, int(min(g.js.Conn().MaxPayload(), maxReply))-envelope)
}

// stream returns the record stream as it is now, and creates the streams if it is missing.
func (g gatherer) stream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := g.js.Stream(ctx, recordStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = g.openStreams(ctx)
	}
	if err != nil {
		return nil, err
	}
	// During an election a replica answers, with what may be an old state.
	if cluster := stream.CachedInfo().Cluster; cluster != nil && len(cluster.Replicas) > 0 && cluster.Leader == "" {
		return nil, errors.New("the stream has no leader")
	}
	return stream, nil
}

// position lists a log's records that its shipper does not know to be in the
// stream: its own whose acknowledgement was lost, since JetStream forgets a
// message's id after two minutes, and those of another copy of the log.
func (g gatherer) position(ctx context.Context, known position) (findings, error) {
	stream, err := g.stream(ctx)
	if err != nil {
		return findings{}, err
	}
	info := stream.CachedInfo()
	result := findings{position: known, Found: []audit.Checkpoint{}, Full: g.full(info)}
	// A stream that was restored from a backup ends before the shipper's place.
	if result.Anew = !info.Created.Equal(known.Stream) || known.At > info.State.LastSeq; result.Anew {
		result.Stream, result.At, result.Seq, result.Hash = info.Created, 0, 0, ""
	}
	result.Hosts = nil
	subjects, err := g.subjectsOf(ctx, known)
	if err != nil {
		return findings{}, err
	}
	room := g.room()
	from := span{subjects: subjects, after: result.At, since: known.Began.Add(-clockSlack), headersOnly: true}
	result.At, result.More, err = scan(ctx, stream, from, func(found jetstream.Msg, _ *jetstream.MsgMetadata) bool {
		id := found.Headers().Get(jetstream.MsgIDHeader)
		if record, ok := parseMessageID(id); ok && record.Log == known.Log {
			if room -= len(id) + len(`{"log":"","seq":,"hash":""},`); room < 0 {
				return false
			}
			result.Checkpoint, result.Found = record, append(result.Found, record)
		}
		return true
	})
	return result, err
}

// subjectsOf returns the subjects of every name that a log was shipped under.
// The machine may not know them all, if it was restored from before a renaming.
func (g gatherer) subjectsOf(ctx context.Context, known position) ([]string, error) {
	if known.Host == "" && len(known.Hosts) == 0 {
		return []string{hostSubjects("")}, nil
	}
	_, signed, err := g.checkpointSubjects(ctx, checkpointSubject+"*."+audit.SubjectToken(known.Log))
	if err != nil {
		return nil, err
	}
	hosts := append(known.Hosts, known.Host)
	for _, subject := range signed {
		hosts = append(hosts, hostOf(subject))
	}
	subjects := map[string]bool{}
	for _, host := range hosts {
		if host != "" {
			subjects[hostSubjects(host)] = true
		}
	}
	// Each subject costs a call, so a log that was cloned many times is searched for everywhere.
	if len(subjects) > 32 || len(subjects) == 0 {
		return []string{hostSubjects("")}, nil
	}
	return slices.Collect(maps.Keys(subjects)), nil
}

// checkpointSubjects returns the checkpoints' stream and its subjects that match a filter, sorted.
func (g gatherer) checkpointSubjects(ctx context.Context, filter string) (jetstream.Stream, []string, error) {
	stream, err := g.js.Stream(ctx, checkpointStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = g.openCheckpoints(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, nil, err
	}
	return stream, slices.Sorted(maps.Keys(info.State.Subjects)), nil
}

func (g gatherer) read(ctx context.Context, from query) (result page, err error) {
	stream, err := g.stream(ctx)
	if err != nil {
		return page{}, err
	}
	info := stream.CachedInfo()
	result.Bounds = Bounds{Created: info.Created, First: info.State.FirstSeq, Last: info.State.LastSeq}
	if from.Checkpoints {
		return g.readCheckpoints(ctx, from.Subject, result)
	}
	var failure error
	room := g.room() / 4 * 3 // as base64 takes it
	selected := span{subjects: []string{hostSubjects(from.Host)}, after: from.After, since: from.Since}
	result.At, result.More, err = scan(ctx, stream, selected, func(found jetstream.Msg, metadata *jetstream.MsgMetadata) bool {
		if found.Headers().Get(partHeader) != "" {
			return true
		}
		next := message{Number: metadata.Sequence.Stream, Host: hostOf(found.Subject())}
		if next.Data, failure = readWhole(ctx, stream, found); failure != nil {
			return false
		}
		if next.Number == from.After+1 {
			next.Data = next.Data[min(max(0, from.Offset), len(next.Data)):]
		}
		const overhead, escaped = 80, 5
		room -= overhead + escaped*len(next.Host)
		if len(next.Data) > room {
			if size := max(1, room); len(result.Messages) == 0 && size <= len(next.Data) {
				next.Data, next.Rest = next.Data[:size], len(next.Data)-size
			} else {
				return false
			}
		}
		room -= len(next.Data)
		result.Messages = append(result.Messages, next)
		return next.Rest == 0
	})
	return result, errors.Join(err, failure)
}

// readCheckpoints adds to a page the latest message of each subject after one.
func (g gatherer) readCheckpoints(ctx context.Context, after string, result page) (page, error) {
	stream, subjects, err := g.checkpointSubjects(ctx, ">")
	if err != nil {
		return page{}, err
	}
	room, deadline := g.room(), time.Now().Add(scanTime)
	result.Subject = after
	for _, subject := range subjects {
		if subject <= after {
			continue
		}
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		} else if err != nil {
			return page{}, err
		}
		held := heldIn(last)
		encoded, err := json.Marshal(held)
		if err != nil {
			return page{}, err
		}
		if room -= len(encoded) + 1; len(result.Checkpoints) > 0 && (room < 0 || time.Now().After(deadline)) {
			result.More = true
			break
		}
		result.Checkpoints, result.Subject = append(result.Checkpoints, held), subject
	}
	return result, nil
}
