package service

import (
	"context"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/role"
)

// Haste keeps an outage from holding up a command that only looks for news. A NATS that is
// well gets a moment to answer, or a machine that is seldom used would always judge by
// yesterday's policy. After that the service takes over. A nil Haste waits.
type Haste struct{ late bool }

const (
	hasteDeadline = 200 * time.Millisecond
	// launchDeadline lets Start spawn the service, but not wait for it.
	launchDeadline = 20 * time.Millisecond
)

// Ask calls look, unless an earlier call has used up the command's patience.
func (h *Haste) Ask(ctx context.Context, cfg *config.Config, look func(context.Context)) {
	if h == nil || !cfg.Service.Warm || cfg.Locked || !playable(role.Service) {
		look(ctx) // no service may be started unasked
		return
	}
	if h.late {
		return
	}
	endpoint, notRunning := Running(cfg)
	if notRunning == nil && endpoint.Follows {
		return
	}
	brief, cancel := context.WithTimeout(ctx, hasteDeadline)
	defer cancel()
	look(brief)
	if h.late = brief.Err() != nil; h.late && notRunning != nil && ctx.Err() == nil {
		launch, cancel := context.WithTimeout(ctx, launchDeadline)
		defer cancel()
		_, _ = Start(launch, cfg) // else a later command asks again
	}
}
