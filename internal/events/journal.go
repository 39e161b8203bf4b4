package events

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"phishguard/internal/weburl"
	"phishguard/policy"
)

const (
	// journalAge is how long "just stopped" lasts.
	journalAge = 30 * time.Minute
	// journalLength and journalShare bound each class of stop, in all and per client.
	journalLength = 1024
	journalShare  = 64
)

// Stop is a request that was warned about or blocked. It holds no verdict,
// since rules and continues may have changed it: readers decide again.
type Stop struct {
	Time    time.Time
	Source  Source
	Request policy.Request
}

// Journal keeps the latest stop for each client, host and source, in memory only.
type Journal struct {
	mutex            sync.Mutex // guards both fields
	urgent, everyday []*Stop    // oldest first
}

func (j *Journal) add(event *Event) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	stops := &j.everyday
	if isUrgent(event.Verdict) {
		stops = &j.urgent
	}
	if index := toMakeRoom(*stops, event.Request.Client.Addr, event.Request.Host, event.Source); index >= 0 {
		*stops = slices.Delete(*stops, index, index+1)
	}
	*stops = append(*stops, &Stop{event.Time, event.Source, event.Request})
}

// toMakeRoom returns the index of the stop that a new one replaces, or -1.
func toMakeRoom(stops []*Stop, client netip.Addr, host weburl.Host, source Source) int {
	own, oldestOwn := 0, -1
	for index, stop := range slices.Backward(stops) {
		if stop.Request.Client.Addr != client {
			continue
		}
		if stop.Request.Host == host && stop.Source == source {
			return index
		}
		own, oldestOwn = own+1, index
	}
	switch {
	case own >= journalShare:
		return oldestOwn
	case len(stops) >= journalLength:
		return 0
	}
	return -1
}

// Recent returns the recent stops that match: warnings and threats first, and
// the newest first within each. Callers do not change them.
func (j *Journal) Recent(match func(*Stop) bool) []*Stop {
	j.mutex.Lock()
	all := slices.Concat(j.everyday, j.urgent)
	j.mutex.Unlock()
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(stop *Stop) bool { return time.Since(stop.Time) > journalAge || !match(stop) })
}
