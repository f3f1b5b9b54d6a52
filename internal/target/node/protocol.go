package node

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/guardexec/guardexec/internal/exec/jobs"
)

// version is that of the protocol.
const version = 1

// surveySubject is answered by every member of every node.
const surveySubject = "guardexec.node.survey"

// dialSubject reaches one member of a node, or with an empty member any of them.
func dialSubject(name, member string) string {
	if member != "" {
		member = "." + member
	}
	return "guardexec.node." + name + ".dial" + member
}

// handshakeDeadline bounds the time that a stranger can hold a link.
const handshakeDeadline = 20 * time.Second

func algorithms() ssh.Config {
	return ssh.Config{KeyExchanges: []string{ssh.KeyExchangeMLKEM768X25519}, Ciphers: []string{ssh.CipherAES256GCM}}
}

// dial asks for a link.
type dial struct {
	Version int `json:"v"`
	// Inbox is the caller's end of it.
	Inbox string `json:"inbox"`
}

// orderChannel is the type of the SSH channel that carries one order.
const orderChannel = "order@guardexec"

// The SSH requests with which a caller steers a run.
const (
	// requestSignal holds a signal's name, since the numbers differ between systems.
	requestSignal = "signal"
	requestCancel = "cancel"
	// requestShut holds the frame kind of a stream whose reader has gone.
	requestShut = "shut"
)

// requestAlive is the node's one request. Any reply shows that the caller is still there.
const requestAlive = "alive"

// The operations.
const (
	opRun      = "run"
	opWithdraw = "withdraw"
	opList     = "list"
	opGet      = "get"
	opRead     = "read"
	opTail     = "tail"
	opSend     = "send"
	opKill     = "kill"
)

// order is the first frame of a channel. For a run, its input follows unframed.
type order struct {
	Op string `json:"op"`
	// Agent and Session are the caller's own words.
	Agent   string `json:"agent"`
	Session string `json:"session"`
	Run     Run    `json:"run,omitzero"`
	// ID is a job's or an approval request's, or the start of one.
	ID     string     `json:"id,omitempty"`
	Offset int64      `json:"offset,omitempty"`
	Lines  int        `json:"lines,omitempty"`
	Input  jobs.Input `json:"input,omitzero"`
	// Text stands for the Input's, in which JSON would replace what is not UTF-8.
	Text []byte `json:"text,omitempty"`
}

// Run is an order to run a command.
type Run struct {
	// Request is the request as JSON, without its stdin, which may not be text.
	Request json.RawMessage `json:"request"`
	Stdin   []byte          `json:"stdin,omitempty"`
	// Piped is set if the caller has input to stream, and Merged if its two outputs are one.
	Piped  bool `json:"piped,omitempty"`
	Merged bool `json:"merged,omitempty"`
	// Captured is set if the caller cleans the output for a result.
	Captured bool `json:"captured,omitempty"`
	// Bounded asks for the default timeout and its limits.
	Bounded bool `json:"bounded,omitempty"`
	// Marks names the session whose marks apply, as the caller's operator has it.
	Marks string `json:"marks,omitempty"`
}

// Streams is one side's end of a run.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Signals        <-chan os.Signal
	Event          func(json.RawMessage)
}

// answer is the last frame of a channel. Only the fields of its order are set.
type answer struct {
	Error  string          `json:"error,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	ID     string          `json:"id,omitempty"`
	Jobs   []jobs.Job      `json:"jobs,omitempty"`
	Job    jobs.Job        `json:"job,omitzero"`
	Page   jobs.Output     `json:"page,omitzero"`
	Raw    []byte          `json:"raw,omitempty"`
	Offset int64           `json:"offset,omitempty"`
}

// A frame is its kind, its length in four bytes, and its content.
const (
	frameOrder byte = iota + 1
	frameStdout
	frameStderr
	frameEvent
	// frameReading says that the command has started to take input.
	frameReading
	frameAnswer

	frameHeaderSize = 1 + 4
	// maxFrameSize leaves room for the largest request with every byte escaped.
	maxFrameSize = 48 << 20
)

// frames keeps whole, and in order, what several goroutines send on a channel.
type frames struct {
	mutex   sync.Mutex
	channel io.ReadWriter
}

func (f *frames) send(kind byte, content []byte) error {
	frame := binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(content)))
	f.mutex.Lock()
	defer f.mutex.Unlock()
	_, err := f.channel.Write(append(frame, content...))
	return err
}

func (f *frames) sendJSON(kind byte, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.send(kind, content)
}

func (f *frames) receive() (kind byte, content []byte, err error) {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(f.channel, header[:]); err != nil {
		return 0, nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if size > maxFrameSize {
		return 0, nil, fmt.Errorf("a message of %d bytes is past the limit of 48 MiB", size)
	}
	// Memory is taken as the bytes come, not on the header's word.
	buffer := bytes.NewBuffer(make([]byte, 0, min(size, chunkSize)+bytes.MinRead))
	_, err = io.CopyN(buffer, f.channel, size)
	return header[0], buffer.Bytes(), err
}
