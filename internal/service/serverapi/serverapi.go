// Package serverapi is what the service needs of its embedded NATS server.
// Package server implements it, so a client of the service links no server.
package serverapi

import (
	"crypto/tls"
	"log/slog"
	"net"
	"slices"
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
	// TLS, if set, is required of every client from outside the process.
	TLS *tls.Config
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
	// Expires, if set, is when its connection is closed.
	Expires time.Time
}

// Subjects lists the subjects that a user may and may not use.
type Subjects struct{ Allow, Deny []string }

// With adds up two lists of rights.
func (s Subjects) With(other Subjects) Subjects {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Subjects{Allow: union(s.Allow, other.Allow), Deny: union(s.Deny, other.Deny)}
}

// Server is a running server.
type Server interface {
	Addr() net.Addr
	ClientURL() string
	// Evict closes the connections of a login.
	Evict(publicKey string) error
	InProcessConn() (net.Conn, error)
	NumClients() int
	Shutdown()
	WaitForShutdown()
}
