// Package terminal stands at the other end of a command's pseudo-terminal:
// for a person's real terminal, or in place of one.
package terminal

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// The screen that a command gets when no person is there.
const (
	Columns = 120
	Rows    = 30
	Name    = "xterm-256color"
)

// Headless is a writer that follows a command's output as a terminal would,
// just far enough to answer its queries and to know which keys it expects.
type Headless struct {
	// Reply sends an answer to the command. It must not block.
	Reply       func([]byte)
	sequence    []byte
	application atomic.Bool
}

func (h *Headless) Write(data []byte) (int, error) {
	const escape, maxSequence = 0x1b, 64
	for rest := data; len(rest) > 0; rest = rest[1:] {
		if len(h.sequence) == 0 {
			at := bytes.IndexByte(rest, escape)
			if at < 0 {
				break
			}
			rest = rest[at:]
		}
		b := rest[0]
		h.sequence = append(h.sequence, b)
		switch size := len(h.sequence); {
		case b == escape:
			h.sequence = append(h.sequence[:0], b)
		case size == 2 && b != '[', size > maxSequence:
			h.sequence = h.sequence[:0]
		case size > 2 && b >= '@':
			h.obey(string(h.sequence[2:]))
			h.sequence = h.sequence[:0]
		}
	}
	return len(data), nil
}

// obey takes a control sequence without its opening ESC [.
func (h *Headless) obey(sequence string) {
	switch sequence {
	case "6n":
		h.Reply([]byte("\x1b[1;1R"))
	case "?6n":
		h.Reply([]byte("\x1b[?1;1R"))
	case "5n":
		h.Reply([]byte("\x1b[0n"))
	case "c", "0c":
		h.Reply([]byte("\x1b[?1;2c"))
	}
	modes, private := strings.CutPrefix(sequence[:len(sequence)-1], "?")
	if last := sequence[len(sequence)-1]; private && (last == 'h' || last == 'l') && slices.Contains(strings.Split(modes, ";"), "1") {
		h.application.Store(last == 'h')
	}
}

// ApplicationKeys reports whether the command has asked for application cursor keys.
func (h *Headless) ApplicationKeys() bool { return h.application.Load() }

// KeyNames lists the keys that can be pressed by name.
const KeyNames = "enter, tab, escape, backspace, delete, up, down, left, right, home, end, page_up, page_down, ctrl_c, ctrl_d, ctrl_z"

// Key returns the bytes that a terminal sends for a named key.
func Key(name string, application bool) (string, error) {
	cursor := "\x1b["
	if application {
		cursor = "\x1bO"
	}
	keys := map[string]string{
		"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "delete": "\x1b[3~",
		"up": cursor + "A", "down": cursor + "B", "right": cursor + "C", "left": cursor + "D", "home": cursor + "H", "end": cursor + "F",
		"page_up": "\x1b[5~", "page_down": "\x1b[6~", "ctrl_c": "\x03", "ctrl_d": "\x04", "ctrl_z": "\x1a",
	}
	if sequence, known := keys[strings.ReplaceAll(strings.ToLower(name), "-", "_")]; known {
		return sequence, nil
	}
	return "", fmt.Errorf("%.40q is not a key; the keys are %s", name, KeyNames)
}
