package link

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Supported reports whether this system can have a link.
const Supported = true

func atSocket[T any](dirs config.Dirs, use func(*net.UnixAddr) (T, error)) (made T, err error) {
	err = statefile.AtSocket(dirs.State, socketName, func(address string) (err error) {
		made, err = use(&net.UnixAddr{Net: "unix", Name: address})
		return err
	})
	return made, err
}

// checkPeer accepts only this user's process of one of these very files.
func checkPeer(conn *net.UnixConn, executables ...string) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	closed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(closed, err); err != nil {
		return err
	}
	theirs, err := os.Stat(fmt.Sprintf("/proc/%d/exe", peer.Pid))
	if err != nil {
		return err
	}
	for _, path := range executables {
		if known, err := os.Stat(path); err == nil && int(peer.Uid) == os.Geteuid() && os.SameFile(known, theirs) {
			return nil
		}
	}
	return errors.New("the other end is another user or another build")
}
