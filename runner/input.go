package runner

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// input copies the caller's reader to the command.
type input struct {
	from io.Reader
	to   *os.File
	// finish tells the command that there is no more, until stop is closed.
	finish func(stop <-chan struct{})
	stop   chan struct{}
	// interrupt, when closed, ends a wait for a file. Then done can be waited for.
	interrupt *os.File
	done      chan struct{}
}

func (in *input) start() {
	in.stop, in.done = make(chan struct{}), make(chan struct{})
	from := in.from
	var interrupted *os.File
	if file, ok := from.(*os.File); ok {
		var err error
		if interrupted, in.interrupt, err = os.Pipe(); err == nil {
			from = interruptible{file, interrupted}
		}
	}
	go func() {
		defer close(in.done)
		defer interrupted.Close()
		if from != nil {
			_, _ = io.Copy(in.to, from) // a command need not read its input
		}
		in.finish(in.stop)
	}()
}

// close stops the copy. A Read that blocks on anything but a file cannot be
// stopped, and is left to return by itself.
func (in *input) close() {
	in.to.Close()
	if in.stop != nil {
		close(in.stop)
	}
	if in.interrupt != nil {
		in.interrupt.Close()
		<-in.done
	}
}

// interruptible reads a file only when that will not block, so that no read
// is left behind to swallow what a person types next.
type interruptible struct{ file, interrupted *os.File }

func (r interruptible) Read(p []byte) (int, error) {
	fds := []unix.PollFd{{Fd: int32(r.file.Fd()), Events: unix.POLLIN}, {Fd: int32(r.interrupted.Fd()), Events: unix.POLLIN}}
	for {
		switch _, err := unix.Poll(fds, -1); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case fds[1].Revents != 0:
			return 0, io.EOF
		default:
			return r.file.Read(p)
		}
	}
}
