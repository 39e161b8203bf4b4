package events

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"net/netip"
	"sync/atomic"
	"time"

	"phishguard/internal/config"
	"phishguard/policy"
)

// The table holds clientSets times clientWays addresses. A full set gives up its idlest.
const (
	clientSets = 1024
	clientWays = 4
	// clientIdle keeps two active clients from taking turns in one slot, each allocating.
	clientIdle = time.Minute
)

var clientKeys = [2]uint64{rand.Uint64(), rand.Uint64()}

// hashOf is one keyed multiplication, as it runs for every query.
func hashOf(addr netip.Addr) uint64 {
	bytes := addr.As16()
	high, low := bits.Mul64(binary.LittleEndian.Uint64(bytes[:8])^clientKeys[0], binary.BigEndian.Uint64(bytes[8:])^clientKeys[1])
	return high ^ low
}

// tally counts one address's verdicts. It holds no names.
type tally struct {
	requests, stopped, threats atomic.Uint64
	seen                       atomic.Int64 // on the recorder's clock
	// client is replaced only when its MAC or id changes.
	client atomic.Pointer[policy.Client]
	addr   netip.Addr
}

type clientTable struct {
	sets [clientSets][clientWays]atomic.Pointer[tally]
	// overflow counts for the addresses that find no slot, and is never read.
	overflow tally
}

// of returns a client's tally. It allocates only when it first sees the client.
func (t *clientTable) of(client *policy.Client, hash uint64, now time.Duration) *tally {
	set := &t.sets[hash%clientSets]
	for way := range set {
		if known := set[way].Load(); known != nil && known.addr == client.Addr {
			if known.seen.Load() != int64(now) {
				known.touch(client, now)
			}
			return known
		}
	}
	for way := range set {
		if old := set[way].Load(); old == nil || now-time.Duration(old.seen.Load()) > clientIdle && isIdlest(old, set) {
			added := &tally{addr: client.Addr}
			if added.touch(client, now); set[way].CompareAndSwap(old, added) {
				return added
			}
			return t.of(client, hash, now) // perhaps it was this very client that won
		}
	}
	return &t.overflow
}

func isIdlest(candidate *tally, set *[clientWays]atomic.Pointer[tally]) bool {
	for way := range set {
		if other := set[way].Load(); other == nil || other.seen.Load() < candidate.seen.Load() {
			return false
		}
	}
	return true
}

func (t *tally) touch(client *policy.Client, now time.Duration) {
	t.seen.Store(int64(now))
	if known := t.client.Load(); known == nil || *known != *client && (client.MAC != config.MAC{} || known.MAC == config.MAC{}) {
		t.client.Store(new(*client))
	}
}

// ClientTally is what one address has asked for since the daemon started.
type ClientTally struct {
	Client                     policy.Client
	LastSeen                   time.Time
	Requests, Stopped, Threats uint64
}

// Clients returns the addresses that were served lately, in no order.
func (r *Recorder) Clients() (all []ClientTally) {
	now, uptime := time.Now(), time.Since(r.started)
	for set := range r.clients.sets {
		for way := range clientWays {
			if t := r.clients.sets[set][way].Load(); t != nil {
				seen := now.Add(time.Duration(t.seen.Load()) - uptime).Truncate(time.Second)
				all = append(all, ClientTally{*t.client.Load(), seen, t.requests.Load(), t.stopped.Load(), t.threats.Load()})
			}
		}
	}
	return all
}
