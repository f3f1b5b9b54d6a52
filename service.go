package guardexec

import (
	"context"
	"log/slog"

	"github.com/guardexec/guardexec/internal/engine"
)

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
	return g.engine.Serve(ctx, engine.ServeOptions(options))
}
