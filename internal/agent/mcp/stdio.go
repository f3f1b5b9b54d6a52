package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxMessageBytes leaves room for the largest stdin field with every byte escaped.
	maxMessageBytes = 128 << 20
	// lastCalls is how long calls may go on after the client's input has ended.
	lastCalls = 2 * time.Second
)

// stdio carries a message a line. The SDK's own transport would end the
// session, and so every running command, at one bad line, and would drop the
// answers to a client that closes its end as soon as it has asked.
type stdio struct {
	in       io.Reader
	messages chan jsonrpc.Message
	// broken is why messages was closed.
	broken error
	closed context.Context
	close  func()

	writing sync.Mutex
	out     io.Writer

	// onEnd is called when the client has gone, before its open calls are cancelled.
	onEnd func()

	// unanswered maps the id of each open call to whether the client still wants
	// its answer, and answered signals each removal.
	unanswered sync.Map
	answered   chan struct{}
}

func newStdio(in io.Reader, out io.Writer, onEnd func()) *stdio {
	s := &stdio{in: in, out: out, onEnd: onEnd, messages: make(chan jsonrpc.Message), answered: make(chan struct{}, 1)}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) {
	go s.receive()
	return s, nil
}

func (s *stdio) SessionID() string { return "" }

func (s *stdio) Close() error {
	s.close()
	return nil
}

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, open := <-s.messages:
		if !open {
			return nil, s.broken
		}
		return message, nil
	case <-s.closed.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stdio) receive() {
	defer close(s.messages)
	defer s.onEnd()
	lines := bufio.NewScanner(s.in)
	lines.Buffer(nil, maxMessageBytes)
	for lines.Scan() {
		message := s.decode(bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))))
		if message == nil {
			continue
		}
		if request, ok := message.(*jsonrpc.Request); ok {
			s.track(request)
		}
		select {
		case s.messages <- message:
		case <-s.closed.Done():
		}
	}
	s.broken = cmp.Or(lines.Err(), io.EOF)
	s.awaitAnswers()
}

func (s *stdio) track(request *jsonrpc.Request) {
	var cancelled mcp.CancelledParams
	if request.IsCall() {
		s.unanswered.Store(request.ID, true)
	} else if request.Method == "notifications/cancelled" && json.Unmarshal(request.Params, &cancelled) == nil {
		if id, err := jsonrpc.MakeID(cancelled.RequestID); err == nil {
			s.unanswered.CompareAndSwap(id, true, false)
		}
	}
}

// decode answers a line that is no message, and then returns nil.
func (s *stdio) decode(line []byte) jsonrpc.Message {
	if len(line) == 0 {
		return nil
	}
	code, cause := jsonrpc.CodeParseError, "the line is not JSON"
	if json.Valid(line) {
		message, err := jsonrpc.DecodeMessage(bytes.Clone(line))
		if err == nil {
			return message
		}
		code, cause = jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message"
	}
	// A failure to write shows with the next answer.
	_ = s.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, cause))
	return nil
}

func (s *stdio) awaitAnswers() {
	deadline := time.After(lastCalls)
	for s.owesAnswer() {
		select {
		case <-s.answered:
		case <-deadline:
			return
		}
	}
}

func (s *stdio) owesAnswer() bool {
	for range s.unanswered.Range {
		return true
	}
	return false
}

func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		defer s.forget(response.ID)
		if wanted, open := s.unanswered.Load(response.ID); open && !wanted.(bool) {
			return nil // the protocol has no response to a cancelled call
		}
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return s.writeLine(line)
}

func (s *stdio) forget(id jsonrpc.ID) {
	s.unanswered.Delete(id)
	select {
	case s.answered <- struct{}{}:
	default:
	}
}

func (s *stdio) writeLine(line []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.out.Write(append(line, '\n'))
	return err
}
