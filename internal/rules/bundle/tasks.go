package bundle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	bucketName = "GUARDEXEC_POLICY"
	latestKey  = "latest"
	queueGroup = "guardexec-policy"

	fileInterval = 2 * time.Second
)

// Tasks returns the service's part: as a broker it keeps the newest bundle for
// the fleet, and it takes each new one of this machine's, from NATS or its file,
// without waiting for a command to.
func Tasks() []service.Task {
	return []service.Task{{Name: "bundle-store", Run: serve}, {Name: "bundle-follow", Run: follow}, {Name: "bundle-file", Run: watchFile}}
}

// watchFile keeps the approvers current on a broker, where no command may ever be judged.
func watchFile(ctx context.Context, instance *service.Instance) error {
	for {
		// A broken configuration is reported by whatever else needs it.
		if settings, err := config.Load(instance.Config.Dirs); err == nil {
			if _, err := (Updater{Config: settings}).readFile(ctx); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(fileInterval):
		}
	}
}

func follow(ctx context.Context, instance *service.Instance) error {
	if !instance.Config.Policy.Follow || !service.Requester.Configured(instance.Config.NATS) {
		return nil
	}
	conn, err := instance.Connect(ctx, service.Requester)
	if err != nil {
		return err
	}
	announced := make(chan *nats.Msg, 8)
	if _, err := conn.ChanSubscribe(subjectChanged, announced); err != nil {
		return err
	}
	for {
		settings, err := config.Load(instance.Config.Dirs)
		if err != nil {
			return err
		}
		if _, err := (Updater{Config: settings}).fetchOver(ctx, conn); err != nil && !errors.Is(err, ErrUnavailable) {
			return err
		}
		// An announcement can be lost, so the bundle is also asked for regularly.
		select {
		case <-ctx.Done():
			return nil
		case <-announced:
		case <-time.After(time.Duration(settings.Policy.Refresh)):
		}
	}
}

// store answers for the newest bundle. Machines do not rely on its checks; they
// keep a bad bundle from taking the place of a good one.
type store struct {
	conn     *nats.Conn
	instance *service.Instance
}

func serve(ctx context.Context, instance *service.Instance) error {
	settings := instance.Config
	if settings.NATS.External() && (len(settings.Policy.Keys) == 0 || !settings.Service.Broker || !service.Broker.Configured(settings.NATS)) {
		return nil
	}
	conn, err := instance.Connect(ctx, service.Broker)
	if err != nil {
		return err
	}
	s := store{conn, instance}
	for subject, handle := range map[string]func(context.Context, []byte) ([]byte, error){subjectPublish: s.put, subjectGet: s.get} {
		if _, err := conn.QueueSubscribe(subject, queueGroup, func(message *nats.Msg) { answer(ctx, message, handle) }); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

func answer(ctx context.Context, message *nats.Msg, handle func(context.Context, []byte) ([]byte, error)) {
	if !wire.MayAnswer(message) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, publishDeadline)
	defer cancel()
	data, err := handle(ctx, message.Data)
	reply := &nats.Msg{Data: data}
	if err != nil {
		reply = &nats.Msg{Header: nats.Header{headerError: {"true"}}, Data: []byte(err.Error())}
	}
	_ = message.RespondMsg(reply) // the sender times out and says so
}

func (s store) get(ctx context.Context, _ []byte) ([]byte, error) {
	js, err := jetstream.New(s.conn)
	if err != nil {
		return nil, err
	}
	var entry jetstream.KeyValueEntry
	bucket, err := js.KeyValue(ctx, bucketName)
	if err == nil {
		entry, err = bucket.Get(ctx, latestKey)
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, errors.New("none has been published")
	} else if err != nil {
		return nil, err
	}
	return entry.Value(), nil
}

func (s store) put(ctx context.Context, packed []byte) ([]byte, error) {
	settings, err := config.Load(s.instance.Config.Dirs)
	if err != nil {
		return nil, err
	}
	keys, err := ReadPublicKeys(settings.Policy)
	if err != nil {
		return nil, err
	}
	refuse := func(cause error) ([]byte, error) {
		refusal := fmt.Errorf("the broker refused the bundle: %w", cause)
		return nil, errors.Join(refusal, auditlog.Append(ctx, settings, refusalRecord(packed, refusal.Error())))
	}
	b, err := Open(packed, keys)
	if err != nil {
		return refuse(err)
	}
	bucket, current, sequence, err := s.current(ctx, keys)
	if err != nil {
		return nil, err
	}
	if _, err := b.replaces(current); err != nil {
		return refuse(err)
	}
	if _, err := bucket.Update(ctx, latestKey, packed, sequence); err != nil {
		return nil, fmt.Errorf("storing the bundle (publish it again): %w", err)
	}
	return nil, s.conn.Publish(subjectChanged, nil)
}

// current returns the stored bundle, or nil if no listed key signed it, and
// the sequence number that an update must replace.
func (s store) current(ctx context.Context, keys []PublicKey) (jetstream.KeyValue, *Bundle, uint64, error) {
	js, err := jetstream.New(s.conn)
	if err != nil {
		return nil, nil, 0, err
	}
	bucket, err := js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucketName, Replicas: s.instance.Config.NATS.Replicas})
	if err != nil {
		return nil, nil, 0, err
	}
	entry, err := bucket.Get(ctx, latestKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return bucket, nil, 0, nil
	} else if err != nil {
		return nil, nil, 0, err
	}
	current, _ := Open(entry.Value(), keys) // what no machine would take protects nothing
	return bucket, current, entry.Revision(), nil
}
