package dnsfilter

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/cache"
	"phishguard/dnsfilter/upstream"
	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

const (
	// stalePatience is how long a client waits for a fresh answer where there
	// is a stale one. After a second, most clients ask again.
	stalePatience = 900 * time.Millisecond
	// An answer that is asked for in the last tenth of its life is fetched again.
	prefetchShare = 10
	// maxFlights leaves room beside the clients' queries for prefetches and the proxy.
	maxFlights = maxWaiting + 512
	// Single labels go where this zone goes, since a router knows its devices by both names.
	singleLabelZone = "lan"
)

var (
	unreachable = failure(dns.ExtendedErrorCodeNoReachableAuthority, "no upstream answered")
	overload    = failure(dns.ExtendedErrorCodeOther, "too many queries are waiting")
)

func failure(code uint16, text string) wire.Reply {
	return wire.Reply{Answer: wire.Failure(nil, dns.RcodeServerFailure), Error: wire.ExtendedError{Code: code, Text: []byte(text)}}
}

// resolver is the upstreams and the cache of their answers. It holds no
// verdict, so it outlives the reloads that leave the upstreams alone.
type resolver struct {
	server    *Server
	cache     *cache.Cache
	routes    []*route // the first is the public one
	forwards  map[domain.Name]*route
	bootstrap *upstream.Group

	mutex   sync.Mutex // guards flights, and each flight's landed
	flights map[string]*flight
}

// route is the upstreams of some names.
type route struct {
	key   string // in the config
	group *upstream.Group
	loop  loopWatch
}

// flight is one question on its way upstream, which equal ones wait for.
type flight struct {
	key    string
	route  *route
	landed chan struct{} // made by the first to wait
	shared bool
	reply  wire.Reply
}

// resolveAlike reports whether what was cached under one config is good under the other.
func resolveAlike(a, b *config.DNS) bool {
	return a.CacheSize == b.CacheSize && slices.Equal(a.Upstreams, b.Upstreams) && slices.Equal(a.Bootstrap, b.Bootstrap) &&
		slices.Equal(a.SearchDomains, b.SearchDomains) && reflect.DeepEqual(a.Forward, b.Forward)
}

func (s *Server) newResolver(cfg *config.DNS) *resolver {
	options := upstream.Options{Log: s.options.Log, Metrics: s.metrics.upstreams, Roots: s.roots}
	options.Bootstrap = upstream.NewGroup(cfg.Bootstrap, options)
	r := &resolver{
		server: s, cache: cache.New(int(cfg.CacheSize)), bootstrap: options.Bootstrap,
		forwards: map[domain.Name]*route{}, flights: map[string]*flight{},
		routes: []*route{{key: "dns.upstreams", group: upstream.NewGroup(cfg.Upstreams, options)}},
	}
	for i, forward := range cfg.Forward {
		added := &route{key: fmt.Sprintf("dns.forward[%d]", i), group: upstream.NewGroup(forward.Upstreams, options)}
		r.routes = append(r.routes, added)
		for _, zone := range forwardedZones(forward) {
			r.forwards[zone] = added
		}
	}
	return r
}

func (r *resolver) close() {
	r.bootstrap.Close()
	for _, each := range r.routes {
		each.group.Close()
	}
}

// forwardFor returns the route of the closest forwarded zone, or nil.
func (r *resolver) forwardFor(l lookup) *route {
	if len(r.forwards) == 0 {
		return nil
	}
	for suffix := range l.name.Suffixes() {
		if found := r.forwards[suffix]; found != nil {
			return found
		}
	}
	if isSingleLabel(l.name) && !asksAboutDelegation(l.name, l.question.Type()) {
		return r.forwards[singleLabelZone]
	}
	return nil
}

// recall returns the cached answer, and whether it is fresh. One that expired
// more than staleFor ago is not returned.
func (r *resolver) recall(buffer *[]byte, question wire.Question, staleFor time.Duration) (reply wire.Reply, fresh bool) {
	value, stored, found := r.cache.Get(*buffer, question)
	if *buffer = value; !found {
		return wire.Reply{}, false
	}
	age := r.server.now() - stored
	reply = wire.Reply{Answer: value, Age: uint32(age / time.Second)}
	if age-time.Duration(reply.Answer.Lifetime())*time.Second >= staleFor {
		return wire.Reply{}, false
	}
	return reply, !reply.IsStale()
}

func (r *resolver) prefetch(l lookup, cached *wire.Reply) {
	if lifetime := cached.Answer.Lifetime(); (lifetime-cached.Age)*prefetchShare > lifetime {
		return
	}
	if f, leads := r.board(l, false); leads {
		r.server.metrics.prefetches.Inc()
		go r.fly(f, l.clone())
	}
}

// await asks upstream, or waits for an equal question that is there already.
func (r *resolver) await(l lookup, stale wire.Reply) (wire.Reply, outcome) {
	if reply, isEcho := r.catchLoop(l); isEcho {
		return reply, failed
	}
	hasStale := stale.Answer != nil
	f, leads := r.board(l, hasStale)
	switch {
	case f == nil && hasStale:
		return stale, fromStaleCache
	case f == nil:
		return overload, overloaded
	case hasStale:
		if leads {
			go r.fly(f, l.clone())
		}
		if f.route.group.IsFailing() || !f.landsWithin(stalePatience) || !f.reply.Answer.IsConclusive() {
			return stale, fromStaleCache
		}
	case leads:
		r.fly(f, l)
	default:
		r.server.metrics.merged.Inc()
		<-f.landed
	}
	if !f.reply.Answer.IsConclusive() {
		return f.reply, failed
	}
	return f.reply, fromUpstream
}

// board returns the flight for a question, or nil if there are too many. If it
// is a new one, the caller leads it and must call fly.
func (r *resolver) board(l lookup, leaderWaits bool) (f *flight, leads bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if f = r.flights[string(l.question)]; f != nil {
		f.shared = true
	} else {
		if len(r.flights) >= maxFlights {
			return nil, false
		}
		f, leads = &flight{key: string(l.question), route: r.routeFor(l), reply: unreachable}, true
		r.flights[f.key] = f
	}
	if f.landed == nil && (!leads || leaderWaits) {
		f.landed = make(chan struct{})
	}
	return f, leads
}

func (r *resolver) routeFor(l lookup) *route {
	if forward := r.forwardFor(l); forward != nil {
		return forward
	}
	return r.routes[0]
}

func (r *resolver) fly(f *flight, l lookup) {
	defer r.land(f, l, r.server.now())
	// An equal flight may have landed since the caller looked.
	if reply, fresh := r.recall(new([]byte), l.question, 0); fresh && reply.Age == 0 {
		f.reply = reply
		return
	}
	answer, err := f.route.group.Exchange(l.question)
	if err != nil {
		return
	}
	if f.reply = (wire.Reply{Answer: answer}); answer.Lifetime() > 0 {
		r.cache.Put(l.question, answer, r.server.now())
	} else if answer.IsConclusive() {
		r.cache.Delete(l.question)
	}
}

func (r *resolver) land(f *flight, l lookup, started time.Duration) {
	if cause := recover(); cause != nil {
		r.server.notePanic(cause)
	}
	r.mutex.Lock()
	delete(r.flights, f.key)
	r.mutex.Unlock()
	if f.landed != nil {
		close(f.landed)
	}
	if f.shared && r.server.now()-started >= loopSuspicion {
		r.probeForLoop(f.route, l.name)
	}
}

func (f *flight) landsWithin(patience time.Duration) bool {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-f.landed:
		return true
	case <-timer.C:
		return false
	}
}
