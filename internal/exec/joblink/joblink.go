// Package joblink connects a caller to the detached process that runs its
// command as a job: this executable again, with a socket for its stdin.
//
// The caller sends an order and then signals. The process sends output and
// events of type E, and last a result of type R: that of the command, or one
// that lets the caller go while the command runs on.
package joblink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/internal/exec/role"
)

var (
	// ErrDeclined means that the command cannot be a job, and has not run.
	ErrDeclined = errors.New("it could not become a job")
	// ErrLost means that the process ended with no result. The command may have run.
	ErrLost = errors.New("guardexec's process for the command was killed")
)

// report is a message from the process. Declined and Result are the last.
type report[E, R any] struct {
	Stdout   []byte `json:"stdout,omitempty"`
	Stderr   []byte `json:"stderr,omitempty"`
	Event    *E     `json:"event,omitempty"`
	Declined string `json:"declined,omitempty"`
	Result   *R     `json:"result,omitempty"`
}

// wish is a message from the caller, after the order.
type wish struct {
	Signal syscall.Signal `json:"signal,omitempty"`
	LetGo  bool           `json:"letGo,omitempty"`
	Cancel bool           `json:"cancel,omitempty"`
}

// Relay is what a caller does while it waits.
type Relay[E any] struct {
	Stdout, Stderr io.Writer
	Emit           func(E)
	Signals        <-chan os.Signal
	// LetGo fires when the caller would rather not wait any longer.
	LetGo <-chan time.Time
}

// Run starts the process, gives it the order and waits for its result.
// Cancelling ctx before then ends the command.
func Run[R, E any](ctx context.Context, order any, relay Relay[E]) (result R, err error) {
	link, err := start()
	if err == nil {
		defer link.Close()
		err = json.NewEncoder(link).Encode(order)
	}
	if err != nil {
		return result, fmt.Errorf("starting the job's process: %w", err)
	}
	answered := make(chan struct{})
	defer close(answered)
	ending, hurry := context.WithCancel(ctx)
	defer hurry()
	relay.Stdout = capture.Impatient(cmp.Or(relay.Stdout, io.Discard), ending.Done())
	relay.Stderr = capture.Impatient(cmp.Or(relay.Stderr, io.Discard), ending.Done())
	go relay.sendWishes(ctx, json.NewEncoder(link), answered, hurry)
	return receive[R](json.NewDecoder(link), relay)
}

// start makes a child of the caller's, so the job keeps the caller's confinement.
func start() (*os.File, error) {
	process, link, err := helper.StartSelf([]string{role.Job}, os.ProcAttr{Dir: "/", Sys: &syscall.SysProcAttr{Setsid: true}})
	if err == nil {
		go func() { _, _ = process.Wait() }()
	}
	return link, err
}

func (r Relay[E]) sendWishes(ctx context.Context, link *json.Encoder, answered <-chan struct{}, hurry func()) {
	for cancelled := ctx.Done(); ; {
		var next wish
		select {
		case <-answered:
			return
		case <-r.LetGo:
			next.LetGo = true
		case <-cancelled:
			cancelled, r.LetGo, next.Cancel = nil, nil, true
		case received := <-r.Signals:
			if next.Signal, _ = received.(syscall.Signal); next.Signal == syscall.SIGTERM {
				hurry()
			}
		}
		_ = link.Encode(next) // receive notices a process that has gone
	}
}

func receive[R, E any](link *json.Decoder, relay Relay[E]) (none R, err error) {
	for {
		var next report[E, R]
		// A reader that has gone loses only its own copy; the job's log has the rest.
		switch {
		case link.Decode(&next) != nil:
			return none, ErrLost
		case next.Result != nil:
			return *next.Result, nil
		case next.Declined != "":
			return none, fmt.Errorf("%w: %s", ErrDeclined, next.Declined)
		case next.Event != nil:
			relay.Emit(*next.Event)
		case next.Stdout != nil:
			_, _ = relay.Stdout.Write(next.Stdout)
		case next.Stderr != nil:
			_, _ = relay.Stderr.Write(next.Stderr)
		}
	}
}
