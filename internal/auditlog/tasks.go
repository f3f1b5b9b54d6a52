package auditlog

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	// The log is looked at often while it grows, and less as it stays quiet.
	pollInterval       = 100 * time.Millisecond
	quietPollInterval  = time.Second
	retryInterval      = 500 * time.Millisecond
	checkpointInterval = 10 * time.Second
	// batchInterval follows a turn into the service's own stream. A turn costs several times
	// what a record does, and a copy on the same machine is no safer for being made sooner.
	batchInterval = time.Second
)

// Tasks returns the service's part: shipping this machine's records, and
// gathering everyone's.
func Tasks() []service.Task {
	return []service.Task{{Name: "audit stream", Run: gather}, {Name: "audit shipping", Run: keepShipping}}
}

// shipper follows the log from inside the service.
type shipper struct {
	instance *service.Instance
	conn     *nats.Conn
	// seen is the newest file as it was when all of it had been shipped.
	seen            os.FileInfo
	shipped, signed audit.Checkpoint
	signedAt        time.Time
	grewAt          time.Time
	// tried is the newest file as it was at the last try to ship it.
	tried atomic.Pointer[os.FileInfo]
	// behind counts the records that are known not to be shipped.
	behind atomic.Uint64
}

// keepShipping does its own retrying, since a task that has returned no longer
// keeps the service from leaving with records unshipped.
func keepShipping(ctx context.Context, instance *service.Instance) error {
	if !service.Requester.Configured(instance.Config.NATS) {
		return nil
	}
	s := &shipper{instance: instance, grewAt: time.Now()}
	s.tried.Store(new(os.FileInfo))
	instance.StayWhile(func() bool {
		return instance.Config.NATS.External() && (grown(Log(instance.Config), *s.tried.Load()) != nil || s.behind.Load() > 0)
	})
	instance.Export(service.Metric{
		Name: "guardexec_audit_unshipped_records", Help: "Records of this machine that the stream lacks.",
		Value: func() float64 { return float64(s.behind.Load()) },
	})
	trouble := watchTrouble(instance, "cannot ship audit records, and will keep trying")
	for {
		before := s.shipped
		err := s.step(ctx)
		pause := min(max(pollInterval, time.Since(s.grewAt)/10), quietPollInterval)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the service is ending
		}
		if trouble.note(err); err != nil {
			pause = retryInterval
		} else if s.shipped != before && !instance.Config.NATS.External() {
			pause = batchInterval
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// grown returns the log's newest file, unless it is as it was.
func grown(log *audit.Log, was os.FileInfo) os.FileInfo {
	file, err := os.Stat(log.Path())
	if err != nil || os.SameFile(file, was) && file.Size() == was.Size() {
		return nil
	}
	return file
}

func (s *shipper) step(ctx context.Context) error {
	log := Log(s.instance.Config)
	if file := grown(log, s.seen); file != nil {
		err := s.catchUp(ctx, log)
		if s.tried.Store(&file); err != nil {
			return err
		}
		s.seen, s.grewAt = file, time.Now()
	}
	if s.signed == s.shipped || time.Since(s.signedAt) < checkpointInterval {
		return nil
	}
	if err := PublishCheckpoint(ctx, s.conn, s.instance.Config, s.shipped); err != nil {
		return err
	}
	s.signed, s.signedAt = s.shipped, time.Now()
	return nil
}

func (s *shipper) catchUp(ctx context.Context, log *audit.Log) error {
	head, err := log.Head()
	if err != nil || head.Seq == 0 {
		return err
	}
	known, err := loadCursor(s.instance.Config)
	if err != nil {
		return err
	}
	if known.Log != head.Log && known.Seq > head.Seq {
		known.Seq = 0
	}
	s.behind.Store(head.Seq - min(head.Seq, known.Seq))
	if s.conn == nil || s.conn.IsClosed() {
		if s.conn, err = s.instance.Connect(ctx, service.Requester, failWhileDisconnected()); err != nil {
			return err
		}
	}
	if head, err = ship(ctx, s.conn, s.instance.Config, head); err != nil {
		return err
	}
	s.shipped = head
	s.behind.Store(0)
	return nil
}

// failWhileDisconnected keeps the client from sending a record again, out of its
// buffer, long after the shipper has given up on that try.
func failWhileDisconnected() nats.Option { return nats.ReconnectBufSize(-1) }

// Flush returns once the stream holds every record that the log has now, and a
// checkpoint of them. It keeps trying until ctx ends.
func Flush(ctx context.Context, settings *config.Config) (audit.Checkpoint, error) {
	head, err := Log(settings).Head()
	if err != nil || head.Seq == 0 {
		return head, err
	}
	var cause error
	for {
		shipped, err := flushOnce(ctx, settings, head)
		if err == nil || errors.Is(err, errDiverged) {
			return shipped, err
		}
		if ctx.Err() == nil {
			cause = err
		}
		select {
		case <-ctx.Done():
			return head, cmp.Or(cause, err)
		case <-time.After(retryInterval):
		}
	}
}

func flushOnce(ctx context.Context, settings *config.Config, head audit.Checkpoint) (audit.Checkpoint, error) {
	conn, err := connect(ctx, settings, service.Requester, failWhileDisconnected())
	if err != nil {
		return head, err
	}
	defer conn.Close()
	return Publish(ctx, conn, settings, head)
}

// connect also starts this machine's service where it may be the only broker.
func connect(ctx context.Context, settings *config.Config, role service.Role, options ...nats.Option) (*nats.Conn, error) {
	conn, err := service.Connect(ctx, settings, role, options...)
	if err == nil && settings.NATS.External() && service.IsBroker(settings) {
		_, _ = service.Start(ctx, settings) // if no broker answers, the call says so
	}
	return conn, err
}
