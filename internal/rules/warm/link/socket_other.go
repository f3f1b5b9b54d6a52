//go:build !linux

package link

import (
	"errors"
	"net"

	"github.com/guardexec/guardexec/internal/config"
)

// Supported is false: only Linux can tell which executable is at the other end of a socket.
const Supported = false

func atSocket[T any](config.Dirs, func(*net.UnixAddr) (T, error)) (none T, err error) {
	return none, errors.ErrUnsupported
}

func checkPeer(*net.UnixConn, ...string) error { return errors.ErrUnsupported }
