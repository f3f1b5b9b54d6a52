package jobs

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/guardexec/guardexec/internal/terminal"
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
	// inputBacklog is how many sends may wait for a command that does not read.
	inputBacklog = 32
)

// obey carries out orders for as long as the process lives. Input goes through
// a queue, so that a command that does not read cannot keep a kill from arriving.
func (h *Host) obey(orders *bufio.Reader) {
	reader, writer := io.Pipe()
	queued, signals, killed := make(chan Input, inputBacklog), make(chan os.Signal, inputBacklog), make(chan struct{})
	h.Stdin, h.Signals, h.Killed = reader, signals, killed
	pty, kill := h.job.Pty, sync.OnceFunc(func() { close(killed) })
	go func() {
		for input := range queued {
			text, closes := h.typed(input, pty)
			_, _ = io.WriteString(writer, text) // what comes after the end of input is lost, as in any pipe
			if closes {
				writer.Close()
			}
		}
	}()
	go func() {
		for {
			line, err := orders.ReadBytes('\n')
			if err != nil {
				return
			}
			var next order
			switch {
			case json.Unmarshal(line, &next) != nil:
			case next.Kill:
				kill()
			default:
				h.accept(next.Input, pty, queued, signals)
			}
		}
	}()
}

// accept stands in for a terminal where there is none: Ctrl-C is a signal and Ctrl-D the end of input.
func (h *Host) accept(input Input, pty bool, queued chan<- Input, signals chan<- os.Signal) {
	if !pty {
		var keys []string
		for _, name := range input.Keys {
			switch key, _ := terminal.Key(name, false); key {
			case ctrlC:
				select {
				case signals <- syscall.SIGINT:
				default:
				}
			case ctrlD:
				input.EOF = true
			default:
				keys = append(keys, name)
			}
		}
		if input.Keys = keys; input.EOF {
			h.update(func(job *Job) { job.InputOpen = false })
		}
	}
	select {
	case queued <- input:
	default:
		_, _ = h.Write([]byte("\n[guardexec: input was dropped, since the command does not read it]\n"))
	}
}

// typed returns the bytes for an input, and whether the stream ends after them.
func (h *Host) typed(input Input, pty bool) (text string, closes bool) {
	enter := "\n"
	if pty {
		enter = "\r"
	}
	if text = input.Text; input.Newline {
		text += enter
	}
	for _, name := range input.Keys {
		key, _ := terminal.Key(name, h.Screen.ApplicationKeys()) // the sender has checked the name
		if key == "\r" {
			key = enter
		}
		text += key
	}
	if input.EOF && pty {
		text += ctrlD
	}
	return text, input.EOF && !pty
}
