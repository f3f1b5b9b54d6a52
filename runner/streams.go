package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"time"
)

const (
	// daemonDrain is how long output is still taken from detached processes.
	daemonDrain = 100 * time.Millisecond
	// stallTime is how long a run that was cut short waits for a writer that takes nothing.
	stallTime = 2 * time.Second
)

// ErrStalled is the OutputErr of a run that was cut short and gave up on a
// Write, which may still be in progress.
var ErrStalled = errors.New("the reader of the output stopped reading")

// streams connects the command's first three descriptors to the caller's streams.
type streams struct {
	theirs [3]*os.File
	// lent is opened only for the command, and closed here once it has started.
	lent    []*os.File
	input   *input
	outputs []*output
	started bool
}

func openStreams(c *Command) (*streams, error) {
	s := &streams{}
	if t := c.Terminal; t != nil {
		s.theirs = [3]*os.File{t.device, t.device, t.device}
		s.lent = []*os.File{t.device}
		s.outputs = []*output{newOutput(t.control, c.Stdout)}
		s.input = &input{from: c.Stdin, to: t.control, finish: func(stop <-chan struct{}) { t.typeEOF(stop, s.quietFor) }}
		return s, nil
	}
	watched := c.IdleTimeout > 0
	var errs [3]error
	s.theirs[0], errs[0] = s.openInput(c.Stdin)
	s.theirs[1], errs[1] = s.openOutput(c.Stdout, watched)
	if s.theirs[2] = s.theirs[1]; !sameWriter(c.Stdout, c.Stderr) {
		s.theirs[2], errs[2] = s.openOutput(c.Stderr, watched)
	}
	if err := errors.Join(errs[:]...); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func sameWriter(a, b io.Writer) bool {
	return (a == nil || reflect.ValueOf(a).Comparable()) && a == b
}

func (s *streams) openInput(from io.Reader) (*os.File, error) {
	if file, ok := from.(*os.File); ok {
		return file, nil
	}
	if from == nil {
		return s.lend(os.Open(os.DevNull))
	}
	theirs, ours, err := os.Pipe()
	if err == nil {
		s.input = &input{from: from, to: ours, finish: func(<-chan struct{}) { ours.Close() }}
	}
	return s.lend(theirs, err)
}

func (s *streams) openOutput(to io.Writer, watched bool) (*os.File, error) {
	if file, ok := to.(*os.File); ok && !watched {
		return file, nil
	}
	if to == nil && !watched {
		return s.lend(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
	}
	ours, theirs, err := os.Pipe()
	if err == nil {
		s.outputs = append(s.outputs, newOutput(ours, to))
	}
	return s.lend(theirs, err)
}

func (s *streams) lend(file *os.File, err error) (*os.File, error) {
	if err == nil {
		s.lent = append(s.lent, file)
	}
	return file, err
}

// start begins copying, now that the command has its own descriptors.
func (s *streams) start() {
	s.started = true
	closeAll(s.lent)
	for _, out := range s.outputs {
		go out.copy()
	}
	if s.input != nil {
		s.input.start()
	}
}

// quietFor is how long the command has printed nothing.
func (s *streams) quietFor() time.Duration {
	quiet := time.Duration(1<<63 - 1)
	for _, out := range s.outputs {
		quiet = min(quiet, out.quietFor())
	}
	return quiet
}

// drain delivers what the command wrote before it ended. A slow reader may
// take as long as it likes, unless the run is being cut short.
func (s *streams) drain(ctx context.Context, signals <-chan os.Signal, daemons, hurried bool) error {
	if !s.started {
		return nil
	}
	deadline := time.Now()
	if daemons {
		deadline = deadline.Add(daemonDrain)
	}
	for _, out := range s.outputs {
		_ = out.from.SetReadDeadline(deadline) // it is already closed if its writer failed
	}
	var errs []error
	for _, out := range s.outputs {
		if !hurried {
			select {
			case <-out.done:
			case <-ctx.Done():
				hurried = true
			case <-signals:
				hurried = true
			}
		}
		errs = append(errs, out.wait())
	}
	return errors.Join(errs...)
}

// stillOpen returns the pipes that had a writer left when drain returned.
func (s *streams) stillOpen() []*os.File {
	var pipes []*os.File
	for _, out := range s.outputs {
		if out.held.Load() {
			pipes = append(pipes, out.from)
		}
	}
	return pipes
}

func (s *streams) close() {
	closeAll(s.lent)
	if s.input != nil {
		s.input.close()
	}
	for _, out := range s.outputs {
		out.from.Close()
	}
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
