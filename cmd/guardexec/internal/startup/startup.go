// Package startup puts off the first garbage collection.
//
// Initialising the linked libraries nearly fills Go's first 4 MB of heap, so
// even a check, which exits moments later, would pay for a collection. With few
// imports and an early path, this package is initialised before those libraries.
package startup

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

const relaxed = 400

var keepRelaxed atomic.Bool

func init() {
	runtime.MemProfileRate = 0 // nats-server links the profiler, which then samples every process
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(relaxed)
	runtime.AddCleanup(new(*int), func(percent int) {
		if !keepRelaxed.Load() {
			debug.SetGCPercent(percent)
		}
	}, usual)
}

// FavourMemory has garbage collected early, for a command that copies large files many times.
func FavourMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(128 << 20)
	}
}

// FavourSpeed keeps collections rare for the life of the process, at the cost of memory.
func FavourSpeed() {
	// Near this much, collections become frequent again.
	const softLimit = 256 << 20
	keepRelaxed.Store(true)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(2 * relaxed)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softLimit)
	}
}
