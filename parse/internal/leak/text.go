// Package leak works out whether a secret is still in a text after the small
// programs of a pipeline have been at it.
//
// A [Text] knows which of its bytes are secret, and never gives them out. What
// a program does is imitated only where it is understood; otherwise all that
// went in is taken to come out.
package leak

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/tokenshape"
)

// The mark of a byte says how much it would give away.
const (
	markPlain  = "\x00"
	markValue  = "\x01" // matters only in a file that is known to hold credentials
	markSecret = "\x02"
)

// piece is some text with a mark for each byte.
type piece struct{ text, marks string }

func marked(text, mark string) piece { return piece{text, strings.Repeat(mark, len(text))} }

func plain(text string) piece { return marked(text, markPlain) }

func (p piece) slice(from, to int) piece { return piece{p.text[from:to], p.marks[from:to]} }

func (p piece) split(separator string) []piece {
	var parts []piece
	at := 0
	for text := range strings.SplitSeq(p.text, separator) {
		parts = append(parts, p.slice(at, at+len(text)))
		at += len(text) + len(separator)
	}
	return parts
}

func join(parts []piece, separator string) piece {
	var text, marks strings.Builder
	between := plain(separator)
	for i, part := range parts {
		if i > 0 {
			text.WriteString(between.text)
			marks.WriteString(between.marks)
		}
		text.WriteString(part.text)
		marks.WriteString(part.marks)
	}
	return piece{text.String(), marks.String()}
}

// Text is what a file holds or a program prints. The zero Text is empty.
type Text struct {
	piece
	// sample is set when the text only shows the form of the real one.
	sample bool
	// shifted is set when other lines may come before, and shuffled when the
	// order of the lines is not known.
	shifted, shuffled bool
	// opaque is set when nothing is known about where its parts are.
	opaque bool
}

// Unread stands for content that was not examined.
func Unread() Text { return Text{piece: marked("?", markValue), opaque: true} }

// Secret stands for a secret whose form is not known.
func Secret() Text { return Text{piece: marked("?", markSecret), opaque: true} }

// HasSecret reports whether any part of a secret is in the text.
func (t Text) HasSecret() bool { return strings.Contains(t.marks, markSecret) }

// HasValues reports whether the text holds more than names and punctuation.
func (t Text) HasValues() bool { return t.HasSecret() || strings.Contains(t.marks, markValue) }

// Maskable reports whether masking tokens by their shape hides all its secrets.
func (t Text) Maskable() bool {
	at := 0
	for _, span := range tokenshape.Find(t.text) {
		if strings.Contains(t.marks[at:span.Start], markSecret) {
			return false
		}
		at = span.End
	}
	return !t.sample && !strings.Contains(t.marks[at:], markSecret)
}

// Scrambled is what may come of the text in a program that is not understood.
func (t Text) Scrambled() Text {
	switch {
	case t.HasSecret():
		return Secret()
	case t.HasValues():
		return Unread()
	}
	return Text{}
}

// Shifted is the text as one part of a longer one.
func (t Text) Shifted() Text {
	t.shifted = true
	return t
}

// rearranged is the text after a program that keeps its words whole.
func (t Text) rearranged() Text {
	t.opaque = true
	return t
}

func (t Text) lines() []piece {
	if t.text == "" {
		return nil
	}
	return t.slice(0, len(strings.TrimSuffix(t.text, "\n"))).split("\n")
}

func (t Text) withLines(lines []piece) Text {
	t.piece = join(append(slices.Clip(lines), piece{}), "\n")
	return t
}

// ordered reports whether lines are where they seem to be, relative to each other.
func (t Text) ordered() bool { return !t.sample && !t.shuffled && !t.opaque }
