package guardexec

import (
	"context"
	"log/slog"
	"slices"

	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/bundle"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/history"
	"github.com/guardexec/guardexec/internal/notify"
	"github.com/guardexec/guardexec/internal/queue"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/warm"
)

func init() { service.Reenter(serviceTasks) }

// serviceTasks lists all that runs inside the service.
func serviceTasks() []service.Task {
	return slices.Concat(
		[]service.Task{queue.Task(), approval.Task(), notify.Task(), warm.Task()},
		bundle.Tasks(),
		history.Tasks(),
	)
}

// ServeOptions adjust [Guard.Serve].
type ServeOptions struct {
	// HTTP is an address on which to serve /healthz and /metrics.
	HTTP string
	// Log receives the service's messages; nil discards them.
	Log *slog.Logger
}

// Serve runs the service (embedded NATS, the broker and audit shipping) in this
// process until ctx ends. Few programs need it: the service starts by itself
// when an approval is first asked for.
func (g *Guard) Serve(ctx context.Context, options ServeOptions) error {
	settings, err := config.Load(g.operator.Dirs)
	if err != nil {
		return err
	}
	return service.Serve(ctx, settings, service.Options{Tasks: serviceTasks(), Log: options.Log, HTTP: options.HTTP})
}
