//go:build linux && (amd64 || arm64)

package gate

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/helper"
)

// IsKeeper reports whether this process is a helper that has taken over from
// its supervisor, for the processes that outlive a command.
func IsKeeper() bool { return os.Getenv(helper.KeeperVariable) != "" }

// Keep is the whole work of a keeper. It makes a judge from the state that was
// given to Supervisor.Close, and answers until no gated process is left.
func Keep(restore func(state []byte) (Judge, error)) error {
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT)
	var fds []int
	for field := range strings.FieldsSeq(os.Getenv(helper.KeeperVariable)) {
		if fd, err := strconv.Atoi(field); err == nil {
			unix.CloseOnExec(fd)
			fds = append(fds, fd)
		}
	}
	if len(fds) < 2 {
		return errors.New("the keeper has no listener")
	}
	for _, fd := range fds[2:] {
		go io.Copy(io.Discard, os.NewFile(uintptr(fd), "output")) //nolint:errcheck // nobody is left to tell
	}
	state, err := io.ReadAll(os.NewFile(uintptr(fds[1]), "link"))
	if err != nil {
		return err
	}
	judge, err := restore(state)
	if err != nil {
		return err
	}
	s, err := newServer(context.Background(), judge, 0)
	if err != nil {
		return err
	}
	s.start(listener(fds[0]))
	defer s.stop()
	for {
		// A service that the keeper has started is its child too, but is not gated.
		if _, err := unix.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) || s.listener.abandoned() {
			return nil
		}
	}
}
