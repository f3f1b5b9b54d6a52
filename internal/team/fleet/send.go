package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	// A machine is looked over often while its service is new, since it is then still
	// taking its bundle and shipping its log, and ever more rarely after that.
	firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	// heartbeat is how often a report that has not changed is sent again.
	heartbeat = 2 * time.Minute
)

// Tasks returns the service's part: reporting this machine, and keeping everyone's reports.
func Tasks() []service.Task {
	return []service.Task{{Name: "fleet store", Run: serve}, {Name: "fleet report", Run: keepReporting}}
}

type reporter struct {
	instance *service.Instance
	conn     *nats.Conn
	last     Report
	sent     time.Time
}

// keepReporting never fails, since a machine that cannot report is as healthy as any other.
func keepReporting(ctx context.Context, instance *service.Instance) error {
	r, logged := &reporter{instance: instance}, ""
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if err := r.step(ctx); err != nil && ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			instance.Log.Warn("cannot report this machine to the fleet, and will keep trying", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (r *reporter) step(ctx context.Context) error {
	cfg, err := config.Load(r.instance.Config.Dirs)
	if err != nil || identity.Alone(cfg) || onlyReads(cfg) {
		return err
	}
	report := observe(cfg)
	if reflect.DeepEqual(report, r.last) && time.Since(r.sent) < heartbeat {
		return nil
	}
	if r.conn == nil || r.conn.IsClosed() {
		// The error that is returned says the same, and once.
		quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
		if r.conn, err = r.instance.Connect(ctx, anyRole(r.instance.Config), quiet); err != nil {
			return err
		}
	}
	if err := send(ctx, r.conn, cfg, report); err != nil {
		return err
	}
	r.last, r.sent = report, time.Now()
	return nil
}

// Introduce reports a machine that has just joined, whose service may not start for a while.
func Introduce(ctx context.Context, cfg *config.Config) error {
	if onlyReads(cfg) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, wire.TryDeadline)
	defer cancel()
	conn, err := service.ConnectIfRunning(ctx, cfg, anyRole(cfg))
	if err != nil {
		return err
	}
	defer conn.Close()
	return send(ctx, conn, cfg, observe(cfg))
}

// onlyReads reports a machine whose only login is an auditor's, which may write nothing.
func onlyReads(cfg *config.Config) bool { return anyRole(cfg) == service.Auditor }

func anyRole(cfg *config.Config) service.Role {
	role, _ := service.FirstConfigured(cfg.NATS, service.Roles()...)
	return role
}

func send(ctx context.Context, conn *nats.Conn, cfg *config.Config, report Report) error {
	key, err := signingKey(cfg)
	if err == nil {
		_, err = call[struct{}](ctx, conn, reportSubject, sign(report, key))
	}
	return err
}

// call says what to add to a login or a broker that was set up without the subject.
func call[T any](ctx context.Context, conn *nats.Conn, subject string, request any) (result T, err error) {
	data, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	result, err = wire.Call[T](ctx, conn, &nats.Msg{Subject: subject, Data: data})
	switch {
	case errors.Is(err, nats.ErrPermissionViolation) && subject == listSubject:
		err = fmt.Errorf("%w; if this login is one, add %q to what it may publish", errNoReader, subject)
	case errors.Is(err, nats.ErrPermissionViolation):
		err = fmt.Errorf("NATS refuses it; add %q to what this machine's login may publish", subject)
	case errors.Is(err, wire.ErrNoBroker):
		err = fmt.Errorf("%w; one must be running, and be new enough to have `guardexec fleet`", err)
	}
	return result, err
}
