// Package notify tells people that a request waits: on the desktop, through a
// webhook or through a command.
//
// It only listens to the queue, so a notifier that fails or hangs can never
// change or delay a decision.
package notify

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/ui/watch"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	deadline = 10 * time.Second
	// backlog is how many requests may wait for slow notifiers before some are dropped.
	backlog = 256
	// configInterval is how soon a first notifier is noticed.
	configInterval = 30 * time.Second
)

// notifier delivers one notice.
type notifier struct {
	name string
	send func(context.Context, Notice) error
}

// Task is the notifiers as a part of the service.
func Task() service.Task {
	return service.Task{Name: "notify", Run: run}
}

func run(ctx context.Context, instance *service.Instance) error {
	if !service.Approver.Configured(instance.Config.NATS) {
		return nil
	}
	// Watching is costly for the brokers of a large team, most of whose members have no notifier.
	for instance.Config.NATS.External() && len(notifiersOf(currentConfig(instance))) == 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(configInterval):
		}
	}
	conn, err := instance.Connect(ctx, service.Approver)
	if err != nil {
		return err
	}
	marks := filepath.Join(instance.Config.Dirs.State, "notified")
	forgetOld(marks)
	waiting := make(chan broker.Entry, backlog)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer close(waiting)
	sender.Go(func() {
		for entry := range waiting {
			announce(ctx, instance, marks, entry)
		}
	})
	concerns := identity.Concern(instance.Config, "")
	client := broker.NewClient(conn).Only(func(request *broker.Request) bool {
		return concerns(request) || currentConfig(instance).Notify.All
	})
	return watch.Stream(ctx, client, func(entry broker.Entry) error {
		select {
		case waiting <- entry:
		default:
			instance.Log.Warn("the notifiers are too slow for a request", "id", entry.Request.ID)
		}
		return nil
	})
}

// announce tells of a request once, even across a restart of the service.
func announce(ctx context.Context, instance *service.Instance, marks string, entry broker.Entry) {
	mark := filepath.Join(marks, entry.Signed.Digest())
	if entry.Status.State != broker.Pending {
		_ = os.Remove(mark) // there is none if nobody was to be told
		return
	}
	cfg := currentConfig(instance)
	notifiers := notifiersOf(cfg)
	if len(notifiers) == 0 || ctx.Err() != nil || errors.Is(statefile.Create(mark, nil, 0o600), fs.ErrExist) {
		return
	}
	notice := noticeOf(entry, identity.Roster(cfg))
	notice.HowToAnswer = approval.HowToAnswer(cfg, notice.ID)
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	var all sync.WaitGroup
	for _, one := range notifiers {
		all.Go(func() {
			if err := one.send(ctx, notice); err != nil {
				instance.Log.Warn("a notifier failed", "notifier", one.name, "id", notice.ID, "error", err)
			}
		})
	}
	all.Wait()
}

// currentConfig is the configuration as it was at the start only while it is broken.
func currentConfig(instance *service.Instance) *config.Config {
	if cfg, err := config.Load(instance.Config.Dirs); err == nil {
		return cfg
	}
	return instance.Config
}

func notifiersOf(cfg *config.Config) (notifiers []notifier) {
	settings := cfg.Notify
	if send := desktop(); send != nil && (settings.Desktop == "on" || settings.Desktop == "auto" && identity.Alone(cfg)) {
		notifiers = append(notifiers, notifier{"desktop", send})
	}
	if settings.Webhook != "" || settings.WebhookSecret != "" {
		notifiers = append(notifiers, notifier{"webhook", webhook(cfg)})
	}
	if len(settings.Command) > 0 {
		notifiers = append(notifiers, notifier{"command", command(settings.Command)})
	}
	return notifiers
}

// forgetOld removes the marks of requests that ended while no service ran.
func forgetOld(marks string) {
	entries, _ := os.ReadDir(marks) // it need not exist
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > config.MaxExpiry {
			_ = os.Remove(filepath.Join(marks, entry.Name())) // the next start tries again
		}
	}
}
