package runner

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/helper"
)

// Terminal is a pseudo-terminal for one run.
type Terminal struct {
	// control is our end and device the command's.
	control, device *os.File
	// borrowed is the order that tells the helper of a person's terminal.
	borrowed *helper.Message
}

// OpenTerminal returns a new pseudo-terminal of the given size.
func OpenTerminal(columns, rows int) (*Terminal, error) {
	blocking, device, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("opening a pseudo-terminal: %w", err)
	}
	defer blocking.Close()
	// Only a non-blocking descriptor lets a deadline or Close interrupt a read.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening a pseudo-terminal: %w", err), device.Close())
	}
	err = unix.SetNonblock(fd, true)
	t := &Terminal{control: os.NewFile(uintptr(fd), "terminal"), device: device}
	if err := errors.Join(err, t.Resize(columns, rows)); err != nil {
		t.Close()
		return nil, fmt.Errorf("setting up a pseudo-terminal: %w", err)
	}
	return t, nil
}

// Borrow calls makeRaw, which is to change the modes of a person's terminal.
// The caller restores them; should it be killed during the run, the helper does.
func (t *Terminal) Borrow(own *os.File, makeRaw func() error) error {
	order, err := helper.Borrow(int(own.Fd()), makeRaw)
	if err == nil {
		t.borrowed = &order
	}
	return err
}

// Resize changes the terminal's size and tells the command.
func (t *Terminal) Resize(columns, rows int) error {
	raw, err := t.control.SyscallConn()
	if err != nil {
		return err
	}
	size := &unix.Winsize{Col: uint16(columns), Row: uint16(rows)}
	closed := raw.Control(func(fd uintptr) { err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) })
	return errors.Join(closed, err)
}

// Reply gives the command the terminal's answer to a query. It never blocks:
// a command that has left its input unread gets no answer.
func (t *Terminal) Reply(answer []byte) {
	if raw, err := t.control.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.Write(int(fd), answer) })
	}
}

// Close releases the terminal. It may be called whether or not it was used.
func (t *Terminal) Close() {
	t.control.Close()
	t.device.Close()
}

// typeEOF presses Ctrl-D whenever the command has gone quiet. A terminal
// cannot be half closed, and one press is not enough: it ends only one read,
// and is lost on a program that is still setting up its line editor.
func (t *Terminal) typeEOF(stop <-chan struct{}, quietFor func() time.Duration) {
	const ctrlD, quiet = 4, 200 * time.Millisecond
	for pause := quiet; ; {
		select {
		case <-stop:
			return
		case <-time.After(pause):
		}
		if quietFor() >= quiet {
			t.Reply([]byte{ctrlD})
			pause = min(pause+quiet/2, 2*time.Second)
		}
	}
}
