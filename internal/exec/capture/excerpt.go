package capture

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// size is an amount of text.
type size struct{ bytes, lines int64 }

// budget is what a result may hold, of both streams together.
var budget = size{bytes: 50_000, lines: 2000}

func (s size) fitsIn(limit size) bool { return s.bytes <= limit.bytes && s.lines <= limit.lines }

// excerpt is a writer that keeps enough of the start and the end of a text to fill the budget.
type excerpt struct {
	head, tail []byte
	total      size
}

func (e *excerpt) Write(text []byte) (int, error) {
	keep := int(budget.bytes)
	e.total.bytes += int64(len(text))
	e.total.lines += int64(bytes.Count(text, []byte("\n")))
	e.head = append(e.head, text[:min(len(text), keep-len(e.head))]...)
	if e.tail = append(e.tail, text[max(0, len(text)-keep):]...); len(e.tail) > 2*keep {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-keep:])]
	}
	return len(text), nil
}

// share gives a stream what a small other one leaves, and else half.
func share(own, other size) size {
	half := size{bytes: budget.bytes / 2, lines: budget.lines / 2}
	rest := size{bytes: budget.bytes - other.bytes, lines: budget.lines - other.lines}
	if own.fitsIn(rest) || other.fitsIn(half) {
		return rest
	}
	return half
}

// within returns the text, or its start and end around a line that says what was cut.
func (e *excerpt) within(limit size) (text string, cut bool) {
	if e.total.fitsIn(limit) {
		return string(e.head), false
	}
	const noteBytes, noteLines = 100, 4
	half := size{bytes: (limit.bytes - noteBytes) / 2, lines: (limit.lines - noteLines) / 2}
	head := firstOf(e.head, half)
	tail := lastOf(e.tail[max(0, int64(len(e.tail))-(e.total.bytes-int64(len(head)))):], half)
	left := size{
		bytes: e.total.bytes - int64(len(head)+len(tail)),
		lines: e.total.lines - int64(bytes.Count(head, []byte("\n"))+bytes.Count(tail, []byte("\n"))),
	}
	return fmt.Sprintf("%s\n[guardexec cut %d bytes (%d lines) here; see fullOutputPath]\n%s",
		bytes.TrimSuffix(head, []byte("\n")), left.bytes, left.lines, tail), true
}

// firstOf ends at a line's end where it can, and else at a character's.
func firstOf(text []byte, limit size) []byte {
	end, lines := 0, int64(0)
	for line := range bytes.Lines(text) {
		if lines++; lines > limit.lines {
			return text[:end]
		}
		if int64(end+len(line)) > limit.bytes {
			break
		}
		end += len(line)
	}
	if int64(end) < limit.bytes/2 {
		for end = min(int(limit.bytes), len(text)); end < len(text) && !utf8.RuneStart(text[end]); {
			end--
		}
	}
	return text[:end]
}

func lastOf(text []byte, limit size) []byte {
	if extra := int64(len(text)) - limit.bytes; extra > 0 {
		text = text[extra:]
		if end := bytes.IndexByte(text, '\n'); end >= 0 && end < len(text)/2 {
			text = text[end+1:]
		}
		for len(text) > 0 && !utf8.RuneStart(text[0]) {
			text = text[1:]
		}
	}
	for extra := int64(bytes.Count(text, []byte("\n"))) - limit.lines; extra > 0; extra-- {
		text = text[bytes.IndexByte(text, '\n')+1:]
	}
	return text
}
