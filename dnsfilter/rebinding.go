package dnsfilter

import (
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/domain"
	"phishguard/internal/lan"
)

// servicesWithPrivateAddresses point public names at the LAN or at loopback by
// design, and let no stranger choose what such a name serves first.
var servicesWithPrivateAddresses = []domain.Name{
	"plex.direct", "myunraid.net", "unraid.net", "direct.quickconnect.to", "id.ui.direct", "ts.net",
	"dns.msftncsi.com", "ipv4only.arpa",
}

var (
	rebindingReason = wire.ExtendedError{
		Code: dns.ExtendedErrorCodeBlocked,
		Text: []byte("rebinding protection removed a private address; see dns.rebinding_except"),
	}
	localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})
)

// guardAgainstRebinding takes the private addresses out of a public name's answer.
func (x *exchange) guardAgainstRebinding() {
	name, addrs := x.query.Name, x.request.Addrs
	x.server.impostors.note(name, addrs)
	if !x.setup.RebindingProtection || !slices.ContainsFunc(addrs, lan.IsPrivate) || x.setup.mayBePrivate(name) ||
		isBlocklistQuery(name, x.query.Question.Type()) && !slices.ContainsFunc(addrs, isNoBlocklistCode) && !x.server.impostors.covers(name) {
		return
	}
	x.server.metrics.rebindings.Inc()
	x.rewrite(func(record dns.RR) bool { return !slices.ContainsFunc(addressesIn(record), lan.IsPrivate) })
	x.reply.Error = rebindingReason
}

func (s *setup) mayBePrivate(name domain.Name) bool {
	return s.local.Contains(name) || slices.ContainsFunc(s.RebindingExcept, name.Under) ||
		slices.ContainsFunc(servicesWithPrivateAddresses, name.Under)
}
