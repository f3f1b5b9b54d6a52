//go:build linux && (amd64 || arm64)

package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// server takes notifications from a listener and answers each.
type server struct {
	ctx      context.Context
	judge    Judge
	own      int
	listener listener
	// wake is an eventfd that interrupts the wait for a notification.
	wake     int
	stopping chan struct{}
	working  sync.WaitGroup
	lastFork atomic.Pointer[fork]
}

func newServer(ctx context.Context, judge Judge, own int) (*server, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("starting the exec gate: %w", err)
	}
	return &server{ctx: ctx, judge: judge, own: own, wake: wake, stopping: make(chan struct{})}, nil
}

func (s *server) start(l listener) {
	s.listener = l
	l.wakeOnSameCPU()
	s.working.Go(s.serve)
}

func (s *server) stop() {
	close(s.stopping)
	_, _ = unix.Write(s.wake, []byte{1, 1, 1, 1, 1, 1, 1, 1})
	s.working.Wait()
	_ = unix.Close(s.wake)
}

// serve answers on the thread that the kernel woke, since passing each exec to
// another thread costs more than judging it. When one takes long, a new
// goroutine takes over the queue, and this one ends with that exec.
func (s *server) serve() {
	relief := &relief{replace: func() { s.working.Go(s.serve) }}
	for {
		n, ok := s.listener.next(s.wake)
		if !ok {
			return
		}
		if s.own > 0 {
			s.own--
			s.listener.reply(n.id, 0)
			continue
		}
		relief.begin()
		s.listener.reply(n.id, s.decide(n))
		if relieved := relief.end(); relieved {
			return
		}
	}
}

// decide returns the error that an exec must fail with, or zero.
func (s *server) decide(n notification) (errno unix.Errno) {
	exec := s.newExec(n)
	defer func() {
		if cause := recover(); cause != nil {
			errno = s.fail(exec, fmt.Errorf("internal error: %v", cause))
		}
	}()
	// The gate fails a hopeless exec itself. Were it passed on to the kernel,
	// the file could appear in between and run unjudged.
	var hopeless hopelessError
	if err := exec.read(); errors.As(err, &hopeless) {
		return hopeless.errno
	} else if err != nil {
		return s.fail(exec, err)
	}
	switch s.judge.Judge(s.ctx, exec) {
	case Allow:
		return 0
	case AllowIfUnchanged:
		if again := s.newExec(n); again.read() != nil || !exec.same(again) {
			return s.fail(exec, ErrChanged)
		}
		return 0
	default:
		return unix.EPERM
	}
}

func (s *server) newExec(n notification) *Exec {
	return &Exec{PID: int(n.pid), call: call{notification: n, server: s, memory: memory{pid: int(n.pid)}}}
}

func (s *server) fail(exec *Exec, err error) unix.Errno {
	if exec.call.waiting() {
		s.judge.Failed(s.ctx, exec, err)
	}
	return unix.EPERM
}
