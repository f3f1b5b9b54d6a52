package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	startDeadline = 15 * time.Second
	stopDeadline  = 5 * time.Second
	maxLogSize    = 1 << 20
)

// Start makes sure that the service runs, and describes it. However many
// callers race, one starts it. A service from an older build is replaced.
func Start(ctx context.Context, cfg *config.Config) (*Endpoint, error) {
	if endpoint, err := Running(cfg); err == nil && endpoint.suits(cfg) {
		return endpoint, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startDeadline, fmt.Errorf("it was not ready after %s", startDeadline))
	defer cancel()
	endpoint, err := startAlone(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("starting the guardexec service: %w", err)
	}
	return endpoint, nil
}

func startAlone(ctx context.Context, cfg *config.Config) (*Endpoint, error) {
	files := filesOf(cfg)
	unlock, err := statefile.Lock(ctx, files.startLock(), startDeadline)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var ended <-chan error
	for {
		endpoint, err := Running(cfg)
		switch {
		case err == nil && (ended != nil || endpoint.suits(cfg)):
			return endpoint, nil
		case !playable(role.Service): // so it must not end one that it cannot replace
			err = errCannotServe
		case err == nil:
			err = terminate(ctx, files, endpoint)
		case !errors.Is(err, ErrNotRunning):
		case ended == nil && !files.occupied():
			ended, err = spawn(cfg)
		default: // one is on its way up or down
			err = nil
		}
		if err != nil {
			return nil, err
		}
		select {
		case err := <-ended:
			return nil, fmt.Errorf("it ended (%w): %s", err, lastLine(files.log()))
		case <-ctx.Done():
			return nil, fmt.Errorf("%w; see %s", context.Cause(ctx), files.log())
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// playable is replaced by a test.
var playable = role.Playable

var errCannotServe = errors.New("this program cannot be the service, since it does not import package guardexec")

// spawn starts this executable again, in a session of its own, as the service.
func spawn(cfg *config.Config) (ended <-chan error, err error) {
	// Any other executable would run its own main again, and might spawn without end.
	if !playable(role.Service) {
		return nil, errCannotServe
	}
	dirs, err := json.Marshal(cfg.Dirs)
	if err != nil {
		return nil, err
	}
	log, err := openLog(filesOf(cfg).log())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	child := exec.Command(ownPath(), "serve")
	child.Args[0] = role.Service
	child.Dir, child.Stdout, child.Stderr = "/", log, log
	child.Env = append(harmlessEnv(), "HOME="+cfg.Dirs.Home, dirsVariable+"="+string(dirs))
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() {
		_ = child.Wait() // the state says how it ended
		result <- errors.New(child.ProcessState.String())
	}()
	return result, nil
}

// ownPath prefers the executable's real name, which is what ps shows.
func ownPath() string {
	path, _ := os.Executable()
	named, namedErr := os.Stat(path)
	running, runningErr := os.Stat(runningImage())
	if namedErr == nil && runningErr == nil && os.SameFile(named, running) {
		return path
	}
	return runningImage()
}

// harmlessEnv is the little of the caller's environment that the service gets:
// enough to find programs, certificates and the desktop, and no secret.
func harmlessEnv() []string {
	var env []string
	for _, name := range []string{
		"PATH", "USER", "LOGNAME", "LANG", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func openLog(path string) (*os.File, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(path, flags, 0o600)
	return log, statefile.Explain(err)
}

func lastLine(path string) []byte {
	log, _ := os.ReadFile(path) // without a log, the exit status is all there is to say
	log = bytes.TrimSpace(log)
	return log[bytes.LastIndexByte(log, '\n')+1:]
}

// Stop ends the service and returns when it is gone. It returns ErrNotRunning
// if there was none.
func Stop(ctx context.Context, cfg *config.Config) (*Endpoint, error) {
	files := filesOf(cfg)
	if !HasRun(cfg) {
		return nil, ErrNotRunning
	}
	unlock, err := statefile.Lock(ctx, files.startLock(), startDeadline)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// A service whose starter has left may hold the lock while the file still describes the last one.
	var endpoint *Endpoint
	for files.occupied() {
		if endpoint, err = files.readEndpoint(); err != nil {
			return nil, err
		}
		if err := terminate(ctx, files, endpoint); err != nil {
			return endpoint, err
		}
	}
	if endpoint == nil {
		return nil, ErrNotRunning
	}
	return endpoint, nil
}

// terminate asks the process to leave, and kills it if it will not.
func terminate(ctx context.Context, files files, endpoint *Endpoint) error {
	alive := func() bool { return endpoint.Birth != "" && birthOf(endpoint.PID) == endpoint.Birth }
	succeeded := func() bool {
		now, err := files.readEndpoint()
		return err == nil && (now.PID != endpoint.PID || now.Birth != endpoint.Birth)
	}
	gone := func() bool { return !alive() && (!files.occupied() || succeeded()) }
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if alive() {
			if err := syscall.Kill(endpoint.PID, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("stopping the service (pid %d): %w", endpoint.PID, err)
			}
		}
		if await(ctx, stopDeadline, gone) {
			return nil
		}
		if ctx.Err() != nil { // a caller's haste is no reason to kill it
			return context.Cause(ctx)
		}
	}
	return fmt.Errorf("the service (pid %d) cannot be stopped from here: it may be in another container", endpoint.PID)
}

func await(ctx context.Context, limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(2 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}
