package jobs

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/guardexec/guardexec/internal/exec/terminal"
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
	ctrlZ = "\x1a"
	// inputBacklog is how many sends may wait for a command that does not read.
	inputBacklog = 32
)

// obey carries out orders for as long as the process lives. Input goes through
// a queue, so that a command that does not read cannot keep a kill from arriving.
func (o *Owner) obey(orders *bufio.Reader) {
	reader, writer := io.Pipe()
	queued, signals, killed := make(chan Input, inputBacklog), make(chan os.Signal, inputBacklog), make(chan struct{})
	o.Stdin, o.Signals, o.Killed = reader, signals, killed
	pty, kill := o.job.Pty, sync.OnceFunc(func() { close(killed) })
	go func() {
		for input := range queued {
			text, closes := o.typed(input, pty)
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
				next.Text = string(next.Bytes)
				o.accept(next.Input, pty, queued, signals)
			}
		}
	}()
}

// accept queues an input. Since no shell is there to resume a job that Ctrl-Z
// has stopped, the next input does.
func (o *Owner) accept(input Input, pty bool, queued chan<- Input, signals chan<- os.Signal) {
	raise := func(signal os.Signal) {
		select {
		case signals <- signal:
		default:
		}
	}
	if o.suspended {
		raise(syscall.SIGCONT)
	}
	o.suspended = slices.ContainsFunc(input.Keys, func(name string) bool { return keyBytes(name) == ctrlZ })
	if !pty {
		if input = withoutControlKeys(input, raise); input.EOF {
			o.update(func(job *Job) { job.InputOpen = false })
		}
	}
	select {
	case queued <- input:
	default:
		_, _ = o.Write([]byte("\n[guardexec: input was dropped, since the command does not read it]\n"))
	}
}

// withoutControlKeys does for a pipe what a terminal does with Ctrl-C, Ctrl-Z and Ctrl-D.
func withoutControlKeys(input Input, raise func(os.Signal)) Input {
	var keys []string
	for _, name := range input.Keys {
		switch keyBytes(name) {
		case ctrlC:
			raise(syscall.SIGINT)
		case ctrlZ:
			raise(syscall.SIGTSTP)
		case ctrlD:
			input.EOF = true
		default:
			keys = append(keys, name)
		}
	}
	input.Keys = keys
	return input
}

func keyBytes(name string) string {
	key, _ := terminal.Key(name, false) // the sender has checked the name
	return key
}

// typed returns the bytes for an input, and whether the stream ends after them.
func (o *Owner) typed(input Input, pty bool) (text string, closes bool) {
	enter := "\n"
	if pty {
		enter = "\r"
	}
	if text = input.Text; input.Newline {
		text += enter
	}
	for _, name := range input.Keys {
		key, _ := terminal.Key(name, o.Screen.ApplicationKeys()) // the sender has checked the name
		if key == "\r" {
			key = enter
		}
		text += key
	}
	if input.EOF && pty {
		if text != "" && !strings.HasSuffix(text, enter) {
			text += ctrlD // the first only ends the unfinished line
		}
		text += ctrlD
	}
	return text, input.EOF && !pty
}
