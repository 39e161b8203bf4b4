package dnsfilter

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/domain"
)

// A query that an upstream sends back joins its own flight, so a loop cannot
// grow, but it stalls until a timeout. Such a flight sets off a probe, a name
// that only we know. Once the probe has come back from some address, a query
// from there that equals one in flight is answered at once.
const (
	// loopSuspicion is just below the least that a stalled flight takes.
	loopSuspicion = 200 * time.Millisecond
	probeInterval = time.Minute
	// loopMemory is how long a loop is believed without being seen again.
	loopMemory = 10 * time.Minute
	// probeZone is one that every resolver passes on.
	probeZone = "example.com"
)

var looped = failure(dns.ExtendedErrorCodeOther, "the query came back from the upstream")

// loopWatch is what is known of one route's loop.
type loopWatch struct {
	probe    atomic.Pointer[loopProbe]
	sighting atomic.Pointer[loopSighting]
}

type loopProbe struct {
	name domain.Name
	sent time.Time
}

type loopSighting struct {
	from netip.Addr
	seen time.Time
}

func (r *resolver) probeForLoop(suspect *route, stalled domain.Name) {
	last := suspect.loop.probe.Load()
	if last != nil && time.Since(last.sent) < probeInterval {
		return
	}
	if suspect == r.routes[0] {
		stalled = probeZone
	} else if isSingleLabel(stalled) && r.forwards[stalled] == nil {
		stalled = singleLabelZone // a name below the label would come back as a public one
	}
	probe := &loopProbe{domain.Name(strings.ToLower(rand.Text())) + "." + stalled, time.Now()}
	if question, err := wire.AppendQuestion(nil, probe.name, dns.TypeTXT); err == nil && suspect.loop.probe.CompareAndSwap(last, probe) {
		suspect.group.ProbeNearby(question)
	}
}

// catchLoop answers a query that is one of our own coming back.
func (r *resolver) catchLoop(l lookup) (reply wire.Reply, isEcho bool) {
	route := r.routeFor(l)
	if probe := route.loop.probe.Load(); probe != nil && probe.name == l.name {
		if route.loop.current() == nil {
			r.server.options.Log.Warn("DNS queries go in a circle", "key", route.key, "through", l.from.String())
		}
		route.loop.sighting.Store(&loopSighting{l.from, time.Now()})
	} else if known := route.loop.current(); known == nil || known.from != l.from || !r.isInFlight(l.question) {
		return wire.Reply{}, false
	}
	if route == r.routes[0] {
		return looped, true
	}
	// The zone's own server passes on the names that it does not have.
	return nothing(new([]byte), dns.RcodeNameError), true
}

func (r *resolver) isInFlight(question wire.Question) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.flights[string(question)] != nil
}

func (w *loopWatch) current() *loopSighting {
	if sighting := w.sighting.Load(); sighting != nil && time.Since(sighting.seen) < loopMemory {
		return sighting
	}
	return nil
}

func (w *loopWatch) problems(key string) []string {
	if sighting := w.current(); sighting != nil {
		return []string{fmt.Sprintf("DNS loop: queries sent to %s come back from %s; stop that server from forwarding them here", key, sighting.from)}
	}
	return nil
}
