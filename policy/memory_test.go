package policy

import (
	"context"
	"runtime"
	"testing"
	"time"
)

func TestAnEvaluationThatHoardsMemoryIsEnded(t *testing.T) {
	ctx, stop := withMemoryLimit(t.Context(), 4<<20)
	defer stop()
	var hoard [][]byte
	for ctx.Err() == nil && len(hoard) < 1000 {
		hoard = append(hoard, make([]byte, 1<<20))
		runtime.GC()
		time.Sleep(heapInterval / 4)
	}
	wantError(t, context.Cause(ctx), "past the limit of 4 MiB of memory")
}
