package helper

import (
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// Kind says what a Message is.
type Kind byte

// From the caller.
const (
	// Run carries a Command.
	Run Kind = iota + 1
	// Signal asks that signal Number be sent to the command's process group.
	Signal
	// End asks for TERM, the grace period, then KILL, for the whole tree.
	End
	// Discard hands over pipes that detached processes still write to.
	Discard
	// Guard hands over a terminal and its modes, to be restored if the caller is killed.
	Guard
)

// From the helper. Done and Failed are the last.
const (
	// Started gives the command's PID.
	Started Kind = iota + 16
	// Failed gives the errno that kept the command from starting, and the step.
	Failed
	// Stopped says that the command was suspended.
	Stopped
	// Exited gives the command's wait status.
	Exited
	// Ended gives the PID and name of a process that outstayed the command.
	Ended
	// Detached gives the PID and name of a process that is left running.
	Detached
	// Done says that nothing more will be ended.
	Done
)

// From the exec gate, over a socket of its own.
const (
	// Halt asks that the tree be ended where it stands, since an exec has been refused.
	Halt Kind = iota + 32
	// Spare gives the PID and start time of a process that is about to detach.
	Spare
	// Keep asks the helper to become the keeper. All that follows is for the keeper.
	Keep
)

// Message is what a caller and its helper say to each other. Both are the
// same executable, so the format needs no version.
type Message struct {
	Kind   Kind
	Number int
	// Text holds no NUL.
	Text []string
	// Files are descriptors. Those received are the receiver's to close.
	Files []int
}

// Conn is one end of the socket between a caller and its helper.
type Conn struct{ file *os.File }

const (
	headerSize   = 5 // the kind, then the body's length
	maxBody      = 64 << 20
	maxFiles     = 64
	sendDeadline = 30 * time.Second
)

var errBadMessage = errors.New("malformed message")

// SocketPair returns two connected sockets: one that supports deadlines, and
// one to give to a child.
func SocketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return newConn(fds[0]).file, os.NewFile(uintptr(fds[1]), "socket"), nil
}

// ConnOver returns the connection over a socket that supports deadlines.
func ConnOver(socket *os.File) *Conn { return &Conn{socket} }

func newConn(fd int) *Conn {
	_ = syscall.SetNonblock(fd, true) // without it the socket still works, only with no deadlines
	return &Conn{os.NewFile(uintptr(fd), "socket")}
}

// Close closes the connection. A helper whose command still runs then ends it.
func (c *Conn) Close() error { return c.file.Close() }

// Send writes one message.
func (c *Conn) Send(m Message) error {
	body := append(strconv.AppendInt(nil, int64(m.Number), 10), 0)
	for _, text := range m.Text {
		body = append(append(body, text...), 0)
	}
	size := len(body)
	frame := append([]byte{byte(m.Kind), byte(size >> 24), byte(size >> 16), byte(size >> 8), byte(size)}, body...)
	var rights []byte
	if len(m.Files) > 0 {
		rights = syscall.UnixRights(m.Files...)
	}
	_ = c.file.SetWriteDeadline(time.Now().Add(sendDeadline))
	var sent int
	err := c.whenReady(syscall.RawConn.Write, func(fd int) (err error) {
		sent, err = syscall.SendmsgN(fd, frame, rights, nil, 0)
		return err
	})
	if err == nil && sent < len(frame) {
		_, err = c.file.Write(frame[sent:])
	}
	return err
}

// Receive waits for the next message.
func (c *Conn) Receive() (Message, error) {
	header := make([]byte, headerSize)
	files, err := c.receiveFiles(header[:1])
	if err != nil {
		return Message{}, err
	}
	if _, err := io.ReadFull(c.file, header[1:]); err != nil {
		return Message{}, err
	}
	size := int(header[1])<<24 | int(header[2])<<16 | int(header[3])<<8 | int(header[4])
	if size < 0 || size > maxBody {
		return Message{}, errBadMessage
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.file, body); err != nil {
		return Message{}, err
	}
	fields := proc.SplitNUL(body)
	if len(fields) == 0 {
		return Message{}, errBadMessage
	}
	number, err := strconv.Atoi(fields[0])
	return Message{Kind: Kind(header[0]), Number: number, Text: fields[1:], Files: files}, err
}

// receiveFiles reads a message's first byte, which the descriptors ride on.
func (c *Conn) receiveFiles(first []byte) ([]int, error) {
	control := make([]byte, syscall.CmsgSpace(4*maxFiles))
	var n, controlSize int
	err := c.whenReady(syscall.RawConn.Read, func(fd int) (err error) {
		n, controlSize, _, _, err = syscall.Recvmsg(fd, first, control, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, io.EOF
	}
	parts, err := syscall.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	files, err := syscall.ParseUnixRights(&parts[0])
	for _, fd := range files {
		syscall.CloseOnExec(fd)
	}
	return files, err
}

// whenReady repeats call until it would not block.
func (c *Conn) whenReady(wait func(syscall.RawConn, func(uintptr) bool) error, call func(fd int) error) error {
	raw, err := c.file.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	err = wait(raw, func(fd uintptr) bool {
		for callErr = syscall.EINTR; errors.Is(callErr, syscall.EINTR); {
			callErr = call(int(fd))
		}
		return !errors.Is(callErr, syscall.EAGAIN)
	})
	if err != nil {
		return err
	}
	return callErr
}
