//go:build linux && (amd64 || arm64)

package gate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// keeperName is argv[0] of a keeper. Its arguments are the descriptors of the
// listener and the link.
const keeperName = "guardexec-gate-keeper"

// started is what the helper holds on to for Linger.
var started struct {
	link     *os.File
	listener int
}

// Start calls start, which must fork the command, on a thread that is under
// the gate, after sending the listener over link to the Supervisor. With a nil
// link it only calls start. A process may call it once.
func Start(link *os.File, start func() error) error {
	if link == nil {
		return start()
	}
	unix.CloseOnExec(int(link.Fd()))
	result := make(chan error)
	onSpareThread(func() {
		err := enter(link)
		if err == nil {
			err = start()
		}
		result <- err
		select {} // a child's parent-death signal follows the thread that forked it
	})
	return <-result
}

func enter(link *os.File) error {
	listener, err := install(execFilter())
	if err != nil {
		return fmt.Errorf("installing the exec gate: %s", err.Error()) // not wrapped: its errno is not the command's
	}
	if err := unix.Sendmsg(int(link.Fd()), []byte{0}, unix.UnixRights(listener), nil, unix.MSG_NOSIGNAL); err != nil {
		_ = unix.Close(listener)
		return fmt.Errorf("handing over the exec gate: %s", err.Error())
	}
	started.link, started.listener = link, listener
	return nil
}

// Linger turns the helper into the keeper of the processes that outlive the
// command. It executes this program again in place, so that it stays their
// ancestor, which Yama requires of a process that reads their memory. It
// returns only if there is no gate or that failed; their execs then fail.
func Linger() {
	if started.link == nil {
		return
	}
	argv := []string{keeperName}
	for _, fd := range []int{started.listener, int(started.link.Fd())} {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0); err != nil {
			return
		}
		argv = append(argv, strconv.Itoa(fd))
	}
	if _, err := started.link.Write([]byte{0}); err == nil {
		_ = os.Chdir("/")
		_ = syscall.Exec("/proc/self/exe", argv, nil)
	}
}

// IsKeeper reports whether this process was started by Linger.
func IsKeeper() bool {
	return len(os.Args) == 3 && os.Args[0] == keeperName
}

// Keep is the whole work of a keeper. It makes a judge from the state that was
// given to Supervisor.Close, and answers until no descendant is left.
func Keep(restore func(state []byte) (Judge, error)) error {
	fd, err1 := strconv.Atoi(os.Args[1])
	linkFD, err2 := strconv.Atoi(os.Args[2])
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	unix.CloseOnExec(fd)
	state, err := receiveState(os.NewFile(uintptr(linkFD), "link"))
	if err != nil {
		return err
	}
	judge, err := restore(state)
	if err != nil {
		return err
	}
	return keep(listener(fd), judge)
}

func receiveState(link *os.File) ([]byte, error) {
	defer link.Close()
	var size uint32
	if err := binary.Read(link, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	state := make([]byte, size)
	_, err := io.ReadFull(link, state)
	return state, err
}

func sendState(link io.Writer, state []byte) error {
	_, err := link.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(state))), state...))
	return err
}
