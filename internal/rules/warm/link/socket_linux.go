package link

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config"
)

// Supported reports whether this system can have a link.
const Supported = true

// atSocket names the socket through its directory's descriptor, since an
// address holds only 107 bytes and a home may lie deeper than that.
func atSocket[T any](dirs config.Dirs, use func(*net.UnixAddr) (T, error)) (none T, err error) {
	dir, err := unix.Open(dirs.State, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return none, err
	}
	defer unix.Close(dir)
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir, socketName)})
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
