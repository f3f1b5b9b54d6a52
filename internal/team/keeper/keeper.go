// Package keeper is the team's part of the service. On a member it follows the
// document; on a broker it serves it and guards the logins; on the admin's
// machine it also admits new members.
package keeper

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/follow"
)

// Tasks returns the tasks, which do nothing on a machine that is in no team.
func Tasks() []service.Task {
	// caughtUp is set once this broker has the newest document.
	var caughtUp atomic.Bool
	return []service.Task{
		{Name: "team-follow", Run: keepFollowing},
		{Name: "team-list", Run: func(ctx context.Context, instance *service.Instance) error {
			return serveList(ctx, instance, &caughtUp)
		}},
		{Name: "team-callout", Run: func(ctx context.Context, instance *service.Instance) error {
			return serveCallout(ctx, instance, &caughtUp)
		}},
		{Name: "team-policy", Run: restorePolicy},
	}
}

func isBroker(cfg *config.Config) bool { return cfg.Team != nil && cfg.Team.Self.Has(team.Broker) }

func keepFollowing(ctx context.Context, instance *service.Instance) error {
	if !follow.Follows(instance.Config) {
		return nil
	}
	conn, err := instance.Connect(ctx, follow.Role(instance.Config))
	if err != nil {
		return err
	}
	var fetched uint64
	return follow.Keep(ctx, conn, instance.Config.Dirs, func(cfg *config.Config, err error) {
		if err == nil && cfg.Team != nil && cfg.Policy.Follow && cfg.Team.Document.Policy > fetched {
			if _, err = (bundle.Updater{Config: cfg}).Fetch(ctx); err == nil {
				fetched = cfg.Team.Document.Policy
			}
		}
		if err != nil && ctx.Err() == nil {
			instance.Log.Warn("cannot follow the team", "error", err)
		}
	})
}

// restorePolicy publishes the team's bundle again, since a NATS that the team has
// moved to lacks it, and a new member refuses every command without it.
func restorePolicy(ctx context.Context, instance *service.Instance) error {
	cfg := instance.Config
	if cfg.Team == nil || !cfg.Team.Admin() || !cfg.Policy.Follow {
		return nil
	}
	if _, err := (bundle.Updater{Config: cfg}).Fetch(ctx); !errors.Is(err, bundle.ErrUnavailable) {
		return err
	}
	packed, err := bundle.ReadFile(cfg.Dirs.TeamDir().Policy())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return bundle.Publish(ctx, cfg, packed)
}
