package node

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// window is the most that a side sends before the other has read it.
	window    = 512 << 10
	chunkSize = 64 << 10

	// Time is counted in beats, so that a side that was itself held up does not blame the other.
	beat = 250 * time.Millisecond
	// After resendBeats without progress, whatever is unacknowledged is sent again.
	resendBeats = 4
	// A peer is gone after absentBeats if NATS says that nobody listens for it, and else after silentBeats.
	absentBeats = 8
	silentBeats = 40
)

// A packet is its kind, the offset of its data in the stream, how much of the
// other direction its sender has read, and the data.
const (
	packetData byte = iota + 1
	packetClose
	packetHeaderSize = 1 + 8 + 8
)

var (
	errClosed = errors.New("the connection was closed")
	errAbsent = errors.New("the other side has left NATS")
	errSilent = errors.New("nothing was heard for 10 seconds")
)

// link is a byte stream between two NATS subjects. It makes up for messages
// that are lost or repeated, and authenticates nothing.
type link struct {
	conn         *nats.Conn
	own, peer    string
	subscription *nats.Subscription
	// done is closed when the link has ended.
	done chan struct{}

	mutex   sync.Mutex
	changed sync.Cond
	// unread starts at the offset read, of which the peer has been told reported.
	unread         []byte
	read, reported uint64
	// unacked starts at the offset acked.
	unacked []byte
	acked   uint64
	// These count the beats since the peer last read, spoke and was known to listen.
	stalled, silent, absent int
	cause                   error
}

// listen makes a link that takes in packets, and sends none until it is started.
func listen(conn *nats.Conn, own string) (_ *link, err error) {
	l := &link{conn: conn, own: own, done: make(chan struct{})}
	l.changed.L = &l.mutex
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.subscription, err = conn.Subscribe(own, l.receive); err != nil {
		return nil, err
	}
	return l, l.subscription.SetPendingLimits(window/packetHeaderSize, 4*window)
}

func (l *link) start(peer string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.peer = peer
	go func() {
		ticker := time.NewTicker(beat)
		defer ticker.Stop()
		for {
			select {
			case <-l.done:
				return
			case <-ticker.C:
				l.onBeat()
			}
		}
	}()
}

func (l *link) onBeat() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.silent++
	if l.absent > 0 {
		l.absent++
	}
	if len(l.unacked) > 0 {
		l.stalled++
	}
	switch {
	case l.absent > absentBeats:
		l.end(errAbsent)
	case l.silent > silentBeats:
		l.end(errSilent)
	case l.stalled > resendBeats:
		l.stalled = 0
		l.sendData(l.acked, l.unacked)
	}
	// With a reply subject, NATS tells us if nobody listens.
	l.send(packetData, 0, nil, l.own)
}

func (l *link) receive(message *nats.Msg) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	packet := message.Data
	if len(packet) < packetHeaderSize {
		if noResponders(message) {
			l.absent = max(l.absent, 1)
		}
		return
	}
	l.silent, l.absent = 0, 0
	offset, acked, data := binary.BigEndian.Uint64(packet[1:]), binary.BigEndian.Uint64(packet[9:]), packet[packetHeaderSize:]
	if acked > l.acked && acked-l.acked <= uint64(len(l.unacked)) {
		l.unacked, l.acked, l.stalled = l.unacked[acked-l.acked:], acked, 0
	}
	if next := l.read + uint64(len(l.unread)); offset <= next && next-offset < uint64(len(data)) {
		if fresh := data[next-offset:]; len(l.unread)+len(fresh) <= window {
			l.unread = append(l.unread, fresh...)
		}
	}
	if packet[0] == packetClose {
		l.end(errClosed)
	}
	l.changed.Broadcast()
}

func noResponders(message *nats.Msg) bool { return message.Header.Get("Status") == "503" }

func (l *link) send(kind byte, offset uint64, data []byte, reply string) {
	if l.peer == "" || l.cause != nil {
		return
	}
	packet := append(make([]byte, 0, packetHeaderSize+len(data)), kind)
	packet = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(packet, offset), l.read)
	l.reported = l.read
	_ = l.conn.PublishMsg(&nats.Msg{Subject: l.peer, Reply: reply, Data: append(packet, data...)}) // as if lost on the way
}

func (l *link) sendData(offset uint64, data []byte) {
	for at := 0; at < len(data); at += chunkSize {
		l.send(packetData, offset+uint64(at), data[at:min(len(data), at+chunkSize)], "")
	}
}

func (l *link) end(cause error) {
	if l.cause != nil {
		return
	}
	l.send(packetClose, 0, nil, "")
	l.cause = cause
	_ = l.subscription.Unsubscribe() // fails only if the connection is closed
	close(l.done)
	l.changed.Broadcast()
}

// why returns the cause of the link's end, or else otherwise.
func (l *link) why(otherwise error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.cause != nil {
		return l.cause
	}
	return otherwise
}

func (l *link) Read(buffer []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for len(l.unread) == 0 {
		if l.cause != nil {
			return 0, io.EOF
		}
		l.changed.Wait()
	}
	n := copy(buffer, l.unread)
	l.unread, l.read = l.unread[n:], l.read+uint64(n)
	if l.read-l.reported >= window/4 {
		l.send(packetData, 0, nil, "")
	}
	return n, nil
}

// Write fails with io.EOF, the one error after which SSH still hands over what it has received.
func (l *link) Write(data []byte) (written int, _ error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for written < len(data) {
		for len(l.unacked) == window && l.cause == nil {
			l.changed.Wait()
		}
		if l.cause != nil {
			return written, io.EOF
		}
		part := data[written:min(len(data), written+window-len(l.unacked))]
		l.sendData(l.acked+uint64(len(l.unacked)), part)
		l.unacked, written = append(l.unacked, part...), written+len(part)
	}
	return written, nil
}

func (l *link) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.end(errClosed)
	return nil
}

// closeAfter is the link's form of a deadline. Stopping the timer lifts it.
func (l *link) closeAfter(limit time.Duration) *time.Timer {
	return time.AfterFunc(limit, func() { _ = l.Close() })
}

// The rest of net.Conn, which SSH asks for and does not use.

func (l *link) LocalAddr() net.Addr              { return &net.UnixAddr{Net: "nats", Name: l.own} }
func (l *link) RemoteAddr() net.Addr             { return &net.UnixAddr{Net: "nats", Name: l.peer} }
func (l *link) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (l *link) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (l *link) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
