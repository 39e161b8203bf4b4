package events

import (
	"hash/maphash"
	"net/netip"
	"sync/atomic"
	"time"
)

// One client may be a whole office behind a forwarder, so its share is far
// above what browsing reaches. The total bounds a flood from many addresses.
var (
	clientShare = share{perSecond: 50, burst: 1000}
	totalShare  = share{perSecond: 500, burst: queueLength}
)

// shareSlots is how many shares there are. Clients that hash alike split one.
const shareSlots = 2048

var (
	shareSeed  = maphash.MakeSeed()
	shareEpoch = time.Now()
)

type share struct{ perSecond, burst int64 }

// shares limits events by client and in all, without a lock or an allocation.
// Each slot holds the time until which its share is spent.
type shares struct {
	clients [shareSlots]atomic.Int64
	total   atomic.Int64
}

func (s *shares) take(client netip.Addr) bool {
	now := int64(time.Since(shareEpoch))
	slot := &s.clients[maphash.Comparable(shareSeed, client.As16())%shareSlots]
	return clientShare.spend(slot, now) && totalShare.spend(&s.total, now)
}

func (s share) spend(spentUntil *atomic.Int64, now int64) bool {
	cost := int64(time.Second) / s.perSecond
	for {
		old := spentUntil.Load()
		next := max(old, now) + cost
		if next-now > s.burst*cost {
			return false
		}
		if spentUntil.CompareAndSwap(old, next) {
			return true
		}
	}
}
