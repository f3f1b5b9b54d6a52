package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service/serverapi"
)

// Options says what a service does.
type Options struct {
	Tasks []Task
	// NATS starts the embedded server. It is needed unless nats.url is set.
	NATS serverapi.Start
	// Log receives the service's own messages; nil discards them.
	Log *slog.Logger
	// HTTP overrides the configured address for health and metrics.
	HTTP string
	// Node is set if one of the tasks runs commands under that name.
	Node string

	onDemand bool
}

// Serve is the service. It runs until ctx ends, and takes over from one that
// started by itself. It begins afresh when the machine's team changes.
func Serve(ctx context.Context, cfg *config.Config, options Options) error {
	endpoint, unlock, err := newInstance(cfg, options).claim(ctx, options.Node)
	if err != nil {
		return err
	}
	defer unlock()
	for cfg != nil && err == nil {
		endpoint.Settings, endpoint.Team, endpoint.Follows = settingsDigest(cfg), teamDigest(cfg.Team), cfg.Policy.Follow
		cfg, err = newInstance(cfg, options).serve(ctx, endpoint, options)
	}
	return err
}

func newInstance(cfg *config.Config, options Options) *Instance {
	return &Instance{
		Config:   cfg,
		Log:      cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		OnDemand: options.onDemand,
		shared:   &shared{startNATS: options.NATS, tasks: map[string]*taskState{}, lastActive: time.Now()},
	}
}

// serve runs under one configuration, and returns the next if the service is to go on.
func (in *Instance) serve(ctx context.Context, endpoint *Endpoint, options Options) (next *config.Config, err error) {
	cfg, files := in.Config, filesOf(in.Config)
	if cfg.NATS.External() {
		endpoint.URL, endpoint.Port = cfg.NATS.Servers(), 0
	} else {
		embedded, err := in.startEmbedded(endpoint.Port)
		if err != nil {
			return nil, err
		}
		in.embedded.Store(embedded)
		defer in.stopEmbedded()
		endpoint.describe(cfg, embedded)
	}
	if address := cmp.Or(options.HTTP, cfg.Service.HTTP); address != "" {
		var stopHTTP func()
		if endpoint.HTTP, stopHTTP, err = in.serveHTTP(address); err != nil {
			return nil, err
		}
		defer stopHTTP()
	}

	ctx, cancel := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer cancel()
	for _, task := range options.Tasks {
		tasks.Go(func() { in.supervise(ctx, task) })
	}
	endpoint.Ready = true
	if err := files.writeEndpoint(endpoint); err != nil {
		return nil, err
	}
	in.Log.Info("serving", "pid", endpoint.PID, "version", endpoint.Build.Version, "nats", endpoint.URL, "http", endpoint.HTTP)
	because, next := in.stay(ctx, endpoint)
	if next == nil {
		in.Log.Info("leaving", "because", because)
		return nil, nil
	}
	in.Log.Info("restarting", "because", because)
	endpoint.Ready = false
	return next, files.writeEndpoint(endpoint)
}

// claim makes this process the service of its home, though not yet a ready one.
func (in *Instance) claim(ctx context.Context, node string) (*Endpoint, func(), error) {
	files := filesOf(in.Config)
	if !in.OnDemand { // otherwise the process that spawned this one holds the lock
		unlock, err := statefile.Lock(ctx, files.startLock(), startDeadline)
		if err != nil {
			return nil, nil, err
		}
		defer unlock()
		if err := takeOver(ctx, in.Config); err != nil {
			return nil, nil, err
		}
	}
	last, err := files.readEndpoint()
	if err != nil {
		return nil, nil, err
	}
	unlock, err := statefile.Lock(ctx, files.lifeLock(), stopDeadline)
	if errors.Is(err, statefile.ErrLocked) {
		return nil, nil, errors.New("another guardexec service is running for this home")
	} else if err != nil {
		return nil, nil, err
	}
	endpoint := &Endpoint{
		Version: formatVersion, PID: os.Getpid(), Birth: birthOf(os.Getpid()), Port: last.Port,
		Build: thisBuild(), Started: time.Now().UTC(), OnDemand: in.OnDemand, Node: node, Settings: settingsDigest(in.Config),
	}
	if err := files.writeEndpoint(endpoint); err != nil {
		unlock()
		return nil, nil, err
	}
	return endpoint, unlock, nil
}

func takeOver(ctx context.Context, cfg *config.Config) error {
	var other *Endpoint
	var err error
	// One may be on its way up, since a command that starts it does not always wait.
	await(ctx, startDeadline, func() bool {
		other, err = Running(cfg)
		return !errors.Is(err, ErrNotRunning) || !filesOf(cfg).occupied()
	})
	switch {
	case errors.Is(err, ErrNotRunning):
		return nil
	case err != nil:
		return err
	case other.Build.newerThan(thisBuild()):
		return fmt.Errorf("a newer build of the service is already running (pid %d, version %s)", other.PID, other.Build.Version)
	case !other.OnDemand && !other.outdated(cfg):
		return fmt.Errorf("the service is already running (pid %d); `guardexec stop` ends it", other.PID)
	}
	return terminate(ctx, filesOf(cfg), other)
}

// stay returns, with the reason, when the service should end or go on under the next configuration.
func (in *Instance) stay(ctx context.Context, endpoint *Endpoint) (because string, next *config.Config) {
	var membership os.FileInfo
	files, idle := filesOf(in.Config), time.Duration(in.Config.Service.Idle)
	lock, _ := os.Stat(files.lifeLock()) // a missing lock is noticed below
	ticker := time.NewTicker(min(time.Second, max(idle/4, 10*time.Millisecond)))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			endpoint.Ready = false
			_ = files.writeEndpoint(endpoint) // it only spares late callers a failed connection
			return "it was told to stop", nil
		case <-ticker.C:
		}
		if now, err := os.Stat(files.lifeLock()); err != nil || !os.SameFile(lock, now) {
			return "its state directory is gone", nil
		}
		if next := in.changedTeam(&membership); next != nil {
			return "its team has changed", next
		}
		in.renewEmbedded(endpoint)
		if in.OnDemand && in.idleFor() >= idle {
			return "it is idle", nil
		}
	}
}

func (s *shared) touch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastActive = time.Now()
}

func (s *shared) idleFor() time.Duration {
	if s.busy() {
		s.touch()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastActive)
}

func (s *shared) busy() bool {
	own := 0
	for _, task := range s.snapshot() {
		for _, busy := range task.busy {
			if busy() {
				return true
			}
		}
		for _, conn := range task.conns {
			if conn.IsConnected() {
				own++
			}
		}
	}
	embedded := s.embedded.Load()
	return embedded != nil && embedded.NumClients() > own
}
