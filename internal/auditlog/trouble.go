package auditlog

import (
	"context"
	"log/slog"
	"sync"

	"github.com/guardexec/guardexec/internal/service"
)

// trouble shows the latest failure of a task that does its own retrying: in the
// health check while it lasts, and once in the service's log.
type trouble struct {
	log     *slog.Logger
	message string

	mu  sync.Mutex
	err error
}

func watchTrouble(instance *service.Instance, message string) *trouble {
	t := &trouble{log: instance.Log, message: message}
	instance.Check(func(context.Context) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.err
	})
	return t
}

// note takes the outcome of a try.
func (t *trouble) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && (t.err == nil || t.err.Error() != err.Error()) {
		t.log.Warn(t.message, "error", err)
	}
	t.err = err
}
