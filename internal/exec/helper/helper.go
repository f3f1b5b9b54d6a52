// Package helper is the process between a caller and its command: this
// executable again, caught in init. It starts the command, adopts its orphans,
// and ends the tree when it is told to or when the caller goes away.
//
// Go initialises packages in the order of their import paths, as their
// imports allow. Nearly every package waits for unicode, which sorts late; by
// doing without it (and so without strings, bytes, fmt, reflect and
// x/sys/unix) this one runs before the costly ones. A test keeps it so.
package helper

import (
	"os"
	"syscall"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
)

func init() {
	role.Take(role.Table{
		role.Helper:  func() int { return serve(newConn(0)) },
		role.Witness: func() int { return witness(newConn(0)) },
	})
}

// markOf returns the mark in the arguments of a helper, or of the keeper that it has
// become. The command and its environment come over the socket that is its stdin.
func markOf(argv []string) (mark string, found bool) {
	if len(argv) < 2 || argv[0] != role.Helper && argv[0] != role.Keeper {
		return "", false
	}
	return argv[1], true
}

// Start starts a helper, which waits for a Command on the returned connection. It
// leads a new session: at once, or with shareGroup when the command has started.
func Start(mark string, shareGroup bool) (*os.Process, *Conn, error) {
	if s := take(func(s *spare) bool { return s.mark == mark && !shareGroup }); s != nil {
		return s.process, s.conn, nil
	}
	return start(mark, shareGroup)
}

func start(mark string, shareGroup bool) (*os.Process, *Conn, error) {
	process, link, err := StartSelf([]string{role.Helper, mark}, os.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: !shareGroup}})
	return process, &Conn{link}, err
}

// StartSelf starts this executable with no environment and no output, and
// returns the other end of the socket that is its stdin.
func StartSelf(argv []string, attr os.ProcAttr) (process *os.Process, link *os.File, err error) {
	self, err := proc.Self()
	if err != nil {
		return nil, nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	ours, theirs, err := SocketPair()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	attr.Env, attr.Files = []string{}, []*os.File{theirs, null, null}
	if process, err = os.StartProcess(self, argv, &attr); err != nil {
		ours.Close()
		return nil, nil, err
	}
	return process, ours, nil
}

// Mark is what a helper above this process says of its run.
type Mark struct {
	Text string
	// Foreign is set unless the helper belongs to this account or to root.
	Foreign bool
}

// Marks returns the marks of the helpers above this process, nearest first.
func Marks() []Mark {
	// An ancestor that exits during the walk breaks the chain, and its children move up.
	const attempts = 8
	var marks []Mark
	for range attempts {
		var whole bool
		if marks, whole = marksAbove(os.Getppid()); whole {
			break
		}
	}
	return marks
}

func marksAbove(pid int) (marks []Mark, whole bool) {
	for pid > 0 {
		args, _ := proc.Args(pid)
		if mark, found := markOf(args); found {
			owner, err := proc.Owner(pid)
			marks = append(marks, Mark{Text: mark, Foreign: err != nil || owner != 0 && owner != os.Geteuid()})
		}
		ancestor, err := proc.Find(pid)
		if err != nil {
			return marks, false
		}
		pid = ancestor.Parent
	}
	return marks, true
}
