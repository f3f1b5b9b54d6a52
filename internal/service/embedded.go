package service

import (
	"net"
	"strconv"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service/serverapi"
)

// running lets an atomic pointer hold a server.
type running struct{ serverapi.Server }

// startEmbedded starts NATS on the configured port. Without one it takes the
// port of last time if that is free, so that other programs can reconnect.
func (in *Instance) startEmbedded(lastPort int) (*running, error) {
	auth, err := newAuthenticator(filesOf(in.Config), in.touch, in.Log)
	if err != nil {
		return nil, err
	}
	if hosts(in.Config) {
		auth.members = in.Config.Dirs.TeamDir()
		return in.listen(0, auth)
	}
	if port := in.Config.Service.Port; port != 0 {
		return in.listen(port, auth)
	}
	if lastPort != 0 {
		if embedded, err := in.listen(lastPort, auth); err == nil {
			return embedded, nil
		}
	}
	return in.listen(0, auth)
}

func (in *Instance) listen(port int, auth *authenticator) (*running, error) {
	options := serverapi.Options{
		Host: loopback, Port: port, StoreDir: string(filesOf(in.Config)),
		AuthTimeout: connectDeadline, StartTimeout: startDeadline,
		SignIn: auth.signIn, Log: in.Log, WriteFailed: func() { in.storeFailed.Store(true) },
	}
	if hosts(in.Config) {
		if err := listenForTeam(in.Config, &options); err != nil {
			return nil, err
		}
	}
	embedded, err := in.startNATS(options)
	if err != nil {
		return nil, err
	}
	return &running{embedded}, nil
}

func (s *shared) stopEmbedded() {
	s.embedded.Load().Shutdown()
	s.embedded.Load().WaitForShutdown()
}

// InProcessConn implements nats.InProcessConnProvider, for whichever server runs now.
func (s *shared) InProcessConn() (net.Conn, error) { return s.embedded.Load().InProcessConn() }

// renewalPause keeps a disk that fails for good from cutting clients off every second.
const renewalPause = 10 * time.Second

// renewEmbedded restarts the server once its disk takes writes again: after one
// failed write, JetStream refuses all others. Tasks and clients reconnect.
func (in *Instance) renewEmbedded(endpoint *Endpoint) {
	files := filesOf(in.Config)
	if !in.storeFailed.Load() || time.Since(in.renewed) < renewalPause || statefile.CheckRoom(string(files)) != nil {
		return
	}
	in.Log.Info("restarting the embedded NATS, since a write failed and there is room again")
	in.renewed, endpoint.Ready = time.Now(), false
	_ = files.writeEndpoint(endpoint) // it only spares callers a failed connection
	in.stopEmbedded()
	in.storeFailed.Store(false)
	embedded, err := in.startEmbedded(endpoint.Port)
	if err == nil {
		in.embedded.Store(embedded)
		endpoint.describe(in.Config, embedded)
		endpoint.Ready = true
		err = files.writeEndpoint(endpoint)
	}
	if err != nil {
		in.storeFailed.Store(true)
		in.Log.Error("the embedded NATS did not restart, and will be tried again", "error", err)
	}
}

// describe says how clients on this machine reach the embedded server.
func (e *Endpoint) describe(cfg *config.Config, embedded serverapi.Server) {
	e.URL, e.Port, e.Host, e.Pin = embedded.ClientURL(), 0, "", ""
	address, ok := embedded.Addr().(*net.TCPAddr)
	if !ok {
		return
	}
	if e.Port = address.Port; hosts(cfg) {
		e.Host, e.Pin = address.IP.String(), cfg.Team.Document.Server.Pin
		if address.IP.IsUnspecified() {
			e.Host = loopback
		}
		e.URL = "tls://" + net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
	}
}
