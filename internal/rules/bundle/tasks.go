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
	"github.com/guardexec/guardexec/internal/service/bucket"
)

const (
	bucketName = "GUARDEXEC_POLICY"
	latestKey  = "latest"
	queueGroup = "guardexec-policy"

	// bucketBytes holds the largest message that NATS advises, and its successor.
	bucketBytes = 17 << 20

	fileInterval = 2 * time.Second
	firstRetry   = 100 * time.Millisecond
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
		// A broken configuration is reported by whatever else needs it. Only the files can name a bundle.
		if own, err := config.WithoutTeam(instance.Config.Dirs); err == nil && own.Policy.Bundle != "" {
			if settings, err := config.Load(instance.Config.Dirs); err == nil {
				if _, err := (Updater{Config: settings}).readFile(ctx); err != nil {
					return err
				}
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
	if !instance.Config.Policy.Follow {
		return nil
	}
	conn, err := instance.Connect(ctx, follower(instance.Config.NATS))
	if err != nil {
		return err
	}
	announced := make(chan *nats.Msg, 8)
	if _, err := conn.ChanSubscribe(subjectChanged, announced); err != nil {
		return err
	}
	reconnected := conn.StatusChanged(nats.CONNECTED)
	for pause := time.Duration(0); ; {
		settings, err := config.Load(instance.Config.Dirs)
		if err != nil {
			return err
		}
		refresh := time.Duration(settings.Policy.Refresh)
		switch _, err := (Updater{Config: settings}).fetchOver(ctx, conn); {
		case errors.Is(err, ErrUnavailable): // a broker may be starting, even in this very service
			pause = min(max(2*pause, firstRetry), refresh)
		case err != nil:
			return err
		default:
			pause = refresh
		}
		// An announcement can be lost, so the bundle is also asked for regularly.
		select {
		case <-ctx.Done():
			return nil
		case <-announced:
		case <-reconnected:
		case <-time.After(pause):
		}
	}
}

// store answers for the newest bundle. Machines do not rely on its checks; they
// keep a bad bundle from taking the place of a good one.
type store struct {
	js       jetstream.JetStream
	instance *service.Instance
}

// mayStore reports whether this machine's service keeps the bundle for others.
func mayStore(settings *config.Config) bool {
	return service.IsBroker(settings) && (!settings.NATS.External() || len(settings.Policy.Keys) > 0)
}

func serve(ctx context.Context, instance *service.Instance) error {
	if !mayStore(instance.Config) {
		return nil
	}
	js, err := instance.JetStream(ctx)
	if err != nil {
		return err
	}
	s := store{js, instance}
	for subject, handle := range map[string]func(context.Context, []byte) ([]byte, error){subjectPublish: s.put, subjectGet: s.get} {
		if _, err := js.Conn().QueueSubscribe(subject, queueGroup, func(message *nats.Msg) { answer(ctx, message, handle) }); err != nil {
			return err
		}
	}
	s.keepRaising(ctx)
	<-ctx.Done()
	return nil
}

// keepRaising returns once the bucket, if there is one, has the configured replicas. The bundle is served meanwhile.
func (s store) keepRaising(ctx context.Context) {
	for pause := firstRetry; s.instance.Config.NATS.Replicas > 1; pause = min(2*pause, time.Minute) {
		err := bucket.Raise(ctx, s.js, bucketName, s.instance.Config.NATS.Replicas)
		if err == nil || errors.Is(err, jetstream.ErrStreamNotFound) || ctx.Err() != nil {
			return
		}
		s.instance.Log.Warn("cannot raise the replicas of the policy's bucket, and will keep trying", "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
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
	var entry jetstream.KeyValueEntry
	kept, err := s.js.KeyValue(ctx, bucketName)
	if err == nil {
		entry, err = kept.Get(ctx, latestKey)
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
	kept, current, sequence, err := s.current(ctx, keys)
	if err != nil {
		return nil, err
	}
	if _, err := b.replaces(current); err != nil {
		return refuse(err)
	}
	if _, err := kept.Update(ctx, latestKey, packed, sequence); err != nil {
		return nil, fmt.Errorf("storing the bundle (publish it again): %w", err)
	}
	_ = s.js.Conn().Publish(subjectChanged, nil) // it is stored, and followers also ask regularly
	return nil, nil
}

// current returns the stored bundle, or nil if no listed key signed it, and
// the sequence number that an update must replace.
func (s store) current(ctx context.Context, keys []PublicKey) (jetstream.KeyValue, *Bundle, uint64, error) {
	kept, err := bucket.Open(ctx, s.js, jetstream.KeyValueConfig{Bucket: bucketName, MaxBytes: bucketBytes, Replicas: s.instance.Config.NATS.Replicas})
	if err != nil {
		return nil, nil, 0, err
	}
	entry, err := kept.Get(ctx, latestKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return kept, nil, 0, nil
	} else if err != nil {
		return nil, nil, 0, err
	}
	current, _ := Open(entry.Value(), keys) // what no machine would take protects nothing
	return kept, current, entry.Revision(), nil
}
