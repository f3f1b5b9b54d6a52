package service

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service/serverapi"
)

// Task is work that runs inside the service.
type Task struct {
	Name string
	// Run works until ctx ends. If it returns an error or panics, it is run
	// again after a pause; if it returns nil, it is done.
	Run func(ctx context.Context, instance *Instance) error
}

// Instance is the service, as a task sees it. Whatever a task opens or registers
// through it lasts until that task's Run returns.
type Instance struct {
	// Config is the configuration as it was when the service started.
	Config *config.Config
	Log    *slog.Logger
	// OnDemand is set when the service started by itself, and will leave when idle.
	OnDemand bool

	*shared
	task string
}

// shared is the state that all tasks of a service have in common.
type shared struct {
	startNATS serverapi.Start
	// embedded holds nil with an external NATS.
	embedded atomic.Pointer[running]
	// storeFailed is set from a failed write of the embedded server until it is renewed.
	storeFailed atomic.Bool
	renewed     time.Time
	refusal     refusal

	mu         sync.Mutex
	tasks      map[string]*taskState
	lastActive time.Time
}

type taskState struct {
	conns   []*nats.Conn
	busy    []func() bool
	checks  []func(context.Context) error
	metrics []Metric
	failure error
}

// Metric is one Prometheus series, read when it is scraped.
type Metric struct {
	// Name is the full name. One that ends in _total is a counter, any other a gauge.
	Name string
	Help string
	// Labels is like `state="approved"`, or empty.
	Labels string
	Value  func() float64
}

// Connect signs in to NATS in a role. Unlike a connection from outside, it does
// not keep the service from being idle.
func (in *Instance) Connect(ctx context.Context, role Role, options ...nats.Option) (*nats.Conn, error) {
	connect := in.connectToTeam
	if !in.Config.NATS.OfTeam {
		logged := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { in.logProblem(role, err) })
		connect, options = in.connect, append([]nats.Option{logged}, options...)
	}
	conn, err := connect(ctx, role, options)
	if err != nil {
		return nil, err
	}
	in.update(func(task *taskState) { task.conns = append(slices.DeleteFunc(task.conns, (*nats.Conn).IsClosed), conn) })
	return conn, nil
}

// JetStream is Connect as the broker, for a task that keeps something in JetStream.
func (in *Instance) JetStream(ctx context.Context) (jetstream.JetStream, error) {
	conn, err := in.Connect(ctx, Broker)
	if err != nil {
		return nil, err
	}
	return jetstream.New(conn)
}

// IsBroker reports whether a service with these settings keeps the queue and the stores.
func IsBroker(settings *config.Config) bool {
	return !settings.NATS.External() || settings.Service.Broker && Broker.Configured(settings.NATS)
}

func (in *Instance) logProblem(role Role, err error) {
	in.Log.Warn("NATS reports a problem", "role", role, "error", err)
}

func (in *Instance) connect(ctx context.Context, role Role, extra []nats.Option) (*nats.Conn, error) {
	if in.embedded.Load() == nil {
		return connectExternal(ctx, in.Config.NATS, role, extra)
	}
	options, err := clientOptions(role, config.Login{NKey: config.Path(filesOf(in.Config).login(role))})
	if err != nil {
		return nil, err
	}
	options = append(options, nats.InProcessServer(in.shared), nats.ReconnectWait(50*time.Millisecond))
	return dial(ctx, "nats://"+loopback, append(options, extra...))
}

// StayWhile keeps the service from leaving for as long as busy reports true.
// It is asked about once a second.
func (in *Instance) StayWhile(busy func() bool) {
	in.update(func(task *taskState) { task.busy = append(task.busy, busy) })
}

// Check adds a test to the health endpoint.
func (in *Instance) Check(healthy func(context.Context) error) {
	in.update(func(task *taskState) { task.checks = append(task.checks, healthy) })
}

// Export adds series to the metrics endpoint.
func (in *Instance) Export(metrics ...Metric) {
	in.update(func(task *taskState) { task.metrics = append(task.metrics, metrics...) })
}

func (in *Instance) update(change func(*taskState)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.tasks[in.task] == nil {
		in.tasks[in.task] = &taskState{}
	}
	change(in.tasks[in.task])
}

// snapshot copies the tasks' state, so that their callbacks run without the lock.
func (s *shared) snapshot() map[string]taskState {
	s.mu.Lock()
	defer s.mu.Unlock()
	tasks := make(map[string]taskState, len(s.tasks))
	for name, task := range s.tasks {
		copied := *task
		copied.conns = slices.Clone(task.conns)
		tasks[name] = copied
	}
	return tasks
}

// supervise runs a task until it is done or the service ends.
func (in *Instance) supervise(ctx context.Context, task Task) {
	const shortestPause, longestPause = 100 * time.Millisecond, 5 * time.Second
	own := *in
	own.task, own.Log = task.Name, in.Log.With("task", task.Name)
	var reported string
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := own.attempt(ctx, task)
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != reported {
			reported = err.Error()
			own.Log.Error("failed, and will keep trying", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (in *Instance) attempt(ctx context.Context, task Task) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		var conns []*nats.Conn
		in.update(func(state *taskState) { conns, *state = state.conns, taskState{failure: err} })
		for _, conn := range conns {
			conn.Close()
		}
	}()
	in.update(func(state *taskState) { state.failure = nil })
	return task.Run(ctx, in)
}
