// Package server is the NATS server that is embedded in the service. No other
// part of guardexec imports nats-server.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"golang.org/x/time/rate"

	"github.com/guardexec/guardexec/internal/service/serverapi"
)

// Start is a [serverapi.Start]. It returns once clients can connect.
func Start(options serverapi.Options) (serverapi.Server, error) {
	embedded, err := natsd.NewServer(&natsd.Options{
		ServerName:                 "guardexec",
		Host:                       options.Host,
		Port:                       cmp.Or(options.Port, natsd.RANDOM_PORT),
		NoSigs:                     true,
		CustomClientAuthentication: authentication(options.SignIn),
		AlwaysEnableNonce:          true,
		AuthTimeout:                options.AuthTimeout.Seconds(),
		TLSConfig:                  options.TLS,
		TLSTimeout:                 options.AuthTimeout.Seconds(),
		JetStream:                  true,
		StoreDir:                   options.StoreDir,
		JetStreamMaxStore:          1 << 50, // the default is a share of what is free at the start, which may be nothing
		SyncAlways:                 true,
		DisableJetStreamBanner:     true,
	})
	if err != nil {
		return nil, err
	}
	log := serverLog{log: options.Log, fatal: make(chan error, 1), writeFailed: options.WriteFailed, strangers: &rate.Sometimes{First: 10, Interval: time.Minute}}
	embedded.SetLogger(log, false, false)
	embedded.Start() // returns once it listens, or has failed to
	select {
	case err = <-log.fatal:
	default:
		if !embedded.ReadyForConnections(options.StartTimeout) {
			err = errors.New("it did not become ready")
		}
	}
	if err != nil {
		embedded.Shutdown()
		return nil, fmt.Errorf("starting the embedded NATS: %w", err)
	}
	return running{embedded}, nil
}

type running struct{ *natsd.Server }

// Evict implements [serverapi.Server].
func (r running) Evict(publicKey string) error {
	found, err := r.Connz(&natsd.ConnzOptions{Username: true, User: publicKey, Limit: natsd.DEFAULT_MAX_CONNECTIONS})
	if err != nil {
		return err
	}
	for _, connection := range found.Conns {
		_ = r.DisconnectClientByID(connection.Cid) // it fails only for one that has left
	}
	return nil
}

// authentication gives each client that signs in its permissions.
type authentication func(publicKey string, nonce []byte, signature string) (serverapi.User, bool)

// Check implements the NATS server's Authentication.
func (signIn authentication) Check(client natsd.ClientAuthentication) bool {
	user, ok := signIn(client.GetOpts().Nkey, client.GetNonce(), client.GetOpts().Sig)
	if !ok {
		return false
	}
	client.RegisterUser(&natsd.User{Username: user.Name, ConnectionDeadline: user.Expires, Permissions: &natsd.Permissions{
		Publish:   &natsd.SubjectPermission{Allow: user.Publish.Allow, Deny: user.Publish.Deny},
		Subscribe: &natsd.SubjectPermission{Allow: user.Subscribe.Allow, Deny: user.Subscribe.Deny},
	}})
	return true
}
