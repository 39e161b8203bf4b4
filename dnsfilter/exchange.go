package dnsfilter

import (
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/datagram"
	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/policy"
)

// protocol is how a query came.
type protocol uint8

const (
	overUDP protocol = iota
	overTCP
	overTLS
	overHTTPS
	overQUIC
	protocols
)

var (
	protocolNames = [protocols]string{"udp", "tcp", "tls", "https", "quic"}
	channels      = [protocols]wire.Channel{wire.Datagram, wire.Stream, wire.Encrypted, wire.Encrypted, wire.Encrypted}
)

// origin is where a query came from.
type origin struct {
	datagram.Path
	protocol protocol
	clientID string
	// sender takes a reply that begin did not have at hand.
	sender sender
}

type sender interface {
	// send is called exactly once for each exchange that waits. It does not keep reply.
	send(reply []byte, path datagram.Path)
}

// exchange is one query on its way to a reply. It is reused with its buffers,
// so a query that needs no upstream allocates nothing.
type exchange struct {
	server *Server
	setup  *setup
	origin
	query   wire.Query
	request policy.Request
	reply   wire.Reply
	// These back the answer from the cache, the gateway's own answer, its
	// reason, and a reply that is sent later.
	cached, own, reason, late []byte
}

func (s *Server) newExchange() *exchange { return s.exchanges.Get().(*exchange) }

// begin appends the reply to packet to out, if that needs no upstream. If it
// does, waits is true and finish must be called.
func (x *exchange) begin(out, packet []byte, from *origin) (reply []byte, waits bool) {
	defer func() {
		if cause := recover(); cause != nil {
			x.server.notePanic(cause)
			reply = x.refuse(out, dns.RcodeServerFailure, failed)
		}
	}()
	x.setup, x.origin = x.server.setup.Load(), *from
	rcode := x.query.Parse(packet)
	switch {
	case rcode == wire.Unanswerable:
		x.count(malformed)
		return out, false
	case !x.admit(), rcode == dns.RcodeRefused:
		return x.refuse(out, dns.RcodeRefused, refused), false
	case rcode != dns.RcodeSuccess:
		return x.refuse(out, rcode, malformed), false
	}
	if x.answerAtOnce() {
		return x.query.AppendReply(out, &x.reply, channels[x.protocol]), false
	}
	return out, true
}

// finish waits for an upstream, and sends the reply.
func (x *exchange) finish() {
	defer x.server.waiting.release(x.request.Client.Addr)
	defer func() {
		if cause := recover(); cause != nil {
			x.server.notePanic(cause)
			x.late = x.refuse(x.late[:0], dns.RcodeServerFailure, failed)
		}
		x.sender.send(x.late, x.Path)
	}()
	started := x.server.now()
	var how outcome
	x.reply, how = x.setup.await(lookup{x.query.Name, x.query.Question, x.Peer.Addr()}, x.reply)
	x.server.metrics.waits.Observe((x.server.now() - started).Seconds())
	x.conclude(how)
	x.late = x.query.AppendReply(x.late[:0], &x.reply, channels[x.protocol])
}

func (x *exchange) count(how outcome) { x.server.metrics.queries[x.protocol][how].Inc() }

func (x *exchange) refuse(out []byte, rcode int, how outcome) []byte {
	x.count(how)
	return x.query.AppendRefusal(out, rcode)
}

// admit starts the request, and reports whether its sender is served at all.
func (x *exchange) admit() bool {
	engine, peer := x.server.options.Engine, x.Peer.Addr()
	client, served := engine.Admit(peer, x.clientID)
	addr, mac := x.query.ForwardedAddr, config.MAC(x.query.ForwardedMAC)
	if (addr.IsValid() || mac != config.MAC{}) && x.setup.trusts(client.Addr) {
		if addr.IsValid() {
			client, _ = engine.Admit(addr, x.clientID)
		}
		if mac != (config.MAC{}) {
			client.MAC = mac
		}
	}
	x.request = policy.Request{Client: client, Aliases: x.request.Aliases[:0], Addrs: x.request.Addrs[:0]}
	x.request.Host.Name = x.query.Name
	return served
}

func (s *setup) trusts(forwarder netip.Addr) bool {
	return slices.ContainsFunc(s.TrustedForwarders, func(p netip.Prefix) bool { return p.Contains(forwarder) })
}

// answerAtOnce sets the reply, or takes a place among the waiting queries and returns false.
func (x *exchange) answerAtOnce() bool {
	name, kind := x.query.Name, x.query.Question.Type()
	_, isBypass := bypassRcode(name)
	x.request.Unscored = kind != dns.TypeA && kind != dns.TypeAAAA && kind != dns.TypeHTTPS ||
		isBypass || isBlocklistQuery(name, kind)
	var how outcome
	var found bool
	x.reply, how, found = x.setup.peek(&x.cached, lookup{name: name, question: x.query.Question})
	if found {
		x.conclude(how)
		return true
	}
	// The name is judged alone first, so that a stopped one is never sent upstream.
	if verdict := x.server.options.Engine.Decide(&x.request); x.overrule(verdict, &how) {
		x.record(verdict, how)
		return true
	}
	if x.server.waiting.take(x.request.Client.Addr) {
		return false
	}
	if how = fromStaleCache; x.reply.Answer == nil {
		x.reply, how = overload, overloaded
	}
	x.conclude(how)
	return true
}

// conclude judges the name together with the answer in x.reply, and turns that
// into what the client gets.
func (x *exchange) conclude(how outcome) {
	req, name := &x.request, x.query.Name
	req.Aliases, req.Addrs = x.reply.Answer.AppendTargets(req.Aliases[:0], req.Addrs[:0])
	if req.Unscored && isBlocklistQuery(name, x.query.Question.Type()) && slices.ContainsFunc(req.Addrs, isNoBlocklistCode) {
		req.Unscored = false // it only looked like one
	}
	verdict := x.server.options.Engine.Decide(req)
	if !x.overrule(verdict, &how) {
		if how == fromCache {
			x.setup.resolver.prefetch(lookup{name: name, question: x.query.Question}, &x.reply)
		}
		if x.setup.interceptsTLS && x.reply.Answer.HasECH() && verdict.Policy.Mode == config.Enforce {
			x.rewrite(removeECH)
		}
		x.guardAgainstRebinding()
		if verdict.Cause == policy.ByGrant { // or the answer would outlive the continue
			x.reply.MaxTTL = ownTTL
		}
	}
	x.record(verdict, how)
}

func (x *exchange) record(verdict policy.Verdict, how outcome) {
	x.server.options.Events.Record(events.DNS, &x.request, verdict)
	x.count(how)
}
