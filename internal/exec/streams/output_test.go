package streams

import (
	"io"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
)

func TestABoundedTimeoutIsClampedAndComesBeforeBackgrounding(t *testing.T) {
	settings := &config.Config{Run: config.Run{
		Timeout: config.Duration(time.Minute), MinTimeout: config.Duration(time.Second), MaxTimeout: config.Duration(time.Hour),
	}}
	for asked, want := range map[int64]time.Duration{0: time.Minute, 1: time.Second, 5000: 5 * time.Second, 1e9: time.Hour} {
		request := api.Request{TimeoutMs: asked, AutoBackgroundMs: new(int64(15_000))}
		bounded := NewOutput("id", "", request, settings, nil, api.RunOptions{Stdout: io.Discard, Bounded: true})
		if got := bounded.Foreground().Timeout; got != want {
			t.Errorf("%d ms became %s, want %s", asked, got, want)
		}
		if got := NewOutput("id", "", request, settings, nil, api.RunOptions{Stdout: io.Discard}).Foreground().Timeout; got != api.Milliseconds(asked) {
			t.Errorf("%d ms became %s without bounds", asked, got)
		}
		if got := bounded.MayBecomeJob(); got != (want > 15*time.Second) {
			t.Errorf("with %d ms, becoming a job is %v", asked, got)
		}
	}
}
