package rules

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	maxHeapGrowth = 256 << 20
	// heapInterval is far longer than an ordinary evaluation, which is never looked at.
	heapInterval = 20 * time.Millisecond
)

// swollen is set while the last collection may have counted an evaluation's
// memory. Measured from there, each evaluation could take more than the last.
var swollen atomic.Bool

// withMemoryLimit ends the context once the heap has grown by limit. Go cannot
// tell whose memory it is, so other work of the process counts too.
func withMemoryLimit(ctx context.Context, limit uint64) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	watch := time.AfterFunc(heapInterval, func() {
		if swollen.Swap(false) {
			runtime.GC()
		}
		for before := liveHeap(); ctx.Err() == nil; time.Sleep(heapInterval) {
			now := liveHeap()
			if now > before+limit/4 {
				swollen.Store(true)
			}
			if now > before+limit {
				cancel(fmt.Errorf("evaluating the policy is past the limit of %d MiB of memory", limit>>20))
			}
		}
	})
	return ctx, func() { watch.Stop(); cancel(nil) }
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
