package events

import (
	"hash/maphash"
	"sync/atomic"
	"time"

	"phishguard/internal/lookback"
	"phishguard/policy"
)

const (
	// repeatSlots is more than the hosts that an office reaches in repeatWindow.
	repeatSlots = 8192
	// repeatWindow is how far the time of a device's last visit may lag.
	repeatWindow = time.Minute
)

var repeatSeed = maphash.MakeSeed()

// visitGate stands before the look-back history, which has a lock. It passes a
// visit on once in each repeatWindow, and only within the client's share.
type visitGate struct {
	repeats [repeatSlots]atomic.Uint32
	shares  shares
	dropped atomic.Uint64
}

func (r *Recorder) noteVisit(source Source, req *policy.Request, verdict policy.Verdict, clientHash uint64, now time.Duration) {
	var marks lookback.Marks
	if verdict.Action == policy.Warn {
		marks = lookback.Warned
	} else if source == Proxy {
		marks = lookback.Connected
	}
	hash := maphash.String(repeatSeed, string(req.Host.Name))
	if req.Host.Name == "" {
		hash = hashOf(req.Host.Addr)
	}
	hash += clientHash + uint64(marks)
	slot, stamp := &r.visits.repeats[hash%repeatSlots], uint32(hash>>32)+uint32(now/repeatWindow)
	switch {
	case slot.Load() == stamp:
	case r.visits.shares.take(clientHash, now):
		slot.Store(stamp)
		r.outlets.History.Note(req.Client, req.Host, verdict.Policy, marks)
	default:
		r.visits.dropped.Add(1)
	}
}
