package dnsfilter

import (
	"net"
	"net/netip"
	"slices"
	"strings"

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

// mailBlocklists answer questions about domains with codes in 127.0.0.0/8.
var mailBlocklists = []domain.Name{
	"spamhaus.org", "spamhaus.net", "surbl.org", "uribl.com", "dnswl.org", "rspamd.com", "spameatingmonkey.net", "msbl.org",
}

var (
	rebindingReason = wire.ExtendedError{
		Code: dns.ExtendedErrorCodeBlocked,
		Text: []byte("rebinding protection removed a private address; see dns.rebinding_except"),
	}
	localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})
)

// isBlocklistQuery reports whether a query looks like a mail server's to a
// blocklist: a reversed address before a zone, or a name in a known list's zone.
func isBlocklistQuery(name domain.Name, kind uint16) bool {
	return kind == dns.TypeA && (startsWithReversedAddress(string(name)) || slices.ContainsFunc(mailBlocklists, name.Under))
}

func startsWithReversedAddress(name string) bool {
	// Four short labels of hexadecimal digits begin both an IPv4 and an IPv6 address.
	for range net.IPv4len {
		end := strings.IndexByte(name[:min(len(name), len("255."))], '.')
		if end < 0 || strings.Trim(name[:end], "0123456789abcdef") != "" {
			return false
		}
		name = name[end+1:]
	}
	return true
}

// isNoBlocklistCode reports whether addr is anything but a blocklist's answer (RFC 5782).
func isNoBlocklistCode(addr netip.Addr) bool {
	return !addr.Is4() || !addr.IsLoopback() || addr == localhost
}

// guardAgainstRebinding takes the private addresses out of a public name's answer.
func (x *exchange) guardAgainstRebinding() {
	name, addrs := x.query.Name, x.request.Addrs
	if !x.setup.RebindingProtection || !slices.ContainsFunc(addrs, lan.IsPrivate) || x.setup.mayBePrivate(name) ||
		isBlocklistQuery(name, x.query.Question.Type()) && !slices.ContainsFunc(addrs, isNoBlocklistCode) {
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
