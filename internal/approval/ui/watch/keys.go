package watch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/guardexec/guardexec/internal/approval/approver"
)

const (
	ctrlC     = '\x03'
	ctrlD     = '\x04'
	escape    = '\x1b'
	backspace = '\x7f'
)

// interrupts is also true of the zero that a closed channel of keys gives.
func interrupts(key rune) bool { return key == ctrlC || key == ctrlD || key == 0 }

// readKeys leaves out escape sequences, whose last letter could pass for an answer.
func readKeys(in io.Reader) <-chan rune {
	keys := make(chan rune)
	go func() {
		defer close(keys)
		for reader := bufio.NewReader(in); ; {
			key, _, err := reader.ReadRune()
			if err != nil {
				return
			}
			if key == escape {
				_, _ = reader.Discard(reader.Buffered()) // cannot fail for what is buffered
				continue
			}
			keys <- key
		}
	}()
	return keys
}

// awaitQuiet drops keys until none has come for settleTime, so that what the
// person was already typing cannot answer a request that has just appeared.
func (s *screen) awaitQuiet() error {
	for {
		select {
		case <-time.After(settleTime):
			return nil
		case key := <-s.keys:
			if interrupts(key) {
				return errQuit
			}
		}
	}
}

// line reads up to the Enter key. Every answer is a whole line, so no letter of
// a stray sentence is one. It returns errMoot once moot holds of the queue; moot
// is told whether a line has been begun.
func (s *screen) line(ctx context.Context, prompt string, moot func(queue approver.Snapshot, begun bool) bool) (string, error) {
	fmt.Fprint(s.out, prompt)
	var typed []rune
	for {
		snapshot := s.queue.Snapshot()
		if moot(snapshot, len(typed) > 0) {
			return "", errMoot
		}
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-snapshot.Changed:
		case key := <-s.keys:
			switch {
			case interrupts(key):
				return "", errQuit
			case key == '\r' || key == '\n':
				s.say("")
				return strings.TrimSpace(string(typed)), nil
			case (key == backspace || key == '\b') && len(typed) > 0:
				typed = typed[:len(typed)-1]
				fmt.Fprint(s.out, "\b \b")
			case unicode.IsPrint(key):
				typed = append(typed, key)
				fmt.Fprint(s.out, string(key))
			}
		}
	}
}

// choice reads a line about a request. A line that is begun is read to its end
// even if the request ends meanwhile, or its rest would go to the next request.
func (s *screen) choice(ctx context.Context, prompt, id string) (string, error) {
	return s.line(ctx, prompt, func(queue approver.Snapshot, begun bool) bool {
		_, pending := queue.Find(id)
		return !begun && !pending && queue.Problem == nil
	})
}

func never(approver.Snapshot, bool) bool { return false }
