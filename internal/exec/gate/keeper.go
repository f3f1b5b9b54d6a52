//go:build linux && (amd64 || arm64)

package gate

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// Keep is the main function of a keeper: a helper that has taken over from its
// supervisor, for the processes that outlive a command. It makes a judge from the
// state that was given to Supervisor.Close, and answers until no gated process is left.
func Keep(restore func(state []byte) (Judge, error)) (exitCode int) {
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT)
	// The listener, the socket to the supervisor, then the pipes that the processes write to.
	var fds []int
	for _, arg := range os.Args[min(2, len(os.Args)):] {
		if fd, err := strconv.Atoi(arg); err == nil {
			unix.CloseOnExec(fd)
			fds = append(fds, fd)
		}
	}
	if len(fds) < 2 {
		return 1
	}
	for _, fd := range fds[2:] {
		go io.Copy(io.Discard, os.NewFile(uintptr(fd), "output")) //nolint:errcheck // nobody is left to tell
	}
	var judge Judge
	state, err := io.ReadAll(os.NewFile(uintptr(fds[1]), "link"))
	if err == nil {
		judge, err = restore(state)
	}
	if err != nil {
		judge = noJudge{err}
	}
	s, err := newServer(context.Background(), judge, 0, kept{})
	if err != nil {
		kept{}.halt()
		return 1
	}
	s.start(listener(fds[0]))
	defer s.stop()
	for {
		// A service that the keeper has started is its child too, but is not gated.
		if _, err := unix.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) || s.listener.abandoned() {
			return 0
		}
	}
}

// kept is the processes below a keeper.
type kept struct{}

func (kept) spare(proc.ID) {}

func (kept) halt() {
	proc.Halt(func() []proc.Process {
		table, _ := proc.List()
		return slices.DeleteFunc(proc.Descendants(table, os.Getpid()), func(p proc.Process) bool {
			argv, _ := proc.Args(p.PID)
			return p.Zombie || role.Of(argv) == role.Service // others may be using it
		})
	})
}

// noJudge refuses everything, for the reason that no judge could be made.
type noJudge struct{ cause error }

func (j noJudge) Judge(ctx context.Context, exec *Exec) Answer {
	j.Failed(ctx, exec, j.cause)
	return Refuse
}

func (noJudge) Failed(_ context.Context, exec *Exec, err error) {
	exec.Tell("guardexec: the exec gate cannot judge, and ends what was left running: " + safetext.Line(err.Error()) + "\n")
}
