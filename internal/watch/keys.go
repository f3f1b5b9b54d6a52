package watch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"
	"unicode"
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

func (s *screen) ignoreKeys(length time.Duration) error {
	for done := time.After(length); ; {
		select {
		case <-done:
			return nil
		case key := <-s.keys:
			if interrupts(key) {
				return errQuit
			}
		}
	}
}

// key waits for a key for as long as the request is pending.
func (s *screen) key(ctx context.Context, id string) (rune, error) {
	for {
		snapshot := s.queue.Snapshot()
		if _, pending := snapshot.Find(id); !pending && snapshot.Problem == nil {
			return 0, errGone
		}
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-snapshot.Changed:
		case key := <-s.keys:
			if interrupts(key) {
				return 0, errQuit
			}
			return key, nil
		}
	}
}

// line reads up to the Enter key even if the request ends meanwhile: the rest
// of a sentence must not be taken for answers to the next request.
func (s *screen) line(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(s.out, prompt)
	var typed []rune
	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case key := <-s.keys:
			switch {
			case interrupts(key):
				return "", errQuit
			case key == '\r' || key == '\n':
				s.say("")
				return string(typed), nil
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
