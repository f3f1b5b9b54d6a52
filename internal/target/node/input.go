package node

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

// feed sends the caller's input, and then its end, unless the run is over first.
func feed(channel ssh.Channel, from io.Reader, over *atomic.Bool) {
	if file, ok := from.(*os.File); ok {
		from = sharedFile{file, over}
	}
	_, _ = io.Copy(channel, from) // a command need not read its input
	if !over.Load() {
		_ = channel.CloseWrite() // a lost link ends the exchange
	}
}

// sharedFile reads a file only when that will not block, so that no read is
// left behind to swallow what is meant for the next reader.
type sharedFile struct {
	file *os.File
	over *atomic.Bool
}

func (s sharedFile) Read(buffer []byte) (int, error) {
	fd := int(s.file.Fd())
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(beat.Milliseconds()))
		switch {
		case s.over.Load():
			return 0, io.EOF
		case errors.Is(err, unix.EINTR), err == nil && ready == 0:
		case inBackground(fd):
			// A read would stop this process, and the node would then give the run up.
			time.Sleep(beat)
		default:
			return s.file.Read(buffer)
		}
	}
}

// inBackground reports whether fd is this process's terminal, and another job has it.
func inBackground(fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && foreground != unix.Getpgrp()
}

// inlet is a command's input. The caller's is left alone until it is first read,
// so a request that does not run consumes none.
type inlet struct {
	out     *frames
	channel ssh.Channel
	// over is closed when the command has ended.
	over  <-chan struct{}
	first sync.Once
}

// Read holds back the end of an input that was cut short, or the command would
// act on a part as on the whole. SSH reports both ends alike, so the caller is asked.
func (i *inlet) Read(buffer []byte) (int, error) {
	i.first.Do(func() { _ = i.out.send(frameReading, nil) }) // the read then fails too
	n, err := i.channel.Read(buffer)
	if err != nil {
		if _, gone := i.channel.SendRequest(requestAlive, true, nil); gone != nil {
			<-i.over
		}
	}
	return n, err
}
