package service

import (
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/nats-io/nats-server/v2/server"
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
		SyncAlways:                 true,
		DisableJetStreamBanner:     true,
	})
	if err != nil {
		return nil, err
	}
	log := serverLog{log: h.Log, fatal: make(chan error, 1)}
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
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Warn("nats: " + fmt.Sprintf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	l.log.Error("nats: " + fmt.Sprintf(format, args...))
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
