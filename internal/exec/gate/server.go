//go:build linux && (amd64 || arm64)

package gate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/proc"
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
	tree     tree
	// halted is set by the first refusal, after which no exec is answered.
	halted atomic.Bool
}

// tree is whoever is in charge of the gated processes.
type tree interface {
	// halt has them all ended where they stand.
	halt()
	// spare notes that one of them is about to detach.
	spare(proc.ID)
}

// refused stands for a refusal among the errors that an exec can get.
const refused = ^unix.Errno(0)

func newServer(ctx context.Context, judge Judge, own int, tree tree) (*server, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("starting the exec gate: %w", err)
	}
	return &server{ctx: ctx, judge: judge, own: own, tree: tree, wake: wake, stopping: make(chan struct{})}, nil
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
	stall := &stallTimer{replace: func() { s.working.Go(s.serve) }}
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
		stall.begin()
		s.answer(n)
		if replaced := stall.end(); replaced {
			return
		}
	}
}

// answer leaves a refused exec, and every one after it, waiting until its process is killed.
func (s *server) answer(n notification) {
	if s.halted.Load() {
		return
	}
	switch errno := s.decide(n); {
	case errno == refused:
		if s.listener.valid(n.id) && !s.halted.Swap(true) {
			s.tree.halt()
		}
	case !s.halted.Load():
		s.listener.reply(n.id, errno)
	}
}

// decide returns the error that an exec must fail with, refused, or zero.
func (s *server) decide(n notification) (errno unix.Errno) {
	exec := s.newExec(n)
	defer exec.call.memory.forget()
	defer func() {
		if cause := recover(); cause != nil {
			errno = s.fail(exec, fmt.Errorf("internal error: %v", cause))
		}
	}()
	// The gate itself fails an exec that cannot succeed. Were it passed on to the kernel,
	// the file could appear in between and run unjudged.
	var failure kernelError
	if err := exec.read(); errors.As(err, &failure) {
		return failure.errno
	} else if err != nil {
		return s.fail(exec, err)
	}
	// This comes first, since the command may well end while the exec is judged.
	if name := path.Base(exec.Path); name == "nohup" || name == "setsid" {
		s.tree.spare(exec.Process())
	}
	switch s.judge.Judge(s.ctx, exec) {
	case Allow:
	case AllowIfUnchanged:
		if again := s.newExec(n); again.read() != nil || !exec.same(again) {
			return s.fail(exec, ErrChanged)
		}
	default:
		return refused
	}
	if exec.released != nil {
		exec.released()
	}
	return 0
}

func (s *server) newExec(n notification) *Exec {
	return &Exec{PID: int(n.pid), call: call{notification: n, server: s, memory: &memory{pid: int(n.pid)}}}
}

func (s *server) fail(exec *Exec, err error) unix.Errno {
	if exec.call.waiting() {
		s.judge.Failed(s.ctx, exec, err)
	}
	return refused
}
