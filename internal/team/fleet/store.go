package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/service/bucket"
)

const (
	bucketName = "GUARDEXEC_FLEET"
	queueGroup = "guardexec-fleet"
	// bucketBytes holds 10,000 reports of the largest size.
	bucketBytes = 32 << 20
	// keptFor is how long a report outlasts its machine.
	keptFor = 90 * 24 * time.Hour

	maxPageBytes = 256 << 10
	maxPageItems = 500
	// storeDeadline lets a broker answer before its caller gives up.
	storeDeadline = wire.TryDeadline - 500*time.Millisecond
	// listsLife is how long a broker goes by the lists as it last read them.
	listsLife = 5 * time.Second
)

// sighting is a report as it is stored and listed.
type sighting struct {
	Format int    `json:"v"`
	Key    string `json:"key"`
	// Seen is by the broker's clock.
	Seen   time.Time `json:"seen"`
	Report Report    `json:"report"`
}

type query struct {
	After uint64 `json:"after"`
}

// page holds sightings in the order of their arrival, so a machine that reports
// while the pages are read may come twice, and is never missed.
type page struct {
	Sightings []sighting `json:"machines"`
	// Next is the After of the next page, or zero on the last.
	Next uint64 `json:"next"`
}

// store is a broker's side. NATS calls put from one goroutine, and list from another.
type store struct {
	js       jetstream.JetStream
	settings *config.Config
	// kept is nil until the first report, and after a failure.
	kept jetstream.KeyValue
	// lists is what put last read of the configuration.
	lists struct {
		machines map[string]Machine
		revoked  []string
		read     time.Time
	}
}

func serve(ctx context.Context, instance *service.Instance) error {
	cfg := instance.Config
	if !service.IsBroker(cfg) {
		return nil
	}
	js, err := instance.JetStream(ctx)
	if err != nil {
		return err
	}
	s := &store{js: js, settings: cfg}
	if err := errors.Join(answer(ctx, js.Conn(), reportSubject, s.put), answer(ctx, js.Conn(), listSubject, s.list)); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func answer[In, Out any](ctx context.Context, conn *nats.Conn, subject string, handle func(context.Context, In) (Out, error)) error {
	_, err := conn.QueueSubscribe(subject, queueGroup, func(message *nats.Msg) {
		if !wire.MayAnswer(message) {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, storeDeadline)
		defer cancel()
		var request In
		var result Out
		err := wire.Refuse(wire.Invalid, "the message is not JSON of the right shape, or is past the limit of %d bytes", maxReportBytes)
		if len(message.Data) <= maxReportBytes && json.Unmarshal(message.Data, &request) == nil {
			result, err = handle(ctx, request)
		}
		_ = wire.Respond(conn, message, result, err) // the caller asks again
	})
	return err
}

// put keeps a report under the key that signed it, so no machine can replace another's.
func (s *store) put(ctx context.Context, sent signed) (none struct{}, err error) {
	report, err := sent.open()
	if err != nil {
		return none, wire.Refuse(wire.Invalid, "the report is refused: %v", err)
	}
	data, err := json.Marshal(sighting{formatVersion, sent.Key, time.Now().UTC(), report})
	if err != nil || len(data) > maxReportBytes { // escapes can make it longer than it came
		return none, wire.Refuse(wire.Invalid, "the report is past the limit of %d bytes", maxReportBytes)
	}
	if s.kept == nil {
		s.kept, err = bucket.Open(ctx, s.js, jetstream.KeyValueConfig{
			Bucket: bucketName, Description: "guardexec: each machine's last report",
			MaxBytes: bucketBytes, TTL: keptFor, Replicas: s.settings.NATS.Replicas,
		})
		if err != nil {
			return none, err
		}
	}
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(sent.Key)))
	if err := s.admit(ctx, sent.Key, name); err != nil {
		return none, err
	}
	if _, err = s.kept.Put(ctx, name, data); err != nil {
		s.kept = nil // it may have been deleted
	}
	return none, err
}

// admit keeps half the room for listed machines, since any login can make up keys.
func (s *store) admit(ctx context.Context, key, name string) error {
	if time.Since(s.lists.read) > listsLife {
		cfg, err := config.Load(s.settings.Dirs)
		if err != nil {
			return wire.Refuse(wire.Invalid, "the broker's configuration is broken")
		}
		s.lists.machines, s.lists.revoked, s.lists.read = listed(cfg), cfg.Approvals.RevokedKeys, time.Now()
	}
	machine, known := s.lists.machines[key]
	if machine.State == Removed || slices.Contains(s.lists.revoked, key) {
		return wire.Refuse(wire.Ineligible, "this machine has been removed")
	} else if known {
		return nil
	}
	stream, err := s.js.Stream(ctx, bucket.StreamOf(bucketName))
	if err != nil {
		s.kept = nil
		return err
	}
	if info := stream.CachedInfo(); info.Config.MaxBytes <= 0 || info.State.Bytes < uint64(info.Config.MaxBytes)/2 {
		return nil
	}
	if _, err = s.kept.Get(ctx, name); errors.Is(err, jetstream.ErrKeyNotFound) {
		return wire.Refuse(wire.Limit, "there is no more room for machines that [[requesters]] does not list")
	}
	return err
}

func (s *store) list(ctx context.Context, from query) (found page, err error) {
	stream, err := s.js.Stream(ctx, bucket.StreamOf(bucketName))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from.After + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return found, err
	}
	defer func() { _ = stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) }() // else it expires
	pending := consumer.CachedInfo().NumPending
	if pending == 0 {
		return found, nil
	}
	batch, err := consumer.Fetch(int(min(pending, maxPageItems)), jetstream.FetchContext(ctx))
	if err != nil {
		return found, err
	}
	room := min(maxPageBytes, s.js.Conn().MaxPayload()/2)
	for message := range batch.Messages() {
		metadata, err := message.Metadata()
		if err != nil {
			return found, err
		}
		var one sighting
		if err := json.Unmarshal(message.Data(), &one); one.Format > formatVersion {
			return found, wire.Refuse(wire.Invalid, "a stored report has format version %d, and the broker reads version %d: upgrade it", one.Format, formatVersion)
		} else if err == nil && one.Format == formatVersion { // a deleted key leaves an empty message
			found.Sightings = append(found.Sightings, one)
		}
		if found.Next, room = metadata.Sequence.Stream, room-int64(len(message.Data())); metadata.NumPending == 0 {
			found.Next = 0
			return found, nil
		} else if room <= 0 {
			break
		}
	}
	if found.Next == 0 {
		return found, cmp.Or(batch.Error(), errors.New("JetStream gave no report in time"))
	}
	return found, nil
}
