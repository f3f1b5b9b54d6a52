package helper

import (
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// echoWindow is how far apart the caller's copy of a signal and the helper's
// own may arrive, and still be one signal sent to their whole group.
const echoWindow = 100 * time.Millisecond

// supervisor is the helper's state while its command runs.
type supervisor struct {
	conn *Conn
	tree *tree
	// orders is closed when the caller has gone.
	orders  chan Message
	signals chan os.Signal
	// seen is when each signal last reached the helper itself.
	seen     map[syscall.Signal]time.Time
	borrowed *borrowed
}

// serve is the helper's main function.
func serve(conn *Conn) (exitCode int) {
	s := &supervisor{conn: conn, orders: make(chan Message), signals: make(chan os.Signal, 16), seen: map[syscall.Signal]time.Time{}}
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(sig) { // else the command inherits that, as under nohup
			signal.Notify(s.signals, sig)
		}
	}
	first, err := conn.Receive()
	if err != nil {
		return 1
	}
	spec, err := specFrom(first)
	if err != nil {
		return 1
	}
	pid, err := spawn(spec)
	if err != nil {
		s.report(failure(err))
		return 1
	}
	s.report(Message{Kind: Started, Number: pid})
	s.tree = watchTree(pid, spec)
	go s.receiveOrders()
	s.supervise()
	return 0
}

// report ignores errors: a caller that has gone is noticed by receiveOrders.
func (s *supervisor) report(m Message) { _ = s.conn.Send(m) }

func (s *supervisor) receiveOrders() {
	defer close(s.orders)
	for {
		order, err := s.conn.Receive()
		if err != nil {
			return
		}
		s.orders <- order
	}
}

func (s *supervisor) supervise() {
	if normal := s.awaitExit(); !normal {
		s.tree.end(everyone)
		select {
		case <-s.tree.exited:
			s.report(Message{Kind: Exited, Number: int(s.tree.status)})
		case <-time.After(time.Second): // it is stuck in the kernel, or now belongs to root
		}
		s.report(Message{Kind: Done})
		return
	}
	s.report(Message{Kind: Exited, Number: int(s.tree.status)})
	ended, detached := s.tree.tidy()
	for _, p := range ended {
		s.report(Message{Kind: Ended, Number: p.PID, Text: []string{p.Name}})
	}
	for _, p := range detached {
		s.report(Message{Kind: Detached, Number: p.PID, Text: []string{p.Name}})
	}
	s.report(Message{Kind: Done})
	if len(detached) > 0 {
		s.linger()
	}
}

// awaitExit carries out orders until the command exits by itself, which is
// the normal case, or until its tree has to be ended.
func (s *supervisor) awaitExit() (normal bool) {
	for {
		select {
		case <-s.tree.exited:
			return s.tree.status.Exited()
		case <-s.tree.stopped:
			s.report(Message{Kind: Stopped})
		case sig := <-s.signals:
			s.note(sig)
		case order := <-s.orders:
			if !s.obey(order) {
				return false
			}
		}
		if _, terminated := s.seen[syscall.SIGTERM]; terminated {
			return false
		}
	}
}

// obey reports whether the command may go on.
func (s *supervisor) obey(order Message) bool {
	switch order.Kind {
	case Signal:
		if sig := syscall.Signal(order.Number); !s.tree.sharesGroup || !s.wentToGroup(sig) {
			s.tree.signal(sig, s.tree.inGroup)
		}
	case Guard:
		s.borrowed = borrowedFrom(order)
	case End:
		return false
	default: // the caller has gone
		s.borrowed.giveBack()
		return false
	}
	return true
}

func (s *supervisor) note(sig os.Signal) {
	if number, ok := sig.(syscall.Signal); ok {
		s.seen[number] = time.Now()
	}
}

// wentToGroup reports whether sig reached the helper too. Then it was sent to
// the group, as Ctrl-C is, and the command must not get it a second time.
func (s *supervisor) wentToGroup(sig syscall.Signal) bool {
	wait := time.After(echoWindow)
	for time.Since(s.seen[sig]) > 10*echoWindow {
		select {
		case got := <-s.signals:
			s.note(got)
		case <-wait:
			return false
		}
	}
	delete(s.seen, sig)
	return true
}

// linger stays for as long as detached processes do, so that they still have
// the helper's mark above them and are not killed by writing to a closed pipe.
func (s *supervisor) linger() {
	s.borrowed.close()
	var pipes []*os.File
	for {
		select {
		case <-s.tree.empty:
			return
		case sig := <-s.signals:
			if sig == syscall.SIGTERM {
				s.tree.end(everyone)
				return
			}
		case order, open := <-s.orders:
			if !open {
				s.orders = nil
				becomeKeeper(pipes)
			}
			for _, fd := range order.Files {
				pipes = append(pipes, os.NewFile(uintptr(fd), "output"))
				go discard(pipes[len(pipes)-1])
			}
		}
	}
}

func discard(pipe *os.File) { _, _ = io.Copy(io.Discard, pipe) }
