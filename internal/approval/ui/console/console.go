// Package console serves the approver's web page on loopback.
//
// The page holds no key. It asks this process to sign, so whoever has the
// token in the page's address can vote as the approver.
//
// The server also checks Host and Origin, and lets the page run only its own scripts.
//
// Against slips, a letter key only opens a dialog, and a new card takes no answer for 0.7 s.
// Control, bidi and invisible characters are shown as escapes, except within emoji and ordinary
// Japanese or Persian writing. The browser's notifications leave out the command.
package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/approval/approver"
)

// Options are what the console works with.
type Options struct {
	// Port is the loopback port to listen on; zero picks a free one.
	Port     int
	Approver *approver.Session
	// Guard judges the playground's commands.
	Guard *guardexec.Guard
}

// Console is a server that is listening.
type Console struct {
	Options
	listener net.Listener
	token    string
	board    *board
	presence presence
}

// Listen binds the port. Nothing is answered until Serve is called.
func Listen(options Options) (*Console, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", options.Port))
	if err != nil {
		return nil, err
	}
	return &Console{Options: options, listener: listener, token: rand.Text(), board: newBoard()}, nil
}

// URL is the page's address, with the token.
func (c *Console) URL() string {
	return fmt.Sprintf("http://%s/?token=%s", c.listener.Addr(), c.token)
}

// Serve answers until ctx ends, or until the connection to NATS is closed for good.
func (c *Console) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{
		Handler:           c.protect(c.routes()),
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	go c.monitor(ctx)
	watched := make(chan error, 1)
	go func() {
		watched <- c.Approver.Client.Watch(ctx, c.board.apply)
		_ = server.Close() // Serve reports what matters
	}()
	err := server.Serve(c.listener)
	stop()
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, <-watched)
}
