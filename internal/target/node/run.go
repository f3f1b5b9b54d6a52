package node

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// endingPatience is how long, besides the grace, a caller waits for the result of a command that it has ended.
const endingPatience = 10 * time.Second

// Run sends the order, relays its streams and returns the node's result. After
// an error that is ErrLost, the command may or may not have run.
func (o *Order) Run(ctx context.Context, run Run, streams Streams) (json.RawMessage, error) {
	type ending struct {
		answer
		err error
	}
	relay := &relay{order: o, streams: streams}
	defer relay.over.Store(true)
	ended := make(chan ending, 1)
	go func() {
		reply, err := o.exchange(order{Op: opRun, Run: run}, relay.take)
		ended <- ending{reply, err}
	}()
	var giveUp <-chan time.Time
	patience := time.Duration(o.client.caller.Config.Run.Grace) + endingPatience
	for cancelled := ctx.Done(); ; {
		select {
		case end := <-ended:
			return end.Result, end.err
		case <-cancelled:
			cancelled, giveUp = nil, time.After(patience)
			o.steer(requestCancel, "")
		case signal := <-streams.Signals:
			o.steer(requestSignal, signalName(signal))
			if signal == syscall.SIGTERM && giveUp == nil {
				giveUp = time.After(patience)
			}
		case <-giveUp:
			return nil, o.client.lost(errors.New("no result came after the command was told to end"))
		}
	}
}

func signalName(signal os.Signal) string {
	number, _ := signal.(syscall.Signal)
	return unix.SignalName(number)
}

func (o *Order) steer(request, payload string) {
	_, _ = o.channel.SendRequest(request, false, []byte(payload)) // a lost link ends the exchange
}

// relay passes a run's frames on to the caller's streams.
type relay struct {
	order   *Order
	streams Streams
	feeding bool
	// over is set once Run has returned, after which the streams are not ours.
	over atomic.Bool
}

func (r *relay) take(kind byte, content []byte) {
	switch {
	case r.over.Load():
	case kind == frameStdout:
		r.write(&r.streams.Stdout, kind, content)
	case kind == frameStderr:
		r.write(&r.streams.Stderr, kind, content)
	case kind == frameEvent:
		r.streams.Event(content)
	case kind == frameReading && !r.feeding && r.streams.Stdin != nil:
		r.feeding = true
		go feed(r.order.channel, r.streams.Stdin, &r.over)
	}
}

// write gives the command a broken pipe once the caller's reader has gone.
func (r *relay) write(to *io.Writer, kind byte, content []byte) {
	if *to == nil {
		return
	}
	if _, err := (*to).Write(content); err != nil {
		*to = nil
		if !errors.Is(err, syscall.EPIPE) {
			r.order.outputErr.CompareAndSwap(nil, &err)
		}
		r.order.steer(requestShut, string(kind))
	}
}

// Warning says that output could not be written on this side, unless its reader
// had simply gone. The command may have ended before it could be told.
func (o *Order) Warning() string {
	if err := o.outputErr.Load(); err != nil {
		return "some output was lost: " + (*err).Error()
	}
	return ""
}
