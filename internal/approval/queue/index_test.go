package queue

import (
	"log/slog"
	"sync"
	"testing"
	"time"
)

func TestCallsThatWaitForTheIndexShareOneRead(t *testing.T) {
	t.Parallel()
	const crowd = 50
	conn := newFixture(t, 0).conn
	x := newIndex(must(openStore(t.Context(), conn, 1)), slog.New(slog.DiscardHandler))
	sent := conn.Stats().OutMsgs
	refresh := func() {
		if err := x.refresh(t.Context()); err != nil {
			t.Error(err)
		}
	}
	x.turn <- struct{}{}
	var calls sync.WaitGroup
	for range crowd {
		calls.Go(refresh)
	}
	for x.asked.Load() < crowd {
		time.Sleep(time.Millisecond)
	}
	<-x.turn
	calls.Wait()
	refresh()
	if reads := conn.Stats().OutMsgs - sent; reads != 2 {
		t.Errorf("a crowd and one later call made %d reads, want 2", reads)
	}
}
