package warm

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config"
)

const supported = true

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

// checkPeer accepts only this user's process of this very executable.
func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	closed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(closed, err); err != nil {
		return err
	}
	ours, ourErr := os.Stat("/proc/self/exe")
	theirs, theirErr := os.Stat(fmt.Sprintf("/proc/%d/exe", peer.Pid))
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	if int(peer.Uid) != os.Geteuid() || !os.SameFile(ours, theirs) {
		return errors.New("the other end is another user or another build")
	}
	return nil
}
