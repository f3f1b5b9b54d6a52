package rules

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"
)

func TestAnEvaluationThatHoardsMemoryIsEndedWhateverTheLastOneTook(t *testing.T) {
	const step = 8 // MiB
	for _, round := range []struct{ limit, most int }{{160, 1000}, {4, 128}} {
		ctx, stop := withMemoryLimit(t.Context(), uint64(round.limit)<<20)
		time.Sleep(2 * heapInterval) // it measures before the first collection below
		var hoard [][]byte
		for ctx.Err() == nil && len(hoard)*step < round.most {
			hoard = append(hoard, make([]byte, step<<20))
			runtime.GC()
			time.Sleep(heapInterval)
		}
		wantError(t, context.Cause(ctx), fmt.Sprintf("past the limit of %d MiB of memory", round.limit))
		stop()
	}
}
