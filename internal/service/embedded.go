package service

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// startEmbedded starts NATS on the configured port. Without one it takes the
// port of last time if that is free, so that other programs can reconnect.
func (h *Host) startEmbedded(lastPort int) (*server.Server, error) {
	door, err := newDoorman(filesOf(h.Config), h.touch)
	if err != nil {
		return nil, err
	}
	if port := h.Config.Service.Port; port != 0 {
		return h.listen(port, door)
	}
	if lastPort != 0 {
		if embedded, err := h.listen(lastPort, door); err == nil {
			return embedded, nil
		}
	}
	return h.listen(server.RANDOM_PORT, door)
}

func (h *Host) listen(port int, door *doorman) (*server.Server, error) {
	embedded, err := server.NewServer(&server.Options{
		ServerName:                 "guardexec",
		Host:                       loopback,
		Port:                       port,
		NoSigs:                     true,
		CustomClientAuthentication: door,
		AlwaysEnableNonce:          true,
		AuthTimeout:                connectDeadline.Seconds(),
		JetStream:                  true,
		StoreDir:                   string(filesOf(h.Config)),
		JetStreamMaxStore:          1 << 50, // the default is a share of what is free at the start, which may be nothing
		SyncAlways:                 true,
		DisableJetStreamBanner:     true,
	})
	if err != nil {
		return nil, err
	}
	log := serverLog{log: h.Log, fatal: make(chan error, 1), storeFailed: &h.storeFailed}
	embedded.SetLogger(log, false, false)
	embedded.Start() // returns once it listens, or has failed to
	select {
	case err = <-log.fatal:
	default:
		if !embedded.ReadyForConnections(startDeadline) {
			err = errors.New("it did not become ready")
		}
	}
	if err != nil {
		embedded.Shutdown()
		return nil, fmt.Errorf("starting the embedded NATS: %w", err)
	}
	return embedded, nil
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
func (h *Host) renewEmbedded(endpoint *Endpoint) {
	files := filesOf(h.Config)
	if !h.storeFailed.Load() || time.Since(h.renewed) < renewalPause || statefile.CheckRoom(string(files)) != nil {
		return
	}
	h.Log.Info("restarting the embedded NATS, since a write failed and there is room again")
	h.renewed, endpoint.Ready = time.Now(), false
	_ = files.writeEndpoint(endpoint) // it only spares callers a failed connection
	h.stopEmbedded()
	h.storeFailed.Store(false)
	embedded, err := h.startEmbedded(endpoint.Port)
	if err == nil {
		h.embedded.Store(embedded)
		endpoint.URL, endpoint.Port, endpoint.Ready = embedded.ClientURL(), portOf(embedded), true
		err = files.writeEndpoint(endpoint)
	}
	if err != nil {
		h.storeFailed.Store(true)
		h.Log.Error("the embedded NATS did not restart, and will be tried again", "error", err)
	}
}

func portOf(embedded *server.Server) int {
	if address, ok := embedded.Addr().(*net.TCPAddr); ok {
		return address.Port
	}
	return 0
}

// serverLog passes on the server's complaints, and hands back a fatal one
// where the stock logger would end the process.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
	// storeFailed is set by a complaint about a write.
	storeFailed *atomic.Bool
}

// writeFailures are the words of such complaints. The server offers no other
// sign that covers every store and a full disk at its start.
var writeFailures = []string{"critical write error", "jetstream out of", syscall.ENOSPC.Error(), syscall.EDQUOT.Error()}

func (l serverLog) complaint(format string, args []any) string {
	text := fmt.Sprintf(format, args...)
	if slices.ContainsFunc(writeFailures, func(words string) bool { return strings.Contains(strings.ToLower(text), words) }) {
		l.storeFailed.Store(true)
	}
	return "nats: " + text
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Warn(l.complaint(format, args))
}

func (l serverLog) Errorf(format string, args ...any) {
	l.log.Error(l.complaint(format, args))
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
