package terminal

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/guardexec/guardexec/runner"
)

// Real returns the stream as a file if it is a terminal, and else nil.
func Real(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// Attached is a person's terminal, lent to a command: in raw mode, so that
// every key reaches the command's own terminal, which follows its size.
type Attached struct {
	fd      int
	saved   *term.State
	resize  func(columns, rows int) error
	resized chan os.Signal
	done    chan struct{}
}

// Attach lends the terminal until Restore is called.
func Attach(file *os.File, pty *runner.Terminal) (*Attached, error) {
	a := &Attached{fd: int(file.Fd()), resize: pty.Resize, resized: make(chan os.Signal, 1), done: make(chan struct{})}
	makeRaw := func() (err error) {
		a.saved, err = term.MakeRaw(a.fd)
		return err
	}
	if err := pty.Borrow(file, makeRaw); err != nil {
		return nil, err
	}
	signal.Notify(a.resized, syscall.SIGWINCH)
	a.followSize()
	go func() {
		defer close(a.done)
		for range a.resized {
			a.followSize()
		}
	}()
	return a, nil
}

func (a *Attached) followSize() {
	if columns, rows, err := term.GetSize(a.fd); err == nil && columns > 0 && rows > 0 {
		_ = a.resize(columns, rows) // fails only once the command has ended
	}
}

// Suspend stops this process with the terminal as it was, as Ctrl-Z would
// have, and returns when the shell continues it.
func (a *Attached) Suspend() {
	// The kernel ignores the stop where no shell could undo it, so the wait needs an end.
	const stopTime = 200 * time.Millisecond
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = term.Restore(a.fd, a.saved) // a terminal that has hung up needs nothing
	_ = syscall.Kill(os.Getpid(), syscall.SIGTSTP)
	select {
	case <-continued:
	case <-time.After(stopTime):
	}
	_, _ = term.MakeRaw(a.fd)
	a.followSize()
}

// Restore gives the terminal back.
func (a *Attached) Restore() {
	signal.Stop(a.resized)
	close(a.resized)
	<-a.done
	_ = term.Restore(a.fd, a.saved)
}
