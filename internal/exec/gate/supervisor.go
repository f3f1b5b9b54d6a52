//go:build linux && (amd64 || arm64)

package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/internal/exec/proc"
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
	_, _ = unix.Write(ends[0], execFilter()) // without it the helper starts nothing
	_ = unix.SetNonblock(ends[0], true)      // so that it takes deadlines
	s := &Supervisor{
		link: os.NewFile(uintptr(ends[0]), "gate"), helperEnd: os.NewFile(uintptr(ends[1]), "gate"),
		received: make(chan struct{}), listener: -1,
	}
	if s.server, err = newServer(ctx, judge, own, s); err != nil {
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

// Link returns the socket that the helper needs.
func (s *Supervisor) Link() *os.File { return s.helperEnd }

// Halted reports whether a refusal has ended the tree.
func (s *Supervisor) Halted() bool { return s.server.halted.Load() }

func (s *Supervisor) order(m helper.Message) error { return helper.ConnOver(s.link).Send(m) }

// A helper that takes no orders has gone, and the runner ends its tree.
func (s *Supervisor) halt() { _ = s.order(helper.Message{Kind: helper.Halt}) }

func (s *Supervisor) spare(p proc.ID) {
	_ = s.order(helper.Message{Kind: helper.Spare, Number: p.PID, Text: []string{strconv.FormatUint(p.Start, 10)}})
}

// Close stops answering, once the command has ended. Execs that are being
// judged get their answer, but their waits are cut short. If processes live on,
// state must not be nil, and is sent to their keeper.
func (s *Supervisor) Close(state []byte) error {
	_ = s.helperEnd.Close()
	_ = s.link.SetReadDeadline(time.Now())
	<-s.received
	s.server.stop()
	if s.listener >= 0 {
		_ = unix.Close(int(s.listener))
	}
	defer s.link.Close()
	if state == nil || s.Halted() {
		return nil
	}
	err := s.order(helper.Message{Kind: helper.Keep})
	if err == nil {
		_ = s.link.SetWriteDeadline(time.Now().Add(handoverWait))
		_, err = s.link.Write(state)
	}
	if errors.Is(err, unix.EPIPE) {
		return nil // they have ended in the meantime
	}
	return err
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
