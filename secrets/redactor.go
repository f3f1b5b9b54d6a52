package secrets

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	// After a pause of promptDelay, a line of other text that ends like the first
	// few bytes of a secret is taken for a prompt and shown. If the secret does
	// follow, the rest of it is still masked.
	promptDelay = 400 * time.Millisecond
	maxShown    = 4
	// maxLineBreaks bounds the run of line breaks inside one match.
	maxLineBreaks = 16
)

// Redactor is a writer that replaces each secret with [REDACTED:NAME], however
// the writes divide it, and passes all other bytes on unchanged. It also masks
// the base64, hex, URL, JSON and shell-quoted forms, and each line of a value.
//
// It holds back only bytes that could be the start of a secret. Use one
// Redactor for each stream.
type Redactor struct {
	mu      sync.Mutex
	out     io.Writer
	err     error
	secrets []Secret
	scan    *scanner
	// shown is how much of a possible secret a prompt may show.
	shown int32
	timer *time.Timer
	// midLine is set while the line that is being written has some text.
	midLine bool

	// held is the stream from the offset done to its end.
	held []byte
	done int64
	// last is the latest match that was written, as its mask.
	last match
}

// NewRedactor returns a Redactor that writes to out. It may do so from another
// goroutine, one write at a time, until Close returns.
func NewRedactor(out io.Writer, secrets []Secret) *Redactor {
	return newRedactor(out, secrets, newMatcher(secrets))
}

func newRedactor(out io.Writer, secrets []Secret, m *matcher) *Redactor {
	r := &Redactor{out: out, secrets: secrets, scan: newScanner(m), shown: maxShown}
	for _, secret := range secrets {
		r.shown = min(r.shown, int32(len(secret.Value)/4))
	}
	return r
}

// Redact masks the secrets in a whole text.
func Redact(text string, secrets []Secret) string {
	var out strings.Builder
	r := NewRedactor(&out, secrets)
	_, _ = r.Write([]byte(text)) // A Builder never fails.
	_ = r.Close()
	return out.String()
}

// Write passes on all of data that cannot be part of a secret.
func (r *Redactor) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return 0, r.err
	}
	r.scan.feed(data)
	r.held = append(r.held, data...)
	r.release(r.scan.settled())
	if bytes.HasSuffix(r.held, []byte("\n")) {
		// Many lines end like the start of some form, and must not lag behind the other stream.
		r.releaseShortStart()
	}
	if r.err != nil {
		return 0, r.err
	}
	if len(r.held) > 0 {
		r.awaitPause()
	}
	return len(data), nil
}

// Close writes what is held back. It does not close the underlying writer.
func (r *Redactor) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
	}
	r.release(r.scan.end)
	err := r.err
	if err == nil {
		r.err = os.ErrClosed
	}
	return err
}

func (r *Redactor) awaitPause() {
	if r.timer != nil {
		r.timer.Reset(promptDelay)
		return
	}
	r.timer = time.AfterFunc(promptDelay, r.paused)
}

// paused shows what a person may be waiting for, as far as that is safe.
func (r *Redactor) paused() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found := r.scan.found; len(found) > 0 {
		r.release(found[len(found)-1].end)
	}
	if r.midLine {
		r.releaseShortStart()
	}
}

func (r *Redactor) releaseShortStart() {
	if r.scan.open() <= r.shown {
		r.release(r.scan.end)
	}
}

// release writes the stream up to limit, and on to the end of a match that
// begins before it.
func (r *Redactor) release(limit int64) {
	var masked []byte
	rest := r.held
	advance := func(to int64) []byte {
		part := rest[:max(0, to-r.done)]
		rest, r.done = rest[len(part):], r.done+int64(len(part))
		return part
	}
	for _, found := range r.scan.take(limit) {
		masked = append(masked, advance(found.start)...)
		if found.start >= r.last.end || found.secret != r.last.secret {
			masked = append(masked, Mask(r.secrets[found.secret].Name)...)
		}
		advance(found.end)
		r.last = found
	}
	text := advance(limit)
	if masked != nil {
		text = append(masked, text...)
	}
	if len(text) > 0 && r.err == nil {
		r.midLine = !isLineBreak(text[len(text)-1])
		_, r.err = r.out.Write(text)
	}
	r.held = append(r.held[:0], rest...)
}
