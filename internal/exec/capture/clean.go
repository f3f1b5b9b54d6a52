// Package capture turns a command's output into text that a model can read:
// clean, short, and saved whole where it had to be cut.
package capture

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"
)

const (
	escape = 0x1b
	// controlPictures is the first of Unicode's symbols for control characters.
	controlPictures = '\u2400'
	// maxLine is how much of one line is held back in case it is rewritten.
	maxLine = 32 << 10
	// maxSequence keeps a sequence that never ends from swallowing the output.
	maxSequence = 4096
)

type scanState int

const (
	inText    scanState = iota
	inEscape            // after ESC, and any intermediate bytes
	inControl           // after ESC [
	inString            // after ESC ] and its like, up to BEL or ESC \
)

// Cleaner is a writer that passes on valid UTF-8 with no escape sequence and no
// control character but line feed and tab, however the writes divide its input.
// Of a line that is redrawn, as a progress bar is, it keeps the last form. Any
// other carriage return ends a line, as NUL and the other separators do.
type Cleaner struct {
	out io.Writer
	// ready holds finished lines, and then the line in progress from lineStart.
	ready     []byte
	lineStart int
	returned  bool // a carriage return has come, and no text since
	erased    bool // so has a sequence that erases the line or moves to its start
	// returnsFirst is set when the line began with a carriage return, as only a redrawn one does.
	returnsFirst bool
	// earlier is the text before the latest carriage return, until it is known whether it was redrawn.
	earlier []byte
	flushed bool // the start of the line in progress has been passed on
	partial []byte
	state   scanState
	skipped int
	// column is the number in the control sequence so far.
	column int
}

// NewCleaner returns a Cleaner that writes whole lines to out until it is flushed.
func NewCleaner(out io.Writer) *Cleaner { return &Cleaner{out: out} }

// Clean cleans a whole text.
func Clean(raw []byte) string {
	var text bytes.Buffer
	cleaner := NewCleaner(&text)
	_, _ = cleaner.Write(raw) // a buffer takes everything
	_ = cleaner.Close()
	return text.String()
}

func (c *Cleaner) Write(data []byte) (int, error) {
	rest := data
	if len(c.partial) > 0 {
		rest, c.partial = append(c.partial, data...), nil
	}
	for len(rest) > 0 {
		if c.state == inText {
			rest = rest[c.scanText(rest):]
		} else if c.scanSequence(rest[0]) {
			rest = rest[1:]
		}
	}
	if len(c.ready)-c.lineStart > maxLine {
		return len(data), c.Flush()
	}
	return len(data), c.deliver()
}

// Flush passes on the line in progress, such as a prompt.
func (c *Cleaner) Flush() error {
	c.settle()
	c.flushed = c.flushed || len(c.ready) > c.lineStart
	c.lineStart = len(c.ready)
	return c.deliver()
}

// Close is Flush at the end of the output.
func (c *Cleaner) Close() error {
	if len(c.partial) > 0 {
		c.partial = nil
		c.addText([]byte(string(utf8.RuneError)))
	}
	return c.Flush()
}

// Unfinished is how many of the latest bytes are the start of a character or sequence.
func (c *Cleaner) Unfinished() int {
	if c.state != inText {
		return c.skipped + 1
	}
	return len(c.partial)
}

// scanText returns how many bytes it has dealt with.
func (c *Cleaner) scanText(data []byte) int {
	plain := 0
	for plain < len(data) && (data[plain] >= ' ' && data[plain] < 0x7f || data[plain] == '\n' || data[plain] == '\t') {
		plain++
	}
	if plain > 0 {
		c.addText(data[:plain])
		return plain
	}
	// Binary output is mostly NUL, and is not worth decoding byte by byte.
	if data[0] == 0 {
		c.separate()
		return len(data) - len(bytes.TrimLeft(data, "\x00"))
	}
	if !utf8.FullRune(data) {
		c.partial = bytes.Clone(data)
		return len(data)
	}
	r, size := utf8.DecodeRune(data)
	switch {
	case r == escape:
		c.state, c.skipped = inEscape, 0
	case r == '\r':
		c.returned = true
	case r == '\v', r == '\f', r >= 0x1c && r <= 0x1e, r == 0x85:
		c.separate()
	case r == 0x1f, r >= 1 && r <= 6:
		// These part the fields of some formats, so each gets its symbol.
		c.addText([]byte(string(controlPictures + r)))
	case r == '\b':
		_, last := utf8.DecodeLastRune(c.ready[c.lineStart:])
		c.ready = c.ready[:len(c.ready)-last]
	case r == utf8.RuneError:
		c.addText([]byte(string(utf8.RuneError)))
	case r >= 0xa0:
		c.addText(data[:size])
	}
	return size
}

func (c *Cleaner) addText(text []byte) {
	if c.returned && text[0] != '\n' {
		c.startAgain()
	}
	c.returned, c.erased = false, false
	first := bytes.IndexByte(text, '\n')
	if first < 0 {
		c.ready = append(c.ready, text...)
		return
	}
	c.ready = append(c.ready, text[:first]...)
	c.settle()
	c.ready = append(c.ready, text[first:]...)
	c.lineStart, c.flushed, c.returnsFirst = len(c.ready)-len(text)+bytes.LastIndexByte(text, '\n')+1, false, false
}

// separate ends the line in progress, if there is one.
func (c *Cleaner) separate() {
	if c.flushed || len(c.ready) > c.lineStart {
		c.addText([]byte("\n"))
	}
}

// startAgain begins the text that follows a carriage return.
func (c *Cleaner) startAgain() {
	c.settle()
	switch line := c.ready[c.lineStart:]; {
	case c.flushed: // too late to take back, so the new form gets a line of its own
		c.ready = append(c.ready, '\n')
		c.lineStart, c.flushed = len(c.ready), false
	case len(line) == 0:
		c.returnsFirst = true
	case !c.erased:
		c.earlier = append(c.earlier, line...)
	}
	c.ready = c.ready[:c.lineStart]
}

// settle keeps the earlier text as a line, unless the line in progress redraws it.
func (c *Cleaner) settle() {
	if len(c.earlier) > 0 && !redraws(c.earlier, c.ready[c.lineStart:], c.returnsFirst) {
		c.ready = slices.Insert(c.ready, c.lineStart, append(c.earlier, '\n')...)
		c.lineStart += len(c.earlier) + 1
	}
	c.earlier = c.earlier[:0]
}

// scanSequence reports whether b belongs to the sequence.
func (c *Cleaner) scanSequence(b byte) bool {
	const bell, wholeLine = 7, 2
	c.skipped++
	switch {
	case b == escape:
		c.state, c.skipped = inEscape, 0
	case b == '\n' || c.skipped > maxSequence || c.state != inString && (b < ' ' || b > '~'):
		c.state = inText
		return false
	case c.state == inEscape && c.skipped == 1 && b == '[':
		c.state, c.column = inControl, 0
	case c.state == inControl && b >= '0' && b <= '9':
		c.column = min(10*c.column+int(b-'0'), maxSequence)
	case c.state == inControl && b == 'G' && c.column <= 1: // this is how Node's spinners return
		c.state, c.returned, c.erased = inText, true, true
	case c.state == inControl && (b == 'G' || b == 'C'): // a move to the right parts two words
		c.state = inText
		c.addText([]byte(" "))
	case c.state == inControl && b == 'K':
		c.state, c.erased = inText, c.erased || c.returned || c.column == wholeLine
	case c.state == inEscape && c.skipped == 1 && bytes.IndexByte([]byte("]PX^_"), b) >= 0:
		c.state = inString
	case c.state == inEscape && b >= '0', c.state == inControl && b >= '@', b == bell:
		c.state = inText
	}
	return true
}

func (c *Cleaner) deliver() error {
	if c.lineStart == 0 {
		return nil
	}
	_, err := c.out.Write(withoutShellNoise(c.ready[:c.lineStart]))
	c.ready, c.lineStart = c.ready[:copy(c.ready, c.ready[c.lineStart:])], 0
	return err
}

// withoutShellNoise drops what an interactive shell says when it has no terminal.
func withoutShellNoise(text []byte) []byte {
	if !bytes.Contains(text, []byte("sh: ")) {
		return text
	}
	var kept []byte
	for line := range bytes.Lines(text) {
		shell, message, _ := bytes.Cut(line, []byte(": "))
		isNoise := false
		for _, noise := range []string{"no job control in this shell", "cannot set terminal process group", "0: can't access tty; job control"} {
			isNoise = isNoise || bytes.HasPrefix(message, []byte(noise))
		}
		if !isNoise || !bytes.HasSuffix(shell, []byte("sh")) || bytes.ContainsRune(shell, ' ') {
			kept = append(kept, line...)
		}
	}
	return kept
}
