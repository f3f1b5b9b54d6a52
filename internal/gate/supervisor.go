//go:build linux && (amd64 || arm64)

package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// handoverWait bounds the exchange with the helper once the command has ended.
const handoverWait = 10 * time.Second

// Supervisor answers for the execs of one run.
type Supervisor struct {
	server    *server
	link      *os.File
	helperEnd *os.File
	// received is closed once the listener has arrived, or never will.
	received chan struct{}
	listener listener
}

// Supervise starts answering, as soon as the helper sends the listener. The
// first own execs are the caller's own way to the command, and are not judged.
func Supervise(ctx context.Context, judge Judge, own int) (*Supervisor, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("starting the exec gate: %w", err)
	}
	_ = unix.SetNonblock(ends[0], true) // so that it takes deadlines
	s := &Supervisor{
		link: os.NewFile(uintptr(ends[0]), "gate"), helperEnd: os.NewFile(uintptr(ends[1]), "gate"),
		received: make(chan struct{}), listener: -1,
	}
	if s.server, err = newServer(ctx, judge, own); err != nil {
		return nil, errors.Join(err, s.link.Close(), s.helperEnd.Close())
	}
	go func() {
		defer close(s.received)
		if s.listener = receiveListener(s.link); s.listener >= 0 {
			s.server.start(s.listener)
		}
	}()
	return s, nil
}

// Link returns the socket that the helper must pass to Start.
func (s *Supervisor) Link() *os.File { return s.helperEnd }

// Close stops answering, once the command has ended. Execs that are being
// judged get their answer, but their waits are cut short. If processes live on,
// their keeper is sent what state returns.
func (s *Supervisor) Close(state func() ([]byte, error)) error {
	defer s.link.Close()
	_ = s.helperEnd.Close()
	_ = s.link.SetDeadline(time.Now().Add(handoverWait))
	<-s.received
	lingers, _ := s.link.Read(make([]byte, 1))
	s.server.stop()
	if s.listener >= 0 {
		_ = unix.Close(int(s.listener))
	}
	if lingers == 0 {
		return nil
	}
	encoded, err := state()
	if err != nil {
		return err
	}
	_ = s.link.SetDeadline(time.Now().Add(handoverWait))
	return sendState(s.link, encoded)
}

func receiveListener(link *os.File) listener {
	conn, err := link.SyscallConn()
	if err != nil {
		return -1
	}
	control := make([]byte, unix.CmsgSpace(4))
	var size int
	_ = conn.Read(func(fd uintptr) bool {
		_, size, _, _, err = unix.Recvmsg(int(fd), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err != nil {
		return -1
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return listener(fds[0])
		}
	}
	return -1
}

// keep answers until this process, a subreaper, has no children.
func keep(l listener, judge Judge) error {
	s, err := newServer(context.Background(), judge, 0)
	if err != nil {
		return err
	}
	s.start(l)
	defer s.stop()
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) || l.abandoned() {
			return nil
		}
	}
}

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

// patience is how long one exec may hold up those behind it.
const patience = 2 * time.Millisecond

// serve answers on the thread that the kernel woke, since passing each exec to
// another thread costs more than judging it. When one takes long, a new
// goroutine takes over the queue, and this one ends with that exec.
func (s *server) serve() {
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
		s.working.Add(1)
		relief := time.AfterFunc(patience, func() {
			defer s.working.Done()
			s.serve()
		})
		s.listener.reply(n.id, s.decide(n))
		if !relief.Stop() {
			return
		}
		s.working.Done()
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
