package server

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/time/rate"
)

// serverLog passes on the server's complaints, and hands back a fatal one
// where the stock logger would end the process.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
	// writeFailed is called for a complaint about a write.
	writeFailed func()
	// strangers thins out the complaints that anyone who reaches the port can cause.
	strangers *rate.Sometimes
}

// writeFailures are the words of such complaints. The server offers no other
// sign that covers every store and a full disk at its start.
var writeFailures = []string{"critical write error", "jetstream out of", syscall.ENOSPC.Error(), syscall.EDQUOT.Error()}

func (l serverLog) complaint(format string, args []any) string {
	text := fmt.Sprintf(format, args...)
	if slices.ContainsFunc(writeFailures, func(words string) bool { return strings.Contains(strings.ToLower(text), words) }) {
		l.writeFailed()
	}
	return "nats: " + text
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Warn(l.complaint(format, args))
}

func (l serverLog) Errorf(format string, args ...any) {
	text := l.complaint(format, args)
	if strings.Contains(text, " - cid:") {
		l.strangers.Do(func() { l.log.Error(text) })
		return
	}
	l.log.Error(text)
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
