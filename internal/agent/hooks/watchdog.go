package hooks

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

// Every host runs the command when its hook times out, so these limits are
// what keeps a stall from allowing it.
const (
	// unwatchedWait is how long to wait for an approval that nobody is watching for.
	unwatchedWait = 11 * time.Second
	// stallLimit is how long a hook may take, unless an approver is watching.
	stallLimit = 14 * time.Second
	// grace is the time from the end of a wait to the watchdog's deadline.
	grace = 5 * time.Second
	// Margin is the least time between the end of a wait and the host's timeout.
	Margin = 15 * time.Second
)

// Watchdog blocks the call if the hook stalls, panics or is told to end.
type Watchdog struct {
	armed time.Time
	timer *time.Timer
}

// Watch runs work under a watchdog. It may return while work is still stuck,
// so the process must exit once it has given the reply. The time already spent counts.
func Watch(ctx context.Context, spent time.Duration, work func(context.Context, *Watchdog) hosts.Reply) hosts.Reply {
	watchdog := &Watchdog{armed: time.Now().Add(-spent), timer: time.NewTimer(stallLimit)}
	defer watchdog.timer.Stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := make(chan hosts.Reply, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				replies <- hosts.Failure(fmt.Errorf("internal error: %v", cause))
			}
		}()
		replies <- work(ctx, watchdog)
	}()
	// Catching signals waits for new threads, so the work is begun first.
	signalled, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	select {
	case reply := <-replies:
		return reply
	case <-watchdog.timer.C:
		return hosts.Failure(fmt.Errorf("the hook stalled, and gave up after %s", time.Since(watchdog.armed).Round(time.Second)))
	case <-signalled.Done():
		return hosts.Failure(errors.New("the hook was interrupted"))
	}
}

// left returns what remains of a time that began when the watchdog was armed.
func (w *Watchdog) left(total time.Duration) time.Duration {
	return max(total-time.Since(w.armed), 0)
}

// setDeadline moves the deadline to total after the watchdog was armed.
func (w *Watchdog) setDeadline(total time.Duration) { w.timer.Reset(w.left(total)) }
