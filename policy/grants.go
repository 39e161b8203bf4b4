package policy

import (
	"maps"
	"slices"
	"sync"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
)

// Past these bounds the oldest continue goes, which only brings a warning back.
const (
	maxGrantDevices    = 4096
	maxGrantsPerDevice = 64
)

// grants holds the users' continues. Each keeps when it was given, not when it
// ends, so a change of continue_for applies to it at once.
type grants struct {
	mutex    sync.RWMutex       // guards byDevice
	byDevice map[Client][]grant // oldest first, never empty
}

type grant struct {
	host  weburl.Host
	given time.Time
}

func (g *grants) add(client Client, host weburl.Host, given time.Time) {
	device := client.Device()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.byDevice == nil {
		g.byDevice = map[Client][]grant{}
	}
	own, known := g.byDevice[device]
	if slices.ContainsFunc(own, func(old grant) bool { return old.host == host && old.given.After(given) }) {
		return
	}
	if !known && len(g.byDevice) >= maxGrantDevices {
		delete(g.byDevice, slices.MinFunc(slices.Collect(maps.Keys(g.byDevice)), func(a, b Client) int {
			return g.latest(a).Compare(g.latest(b))
		}))
	}
	own = slices.DeleteFunc(own, func(old grant) bool { return old.host == host })
	g.byDevice[device] = append(own[max(len(own)+1-maxGrantsPerDevice, 0):], grant{host, given})
}

func (g *grants) latest(device Client) time.Time {
	own := g.byDevice[device]
	return own[len(own)-1].given
}

func (g *grants) holds(client Client, host weburl.Host, lifetime config.Span) bool {
	covers := func(given grant) bool { return given.host == host && time.Since(given.given) < time.Duration(lifetime) }
	g.mutex.RLock()
	defer g.mutex.RUnlock()
	// The continue may date from before the device's MAC was known.
	return slices.ContainsFunc(g.byDevice[client.Device()], covers) ||
		slices.ContainsFunc(g.byDevice[Client{Addr: client.Addr, ID: client.ID}.Device()], covers)
}
