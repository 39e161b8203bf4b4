package pages

import (
	"slices"
	"sync"
	"time"

	"phishguard/policy"
)

const (
	// ledgerAge is how long a person may read a page before acting on it.
	ledgerAge = 15 * time.Minute
	// A device past its share loses its own oldest entry, not another's.
	ledgerLength = 2048
	ledgerShare  = 100
)

// ledger keeps short-lived facts about devices.
type ledger[Fact any] struct {
	mutex   sync.Mutex    // guards entries
	entries []entry[Fact] // oldest first
}

type entry[Fact any] struct {
	device policy.Client
	added  time.Time
	fact   Fact
}

func (l *ledger[Fact]) add(client policy.Client, fact Fact) {
	device := client.Device()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.expire()
	own, oldestOwn := 0, 0
	for index, e := range slices.Backward(l.entries) {
		if e.device == device {
			own, oldestOwn = own+1, index
		}
	}
	if own >= ledgerShare {
		l.entries = slices.Delete(l.entries, oldestOwn, oldestOwn+1)
	} else if len(l.entries) >= ledgerLength {
		l.entries = slices.Delete(l.entries, 0, 1)
	}
	l.entries = append(l.entries, entry[Fact]{device, time.Now(), fact})
}

// about returns the facts about a client's device.
func (l *ledger[Fact]) about(client policy.Client) []Fact {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.expire()
	var facts []Fact
	for _, e := range l.entries {
		if e.device == client.Device() {
			facts = append(facts, e.fact)
		}
	}
	return facts
}

// take removes and returns the first entry that matches.
func (l *ledger[Fact]) take(match func(entry[Fact]) bool) (taken entry[Fact], found bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.expire()
	index := slices.IndexFunc(l.entries, match)
	if index < 0 {
		return taken, false
	}
	taken = l.entries[index]
	l.entries = slices.Delete(l.entries, index, index+1)
	return taken, true
}

func (l *ledger[Fact]) expire() {
	expired := 0
	for expired < len(l.entries) && time.Since(l.entries[expired].added) > ledgerAge {
		expired++
	}
	l.entries = slices.Delete(l.entries, 0, expired)
}
