package bundle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	// subjectPublish takes a bundle; subjectGet replies with the newest. A reply
	// that has headerError says why not.
	subjectPublish = "guardexec.policy.publish"
	subjectGet     = "guardexec.policy.get.latest"
	subjectChanged = "guardexec.policy.changed"
	headerError    = "Guardexec-Error"

	fetchDeadline   = 2 * time.Second
	publishDeadline = 30 * time.Second
	// payloadSlack leaves room for the headers that JetStream adds.
	payloadSlack = 1024
)

// ErrUnavailable reports that NATS gave no bundle.
var ErrUnavailable = errors.New("NATS has no bundle to give")

// follower is the role in which this machine asks for the bundle. Every role may.
func follower(settings config.NATS) service.Role {
	role, _ := service.FirstConfigured(settings, service.Roles()...)
	return role
}

var errNoPublisher = errors.New("publishing a bundle needs an approver's or a broker's NATS login")

// Publish hands a bundle to the brokers, which verify it and tell every
// machine that follows. It returns nil once the bundle is stored.
func Publish(ctx context.Context, settings *config.Config, packed []byte) error {
	role, found := service.FirstConfigured(settings.NATS, service.Approver, service.Broker)
	if !found {
		return errNoPublisher
	}
	ctx, cancel := context.WithTimeout(ctx, publishDeadline)
	defer cancel()
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	conn, err := service.Connect(ctx, settings, role, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			refuse(errNoPublisher)
		}
	}))
	if err != nil {
		return err
	}
	defer conn.Close()
	if limit := conn.MaxPayload() - payloadSlack; int64(len(packed)) > limit {
		return fmt.Errorf("the bundle is past NATS's limit of %d bytes; raise max_payload, or ship it as a file", limit)
	}
	// A service that has only just started may not be listening yet.
	for attempt := 1; ; attempt++ {
		switch _, err = request(ctx, conn, subjectPublish, packed); {
		case errors.Is(err, context.DeadlineExceeded):
			return errors.New("no broker answered in time, so the bundle may or may not be stored; it is safe to publish it again")
		case errors.Is(err, context.Canceled):
			return context.Cause(ctx)
		case !errors.Is(err, nats.ErrNoResponders) || attempt == 20:
			return err
		}
		time.Sleep(time.Duration(attempt) * 20 * time.Millisecond)
	}
}

// Fetch asks NATS for the newest bundle now, and takes it if it is good.
func (u Updater) Fetch(ctx context.Context) (changed bool, err error) {
	brief, cancel := context.WithTimeout(ctx, fetchDeadline)
	defer cancel()
	conn, err := service.ConnectIfRunning(brief, u.Config, follower(u.Config.NATS))
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer conn.Close()
	return u.fetchOver(ctx, conn)
}

func (u Updater) fetchOver(ctx context.Context, conn *nats.Conn) (changed bool, err error) {
	brief, cancel := context.WithTimeout(ctx, fetchDeadline)
	defer cancel()
	packed, err := request(brief, conn, subjectGet, nil)
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	// A caller's haste is for the network, and drops no bundle that has arrived.
	return u.offer(context.WithoutCancel(ctx), FromNATS, packed, nil)
}

func request(ctx context.Context, conn *nats.Conn, subject string, data []byte) ([]byte, error) {
	reply, err := conn.RequestWithContext(ctx, subject, data)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, fmt.Errorf("no broker with policy.keys is running: %w", err)
	} else if err != nil {
		return nil, err
	}
	if reply.Header.Get(headerError) != "" {
		return nil, errors.New(string(reply.Data))
	}
	return reply.Data, nil
}
