package dnsfilter

import "sync/atomic"

// maxIdleWorkers bounds the stacks that a past burst holds.
const maxIdleWorkers = 256

// workers finishes the exchanges that wait for an upstream. It reuses
// goroutines, since growing a new stack costs as much as the rest of a miss's
// own work. The quota of waiting queries bounds how many there are.
type workers struct {
	idle      chan *exchange
	idleCount atomic.Int32
}

func (w *workers) finish(x *exchange) {
	select {
	case w.idle <- x:
	default:
		go w.work(x)
	}
}

func (w *workers) work(x *exchange) {
	for {
		x.finish()
		x.server.exchanges.Put(x)
		if w.idleCount.Add(1) > maxIdleWorkers {
			w.idleCount.Add(-1)
			return
		}
		x = <-w.idle
		w.idleCount.Add(-1)
	}
}
