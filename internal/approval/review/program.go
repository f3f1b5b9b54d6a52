package review

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/text/textfile"
)

// The two things that a program can say.
const (
	ApproveOnce   = "approve-once"
	LeaveToPerson = "leave-to-person"
)

const (
	// maxOutputBytes bounds each of a program's two streams.
	maxOutputBytes = 64 << 10
	maxReasonRunes = 500
	// drainTime is how long a program's children may keep its output open.
	drainTime = time.Second
)

// Answer is what a program says of a card.
type Answer struct{ Decision, Reason string }

// Program is the operator's judge. It is started once for each card.
type Program struct {
	Argv    []string
	Timeout time.Duration
}

// Ask gives the program its input. An error means that there is no answer.
func (p Program) Ask(ctx context.Context, input []byte) (Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("the program gave no answer in %s", p.Timeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &capped{overflow: stop}, &capped{overflow: stop}
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, drainTime
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // it may have left children behind
	}
	if ctx.Err() != nil {
		return Answer{}, context.Cause(ctx)
	}
	if err != nil {
		said := strings.TrimSpace(string(stderr.data))
		return Answer{}, fmt.Errorf("the program failed (%w): %s", err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	answer, ok := parseAnswer(textfile.Clean(stdout.data))
	if !ok {
		return Answer{}, fmt.Errorf(`the program must print one JSON object, with a "decision" (%s or %s) and a "reason", and nothing else`, ApproveOnce, LeaveToPerson)
	}
	return answer, nil
}

// capped ends a program that floods it.
type capped struct {
	data     []byte
	overflow context.CancelCauseFunc
}

var errFlood = errors.New("the program printed more than 64 KiB")

func (c *capped) Write(data []byte) (int, error) {
	if len(c.data)+len(data) > maxOutputBytes {
		c.overflow(errFlood)
		return 0, errFlood
	}
	c.data = append(c.data, data...)
	return len(data), nil
}

// parseAnswer goes by tokens, since Unmarshal lets the last of two decisions
// win, and a card's text can put a second one into a reason that is badly quoted.
func parseAnswer(data []byte) (answer Answer, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	next := func() json.Token {
		token, _ := decoder.Token() // nil matches nothing below
		return token
	}
	if next() != json.Delim('{') {
		return Answer{}, false
	}
	for range 2 {
		key := next()
		value, _ := next().(string)
		switch key {
		case "decision":
			answer.Decision = value
		case "reason":
			answer.Reason = strings.TrimSpace(value)
		default:
			return Answer{}, false
		}
	}
	closed := next() == json.Delim('}')
	_, end := decoder.Token()
	return answer, closed && errors.Is(end, io.EOF) && answer.Reason != "" && (answer.Decision == ApproveOnce || answer.Decision == LeaveToPerson)
}
