//go:build !linux

package warm

import (
	"errors"
	"net"

	"github.com/guardexec/guardexec/internal/config"
)

// Only Linux can tell which executable is at the other end of a socket.
const supported = false

func atSocket[T any](config.Dirs, func(*net.UnixAddr) (T, error)) (none T, err error) {
	return none, errors.ErrUnsupported
}

func checkPeer(*net.UnixConn) error { return errors.ErrUnsupported }
