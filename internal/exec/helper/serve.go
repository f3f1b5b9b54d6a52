package helper

import (
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// supervisor is the helper's state while its command runs.
type supervisor struct {
	conn *Conn
	tree *tree
	// orders is closed when the caller has gone.
	orders   chan Message
	signals  chan os.Signal
	borrowed *borrowed
	// gate leads to the exec gate, if there is one, and keep says whether that wants a keeper.
	gate *Conn
	keep chan bool
}

// serve is the helper's main function.
func serve(conn *Conn) (exitCode int) {
	s := &supervisor{conn: conn, orders: make(chan Message), signals: catchSignals()}
	first, err := conn.Receive()
	if err != nil {
		return 1
	}
	spec, err := commandFrom(first)
	if err != nil {
		return 1
	}
	input := proc.Pipe(os.Getpid(), spec.Files[0])
	pid, err := spawn(spec)
	if err != nil {
		s.report(failure(err))
		return 1
	}
	group := pid
	if spec.ShareGroup {
		// The helper must outlive a KILL sent to the whole group. In another group of
		// the same session, it would keep an orphaned group from counting as one.
		group = syscall.Getpgrp()
		_, _ = syscall.Setsid() // fails only for the leader of a group
	}
	s.report(Message{Kind: Started, Number: pid})
	s.tree = watchTree(pid, group, spec.Grace, input)
	if spec.Gate != NoGate {
		s.keep = make(chan bool, 1)
		s.gate = newConn(spec.Gate)
		go s.followGate()
	}
	go s.receiveOrders()
	s.supervise()
	return 0
}

// catchSignals catches those that a caller passes on.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(sig) { // else the command inherits that, as under nohup
			signal.Notify(signals, sig)
		}
	}
	return signals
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

// followGate carries out the orders of the exec gate, whatever else the helper is doing.
func (s *supervisor) followGate() {
	defer close(s.keep)
	for {
		order, err := s.gate.Receive()
		switch {
		case err != nil:
			return
		case order.Kind == Halt:
			s.tree.halt()
		case order.Kind == Spare && len(order.Text) == 1:
			start, _ := strconv.ParseUint(order.Text[0], 10, 64)
			s.tree.spare(order.Number, start)
		case order.Kind == Keep:
			s.keep <- true
			return
		}
	}
}

func (s *supervisor) supervise() {
	if normal := s.awaitExit(); !normal {
		s.tree.end(s.tree.members)
		select {
		case <-s.tree.exited:
			s.report(Message{Kind: Exited, Number: int(s.tree.status)})
		case <-time.After(time.Second): // it is stuck in the kernel, or now belongs to root
		}
		s.report(Message{Kind: Done})
		return
	}
	s.report(Message{Kind: Exited, Number: int(s.tree.status)})
	hurried := false
	ended, detached := s.tree.tidy(func() bool {
		hurried = s.interrupted()
		return hurried
	})
	if hurried {
		ended = append(ended, detached...)
		s.tree.end(s.tree.members)
		detached = nil
	}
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
			if sig == syscall.SIGTERM {
				return false
			}
		case order := <-s.orders:
			if !s.obey(order) {
				return false
			}
		}
	}
}

// interrupted reports, without waiting, whether the caller wants the run to be over.
func (s *supervisor) interrupted() bool {
	select {
	case sig := <-s.signals:
		return sig == syscall.SIGTERM
	case order := <-s.orders:
		return !s.obey(order)
	default:
		return false
	}
}

// obey reports whether the command may go on.
func (s *supervisor) obey(order Message) bool {
	switch order.Kind {
	case Signal:
		s.tree.signalGroup(syscall.Signal(order.Number))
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
				s.tree.end(s.tree.members)
				return
			}
		case order, open := <-s.orders:
			if !open {
				s.orders = nil
				s.takeOverGate(pipes)
			}
			for _, fd := range order.Files {
				pipes = append(pipes, os.NewFile(uintptr(fd), "output"))
				go discard(pipes[len(pipes)-1])
			}
		}
	}
}

// takeOverGate returns only if there is no gate, or nobody is left to answer it.
// Every exec would then fail, and a script would carry on past each.
func (s *supervisor) takeOverGate(pipes []*os.File) {
	if s.gate == nil {
		return
	}
	if <-s.keep {
		becomeKeeper(append([]*os.File{s.gate.file}, pipes...))
	}
	s.tree.halt()
}

func discard(pipe *os.File) { _, _ = io.Copy(io.Discard, pipe) }
