// Package serverapi is what the service needs of its embedded NATS server.
// Package server implements it, so a client of the service links no server.
package serverapi

import (
	"log/slog"
	"net"
	"time"
)

// Start starts a server, and returns once clients can connect.
type Start func(Options) (Server, error)

// Options says how the server runs.
type Options struct {
	Host string
	// Port is 0 for any free one.
	Port                      int
	StoreDir                  string
	AuthTimeout, StartTimeout time.Duration
	// SignIn lets in a client that signed the nonce, or refuses it.
	SignIn func(publicKey string, nonce []byte, signature string) (User, bool)
	Log    *slog.Logger
	// WriteFailed is called when the server could not write to its store.
	WriteFailed func()
}

// User is a client that has signed in, with its rights.
type User struct {
	Name               string
	Publish, Subscribe Subjects
}

// Subjects lists the subjects that a user may and may not use.
type Subjects struct{ Allow, Deny []string }

// Server is a running server.
type Server interface {
	Addr() net.Addr
	ClientURL() string
	InProcessConn() (net.Conn, error)
	NumClients() int
	Shutdown()
	WaitForShutdown()
}
