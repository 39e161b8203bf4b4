package gateway

import (
	"os"
	"runtime/debug"
)

// collectorPercent is how far the heap grows between collections. Most of it
// is lists and cached answers, which hold no pointers and are cheap to keep,
// so Go's default of 100 would double the memory to save little time.
const collectorPercent = 30

func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(collectorPercent)
	}
}
