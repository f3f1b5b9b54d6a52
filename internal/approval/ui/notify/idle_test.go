package notify

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
)

func TestASharedQueueIsWatchedOnlyForANotifier(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer silent.Close()
	for settings, connects := range map[string]bool{"": false, "notify.command = ['true']": true} {
		home := t.TempDir()
		dirs, err := config.FindDirs([]string{"HOME=" + home}, config.Dirs{System: home + "/etc"})
		check(err)
		check(statefile.Replace(dirs.UserFile(), fmt.Appendf(nil, "nats.url = 'nats://%s'\n%s", silent.Addr(), settings), 0o600))
		cfg, err := config.Load(dirs)
		check(err)
		ctx, stop := context.WithCancel(t.Context())
		check(service.Serve(ctx, cfg, service.Options{Tasks: []service.Task{{Run: func(ctx context.Context, instance *service.Instance) error {
			defer stop()
			ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
			defer cancel()
			// Only an attempt to connect can fail.
			if err := run(ctx, instance); (err != nil) != connects {
				t.Errorf("with %q: got %v", settings, err)
			}
			return nil
		}}}}))
	}
}
