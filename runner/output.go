package runner

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	chunkSize = 64 << 10
	// floodChunkSize is for a stream that has proved large.
	floodChunkSize = 256 << 10
	// maxBuffered is the most that a pipe can hold, and so bounds the last reads.
	maxBuffered = 1 << 20
)

// output copies one of the command's streams to the caller's writer.
type output struct {
	from *os.File
	to   io.Writer
	// done is closed once err is set.
	done chan struct{}
	err  error
	// held is set when copying stopped before the last writer had closed.
	held atomic.Bool
	// writing is set during a write, and moved is when the last began or ended.
	writing   atomic.Bool
	moved     atomic.Int64
	began     time.Time
	abandoned atomic.Bool
}

func newOutput(from *os.File, to io.Writer) *output {
	if to == nil {
		to = io.Discard
	}
	return &output{from: from, to: to, done: make(chan struct{}), began: time.Now()}
}

// copy runs until the stream ends, or its read deadline has passed and it is empty.
func (o *output) copy() {
	defer close(o.done)
	chunk := make([]byte, chunkSize)
	for total := 0; ; {
		n, err := o.from.Read(chunk)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			o.copyBuffered(chunk)
			return
		}
		// A terminal reports its end as EIO, so every error here is the end.
		if err != nil || !o.deliver(chunk[:n]) {
			return
		}
		if total += n; total > maxBuffered && len(chunk) == chunkSize {
			chunk = make([]byte, floodChunkSize)
			widen(o.from)
		}
	}
}

func (o *output) copyBuffered(chunk []byte) {
	raw, err := o.from.SyscallConn()
	if err != nil {
		return
	}
	for total := 0; total < maxBuffered; {
		var n int
		_ = raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), chunk) })
		if errors.Is(err, syscall.EAGAIN) {
			break
		}
		if n <= 0 || !o.deliver(chunk[:n]) {
			return
		}
		total += n
	}
	o.held.Store(true)
}

func (o *output) deliver(data []byte) (ok bool) {
	if o.abandoned.Load() {
		return false
	}
	o.setWriting(true)
	defer o.setWriting(false)
	if _, o.err = o.to.Write(data); o.err != nil {
		o.from.Close() // the command gets SIGPIPE, as it would from the writer itself
	}
	return o.err == nil
}

func (o *output) setWriting(writing bool) {
	o.moved.Store(int64(time.Since(o.began)))
	o.writing.Store(writing)
}

func (o *output) sinceMoved() time.Duration {
	return time.Since(o.began) - time.Duration(o.moved.Load())
}

// quietFor does not count waiting for a slow reader against the command.
func (o *output) quietFor() time.Duration {
	if o.writing.Load() {
		return 0
	}
	return o.sinceMoved()
}

// wait waits for copy, but gives up on a write that has stalled.
func (o *output) wait() error {
	for {
		select {
		case <-o.done:
			return o.err
		case <-time.After(stallTime):
			if o.writing.Load() && o.sinceMoved() >= stallTime {
				o.abandoned.Store(true)
				return ErrStalled
			}
		}
	}
}
