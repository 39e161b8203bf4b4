package events

import (
	"sync/atomic"
	"time"
)

// One client may be a whole office behind a forwarder, so its share is far
// above what browsing reaches. The total bounds a flood from many addresses.
var (
	stopLimits  = limits{client: newShare(50, 1000), total: newShare(500, queueLength)}
	queryLimits = limits{client: newShare(2000, queueLength), total: newShare(5000, queueLength)}
	visitLimits = limits{client: newShare(50, 2000), total: newShare(500, 4000)}
)

type limits struct{ client, total share }

// share lets a burst of events through at once, and then one for each cost.
type share struct{ cost, burst time.Duration }

func newShare(perSecond, burst time.Duration) share {
	return share{cost: time.Second / perSecond, burst: burst * time.Second / perSecond}
}

// shareSlots is how many shares there are. Clients that hash alike split one.
const shareSlots = 2048

// shares limits events by client and in all, without a lock or an allocation.
// Each slot holds the time until which its share is spent.
type shares struct {
	limits  limits
	clients [shareSlots]atomic.Int64
	total   atomic.Int64
}

func (s *shares) take(clientHash uint64, now time.Duration) bool {
	return s.limits.client.spend(&s.clients[clientHash%shareSlots], now) && s.limits.total.spend(&s.total, now)
}

func (s share) spend(spentUntil *atomic.Int64, now time.Duration) bool {
	for {
		old := spentUntil.Load()
		next := max(time.Duration(old), now) + s.cost
		if next-now > s.burst {
			return false
		}
		if spentUntil.CompareAndSwap(old, int64(next)) {
			return true
		}
	}
}
