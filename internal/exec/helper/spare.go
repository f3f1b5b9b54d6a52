package helper

import (
	"os"
	"sync"
	"syscall"
)

// spare is a helper that was started before its command was known to be allowed.
type spare struct {
	mark string
	// ready is closed once process and conn are set, or have failed to be.
	ready   chan struct{}
	process *os.Process
	conn    *Conn
}

var waiting struct {
	sync.Mutex
	spare *spare
}

// Prestart starts a helper for the next [Start] with this mark to take, so that
// it comes up while the command is judged. dismiss ends it if none has.
func Prestart(mark string) (dismiss func()) {
	waiting.Lock()
	defer waiting.Unlock()
	// At a terminal the helper may have to share the caller's group, and its signals.
	if waiting.spare != nil || HasControllingTerminal() {
		return func() {}
	}
	s := &spare{mark: mark, ready: make(chan struct{})}
	waiting.spare = s
	go func() {
		defer close(s.ready)
		s.process, s.conn, _ = start(mark, false) // Start tries again, and reports
	}()
	return func() {
		if take(func(other *spare) bool { return other == s }) != nil {
			s.conn.Close()
			_ = s.process.Kill()
			_, _ = s.process.Wait()
		}
	}
}

// take returns the spare helper, if there is one that suits and has started.
func take(suits func(*spare) bool) *spare {
	waiting.Lock()
	s := waiting.spare
	if s == nil || !suits(s) {
		waiting.Unlock()
		return nil
	}
	waiting.spare = nil
	waiting.Unlock()
	if <-s.ready; s.process == nil {
		return nil
	}
	return s
}

// HasControllingTerminal reports whether this process has one.
func HasControllingTerminal() bool {
	fd, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err == nil {
		syscall.Close(fd)
	}
	return err == nil
}
