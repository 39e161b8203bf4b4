package dnsfilter

import (
	"net/netip"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/policy"
)

// ownTTL is how long the gateway's own answers live, and so how long a client
// may go on believing a verdict that has changed.
const ownTTL = 10

// overrule replaces the reply with the gateway's own where the verdict or the
// name calls for that, and reports whether it did.
func (x *exchange) overrule(verdict policy.Verdict, how *outcome) bool {
	name := x.query.Name
	rcode, isBypass := bypassRcode(name)
	isBypass = isBypass && verdict.Policy.StopBypass
	if verdict.Action != policy.Allow && x.stop(verdict) {
		if *how = stopped; isBypass { // an address would not tell the device to stay
			x.own = wire.Negative(x.own, rcode, ownTTL)
			x.reply.Answer = x.own
		}
		return true
	}
	switch {
	case isBypass && verdict.Cause != policy.ByRule:
		x.answerNothing(rcode)
	case name.Under("internal") && x.server.options.Pages.Claims(name, x.request.Client):
		x.answerAddress(x.pageAddresses())
	default:
		return false
	}
	*how = fromLocal
	return true
}

// stop answers a warning or a block. It returns false for a type that a warning lets pass.
func (x *exchange) stop(verdict policy.Verdict) bool {
	var v4, v6 netip.Addr
	// The test name is there to show the block page, whatever other blocks answer.
	if verdict.Action == policy.Warn || verdict.Policy.BlockAnswer == config.AnswerPage || x.query.Name == policy.BlockTestName {
		v4, v6 = x.pageAddresses()
	}
	code := dns.ExtendedErrorCodeBlocked
	if verdict.Action == policy.Warn && (v4.IsValid() || v6.IsValid()) {
		if !leadsToConnection(x.query.Question.Type()) {
			return false
		}
		code = dns.ExtendedErrorCodeForgedAnswer
	} else if verdict.Policy.BlockAnswer == config.AnswerNull {
		v4, v6 = netip.IPv4Unspecified(), netip.IPv6Unspecified()
	}
	if v4.IsValid() || v6.IsValid() {
		x.answerAddress(v4, v6)
	} else {
		x.answerNothing(dns.RcodeNameError)
	}
	x.reason = verdict.AppendReason(x.reason[:0], &x.request)
	x.reply.Error = wire.ExtendedError{Code: code, Text: x.reason}
	return true
}

func leadsToConnection(kind uint16) bool {
	return kind == dns.TypeA || kind == dns.TypeAAAA || kind == dns.TypeHTTPS || kind == dns.TypeSVCB || kind == dns.TypeANY
}

func (x *exchange) pageAddresses() (v4, v6 netip.Addr) {
	return x.server.options.Pages.Addresses(x.request.Client.Addr, x.Local)
}

// answerAddress answers with the address of the family asked for, or else with no data.
func (x *exchange) answerAddress(v4, v6 netip.Addr) {
	var addr netip.Addr
	switch x.query.Question.Type() {
	case dns.TypeA:
		addr = v4
	case dns.TypeAAAA:
		addr = v6
	}
	if !addr.IsValid() {
		x.answerNothing(dns.RcodeSuccess)
		return
	}
	x.own = wire.Address(x.own, addr, ownTTL)
	x.reply = wire.Reply{Answer: x.own}
}

func (x *exchange) answerNothing(rcode int) {
	x.own = wire.Negative(x.own, rcode, ownTTL)
	x.reply = wire.Reply{Answer: x.own}
}

// bypassRcode knows the names by which a device decides to use another
// resolver, and the answer that tells it not to.
func bypassRcode(name domain.Name) (rcode int, isBypass bool) {
	switch name {
	case "use-application-dns.net", "mask.icloud.com", "mask-h2.icloud.com":
		return dns.RcodeNameError, true
	}
	return dns.RcodeSuccess, name.Under("resolver.arpa") // RFC 9462, section 6.4
}
