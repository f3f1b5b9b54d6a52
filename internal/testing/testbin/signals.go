package testbin

import (
	"os"
	"os/signal"
	"syscall"
)

// init keeps the processes that a test starts from inheriting an ignored
// SIGHUP or SIGINT, as they would when the tests run under nohup or after "&".
func init() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
