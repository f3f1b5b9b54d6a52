package bwrap

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// A session's loopback is a network namespace, kept by a holder process. A caller
// sends the holder a port, and gets a socket that is connected to it; for port 0 it gets
// the namespaces, and counts as using them until it hangs up. No sandbox sees the holder's socket.
const (
	holderSocket = "holder.sock"
	holderMaker  = "holder.bwrap"
	// holderIdle is how long a holder stays with no caller and no process in its namespace.
	holderIdle     = 5 * time.Minute
	holderPatience = 20 * time.Second
)

func (s Session) call(port uint16) (conn *net.UnixConn, files []*os.File, err error) {
	err = statefile.AtSocket(s.dir, holderSocket, func(address string) (err error) {
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: address})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if err = errors.Join(conn.SetDeadline(time.Now().Add(holderPatience)), binary.Write(conn, binary.BigEndian, port)); err == nil {
		files, err = receiveFiles(conn)
	}
	if err != nil {
		conn.Close()
	}
	return conn, files, err
}

// heldBy reports whether this bubblewrap made the session's holder, which shows that it works.
func (s Session) heldBy(bwrap string) bool {
	maker, _ := os.ReadFile(filepath.Join(s.dir, holderMaker))
	return string(maker) == bwrap && s.held()
}

// held reports whether the session has a holder.
func (s Session) held() bool {
	conn, files, err := s.call(0)
	if err == nil {
		closeAll(files)
		conn.Close()
	}
	return err == nil
}

// Dial connects to a port on the session's loopback.
func (s Session) Dial(port uint16) (net.Conn, error) {
	conn, files, err := s.call(port)
	if err != nil {
		return nil, fmt.Errorf("nothing in the session listens on port %d", port)
	}
	defer conn.Close()
	defer closeAll(files)
	return net.FileConn(files[0])
}

// join returns the session's user and network namespaces, which last until stay is closed.
func (s Session) join(ctx context.Context, bwrap string) (stay io.Closer, namespaces []*os.File, err error) {
	if stay, namespaces, err := s.call(0); err == nil {
		return stay, namespaces, nil
	}
	unlock, err := statefile.Lock(ctx, filepath.Join(s.dir, "start.lock"), holderPatience)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	if !s.held() {
		s.sweep(ctx)
		if err := s.startHolder(bwrap); err != nil {
			return nil, nil, err
		}
	}
	return s.call(0)
}

// startHolder has bubblewrap make the namespaces, which it may where other programs may not.
func (s Session) startHolder(bwrap string) error {
	var socket *os.File
	_ = os.Remove(filepath.Join(s.dir, holderSocket)) // the last holder left it
	err := statefile.AtSocket(s.dir, holderSocket, func(address string) error {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.SetUnlinkOnClose(false)
		socket, err = listener.File()
		return err
	})
	if err != nil {
		return err
	}
	defer socket.Close()
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	// A link that is found on PATH gives the process its role's name.
	if err := os.Symlink("/proc/self/fd/4", filepath.Join(s.dir, role.Loopback)); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	holder := exec.Command(bwrap, "--unshare-user", "--unshare-net", "--cap-drop", "ALL", "--dev-bind", "/", "/", "--chdir", s.dir, role.Loopback)
	holder.Dir, holder.Env, holder.ExtraFiles = "/", []string{"PATH=."}, []*os.File{socket, self}
	holder.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := holder.Start(); err != nil {
		return err
	}
	go func() { _ = holder.Wait() }()
	return os.WriteFile(filepath.Join(s.dir, holderMaker), []byte(bwrap), 0o600)
}

// HoldLoopback is the main function of a session's holder.
func HoldLoopback() (exitCode int) {
	socket := os.NewFile(3, "socket")
	listener, err := net.FileListener(socket)
	if err := errors.Join(err, socket.Close()); err != nil {
		return codeOwnError
	}
	proc.CloseInherited()
	var callers, calls atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			callers.Add(1)
			calls.Add(1)
			go func() {
				defer callers.Add(-1)
				answerCaller(conn.(*net.UnixConn))
			}()
		}
	}()
	for used := time.Now(); ; time.Sleep(2 * time.Second) {
		switch {
		case !exists(holderSocket): // the session has been removed
			return 0
		case calls.Swap(0) > 0 || callers.Load() > 0:
			used = time.Now()
		case time.Since(used) < holderIdle:
		case hasCompany():
			used = time.Now()
		default:
			return 0
		}
	}
}

func answerCaller(conn *net.UnixConn) {
	defer conn.Close()
	var port uint16
	if binary.Read(conn, binary.BigEndian, &port) != nil {
		return
	}
	files, err := filesFor(port)
	if err == nil {
		err = sendFiles(conn, files)
	}
	if closeAll(files); err == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func filesFor(port uint16) ([]*os.File, error) {
	if port == 0 {
		user, userErr := os.Open("/proc/self/ns/user")
		network, err := os.Open("/proc/self/ns/net")
		return []*os.File{user, network}, errors.Join(userErr, err)
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
	if err != nil {
		if conn, err = net.Dial("tcp", "[::1]:"+strconv.Itoa(int(port))); err != nil {
			return nil, err
		}
	}
	defer conn.Close()
	file, err := conn.(*net.TCPConn).File()
	return []*os.File{file}, err
}

// hasCompany reports whether a daemon lives on in this network namespace.
func hasCompany() bool {
	ours, _ := os.Readlink("/proc/self/ns/net")
	table, _ := proc.List()
	for _, process := range table {
		if theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", process.PID)); err == nil && theirs == ours && process.PID != os.Getpid() {
			return true
		}
	}
	return false
}
