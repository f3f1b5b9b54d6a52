package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"unicode/utf8"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/cmd/guardexec/internal/startup"
	"github.com/guardexec/guardexec/internal/scope/together"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/policy"
)

// batchLine is a request on its way through a batch. done is closed once it has a decision or an error.
type batchLine struct {
	ctx      context.Context
	text     []byte
	decision guardexec.Decision
	err      error
	done     chan struct{}
}

// checkBatch answers each line as soon as it can, so that a caller can keep the
// process open. Lines are judged side by side and answered in order. Blank ones
// get an answer too, to keep the two streams in step.
func (a *app) checkBatch(ctx context.Context, flags *requestFlags, options guardexec.CheckOptions) error {
	guard, err := a.guard()
	if err != nil {
		return err
	}
	startup.FavourSpeed()
	decide := func(ctx context.Context, text []byte) (guardexec.Decision, error) {
		request, err := guardexec.DecodeRequest(text)
		if err != nil {
			return guardexec.Decision{}, err
		}
		if err := flags.fill(&request); err != nil {
			return guardexec.Decision{}, err
		}
		return guard.Check(ctx, request, options)
	}
	workers := min(runtime.GOMAXPROCS(0), 4)
	undecided, inOrder := make(chan *batchLine, workers), make(chan *batchLine, 16*workers)
	for range workers {
		go func() {
			for line := range undecided {
				if line.err == nil {
					line.decision, line.err = decide(line.ctx, line.text)
				}
				line.text = nil
				close(line.done)
			}
		}()
	}
	readErr := make(chan error, 1)
	go func() { readErr <- readBatch(ctx, a.stdin, inOrder, undecided) }()
	for line := range inOrder {
		if <-line.done; line.err != nil {
			err = a.printJSON(failedDecision{Verdict: policy.Deny, Error: line.err.Error()})
		} else {
			err = a.printJSON(line.decision)
		}
		if err != nil {
			return err
		}
	}
	return <-readErr
}

// readBatch sends each line to both channels, and closes them at the end.
// Lines that came in one read share one reading of the settings.
func readBatch(ctx context.Context, input io.Reader, inOrder, undecided chan<- *batchLine) error {
	defer close(inOrder)
	defer close(undecided)
	lines := bufio.NewReaderSize(input, 64<<10)
	// Decoding waits for three bytes, which a caller that keeps the process open may not have sent.
	first, _ := lines.Peek(1)
	isUTF16 := len(first) == 1 && first[0] >= 0xfe
	if isUTF16 {
		lines = bufio.NewReader(textfile.NewReader(lines))
	}
	group := together.NewGroup(ctx)
	for {
		waiting, _ := lines.Peek(lines.Buffered())
		hadArrived := bytes.IndexByte(waiting, '\n') >= 0
		text, err := readLine(lines)
		if !hadArrived {
			group = together.NewGroup(ctx)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, errRequestTooLarge) {
			return err
		}
		if isUTF16 && bytes.Contains(text, []byte(string(utf8.RuneError))) {
			err = errors.New("the request has invalid UTF-16")
		}
		line := &batchLine{ctx: group, text: text, err: err, done: make(chan struct{})}
		inOrder <- line
		undecided <- line
	}
}

// readLine skips the rest of a line that is too long, without keeping it.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := lines.ReadSlice('\n')
		if len(line) <= maxRequestBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case len(line) > maxRequestBytes:
			return nil, errRequestTooLarge
		case errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		}
		return line, err
	}
}
