package capture

import (
	"bytes"
	"errors"
	"io"
	"time"
)

// stallTime is how long an impatient writer waits once it is hurried.
const stallTime = 2 * time.Second

var errStalled = errors.New("the reader has stopped reading")

type impatient struct {
	out     io.Writer
	hurried <-chan struct{}
	stalled bool
}

// Impatient returns a writer that waits for out as long as it takes, until
// hurried is closed. From then on a write that stalls fails, as do all later
// ones, so that a reader who has stopped cannot keep a process from ending.
func Impatient(out io.Writer, hurried <-chan struct{}) io.Writer {
	return &impatient{out: out, hurried: hurried}
}

func (w *impatient) Write(data []byte) (int, error) {
	if w.stalled {
		return 0, errStalled
	}
	written, own := make(chan error, 1), bytes.Clone(data)
	go func() {
		_, err := w.out.Write(own)
		written <- err
	}()
	var overdue <-chan time.Time
	for hurried := w.hurried; ; {
		select {
		case err := <-written:
			if err != nil {
				return 0, err
			}
			return len(data), nil
		case <-hurried:
			hurried, overdue = nil, time.After(stallTime)
		case <-overdue:
			w.stalled = true
			return 0, errStalled
		}
	}
}
