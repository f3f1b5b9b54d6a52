package engine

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
	"github.com/guardexec/guardexec/internal/service/server"
	"github.com/guardexec/guardexec/internal/team/fleet"
	"github.com/guardexec/guardexec/internal/team/keeper"
)

// serviceTasks lists all that runs inside the service.
func serviceTasks() []service.Task {
	return slices.Concat(
		[]service.Task{queue.Task(), approval.Task(), notify.Task(), warm.Task()},
		bundle.Tasks(),
		keeper.Tasks(),
		auditlog.Tasks(),
		fleet.Tasks(),
	)
}

// ServeOptions is guardexec.ServeOptions.
type ServeOptions struct {
	HTTP string
	Node string
	Log  *slog.Logger
}

// Serve runs the service in this process until ctx ends.
func (e *Engine) Serve(ctx context.Context, options ServeOptions) error {
	settings, err := config.Load(e.Scope.Operator.Dirs)
	if err != nil {
		return err
	}
	tasks := serviceTasks()
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Node != "" {
		task, err := e.nodeTask(ctx, settings, options)
		if err != nil {
			return err
		}
		tasks = append(tasks, task)
	}
	return service.Serve(ctx, settings, service.Options{NATS: server.Start, Tasks: tasks, Log: options.Log, HTTP: options.HTTP, Node: options.Node})
}
