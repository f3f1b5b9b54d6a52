package guardexec

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/queue"
	"github.com/guardexec/guardexec/internal/approval/ui/notify"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/internal/service"
)

// serviceTasks lists all that runs inside the service.
func serviceTasks() []service.Task {
	return slices.Concat(
		[]service.Task{queue.Task(), approval.Task(), notify.Task(), warm.Task()},
		bundle.Tasks(),
		auditlog.Tasks(),
	)
}

// ServeOptions adjust [Guard.Serve].
type ServeOptions struct {
	// HTTP is an address on which to serve /healthz and /metrics.
	HTTP string
	// Node, if set, also runs the commands of enrolled requesters, as a member of
	// the node with this name.
	Node string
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
	tasks := serviceTasks()
	if options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler)); options.Node != "" {
		task, err := g.nodeTask(settings, options)
		if err != nil {
			return err
		}
		tasks = append(tasks, task)
	}
	return service.Serve(ctx, settings, service.Options{Tasks: tasks, Log: options.Log, HTTP: options.HTTP, Node: options.Node})
}
