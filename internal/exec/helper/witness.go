package helper

import (
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
)

// echoWindow is how long after the caller the witness may get the same signal.
const echoWindow = 100 * time.Millisecond

// Witness is an idle process in the caller's process group. It tells a signal
// sent to that whole group, as Ctrl-C is, from one sent to the caller alone.
// A nil Witness sees nothing.
type Witness struct {
	process *os.Process
	conn    *Conn
	reports chan sighting
	seen    map[syscall.Signal]time.Time
}

type sighting struct {
	signal syscall.Signal
	time   time.Time
}

// witness is the process's main function.
func witness(conn *Conn) (exitCode int) {
	signals := catchSignals()
	proc.CloseInherited()
	go func() {
		_, _ = conn.Receive() // nothing comes but the end
		syscall.Exit(0)
	}()
	for sig := range signals {
		number, _ := sig.(syscall.Signal)
		_ = conn.Send(Message{Kind: Signal, Number: int(number)})
	}
	return 0
}

// StartWitness starts a Witness, which must be closed.
func StartWitness() (*Witness, error) {
	process, link, err := StartSelf([]string{role.Witness}, os.ProcAttr{})
	if err != nil {
		return nil, err
	}
	w := &Witness{process: process, conn: &Conn{link}, reports: make(chan sighting, 16), seen: map[syscall.Signal]time.Time{}}
	go func() {
		defer close(w.reports)
		for {
			report, err := w.conn.Receive()
			if err != nil {
				return
			}
			w.reports <- sighting{syscall.Signal(report.Number), time.Now()}
		}
	}()
	return w, nil
}

// Saw reports whether a signal that the caller has just got went to its whole group.
func (w *Witness) Saw(sig syscall.Signal) bool {
	if w == nil {
		return false
	}
	wait := time.After(echoWindow)
	for time.Since(w.seen[sig]) > 10*echoWindow {
		select {
		case report, open := <-w.reports:
			if !open {
				return false
			}
			w.seen[report.signal] = report.time
		case <-wait:
			return false
		}
	}
	delete(w.seen, sig)
	return true
}

// Close ends the process.
func (w *Witness) Close() {
	if w == nil {
		return
	}
	_ = w.process.Kill()
	w.conn.Close()
	for range w.reports { // until its goroutine has seen the close
	}
	_, _ = w.process.Wait()
}
