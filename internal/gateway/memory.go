package gateway

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"
)

const (
	// collectorPercent is how far the heap grows between collections. Most of it
	// is lists and cached answers, which hold no pointers and are cheap to keep,
	// so Go's default of 100 would double the memory to save little time.
	collectorPercent = 30

	// A lull is a trimInterval in which less than lullBytes were allocated.
	trimInterval = 250 * time.Millisecond
	lullBytes    = 256 << 10
	// worthTrimming is the least garbage that pays for a collection of its own.
	worthTrimming = 2 << 20
)

func tuneCollector() {
	runtime.MemProfileRate = 0 // nothing reads the profile
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(collectorPercent)
	}
}

// trimMemory gives a burst's garbage back to the system in the next lull. Cached
// and blocked answers allocate nothing, so the collector would not run for minutes.
func trimMemory(ctx context.Context) {
	ticker := time.NewTicker(trimInterval)
	defer ticker.Stop()
	allocated := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastTrim uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		runtimemetrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-atLastTick < lullBytes && now-atLastTrim > worthTrimming {
			debug.FreeOSMemory()
			atLastTrim = now
		}
		atLastTick = now
	}
}
