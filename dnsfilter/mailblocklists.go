package dnsfilter

import (
	"hash/maphash"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/miekg/dns"

	"phishguard/internal/domain"
)

// mailBlocklists answer questions about domains with codes in 127.0.0.0/8.
var mailBlocklists = []domain.Name{
	"spamhaus.org", "spamhaus.net", "surbl.org", "uribl.com", "dnswl.org", "rspamd.com", "spameatingmonkey.net", "msbl.org",
}

// isBlocklistQuery reports whether a query looks like a mail server's to a
// blocklist: a reversed address before a zone, or a name in a known list's zone.
func isBlocklistQuery(name domain.Name, kind uint16) bool {
	return kind == dns.TypeA && (zoneAfterAddress(name) != "" || isInKnownBlocklist(name))
}

func isInKnownBlocklist(name domain.Name) bool {
	return slices.ContainsFunc(mailBlocklists, name.Under)
}

// zoneAfterAddress returns what follows four short labels of hexadecimal digits,
// which begin a reversed address of either family, or else nothing.
func zoneAfterAddress(name domain.Name) domain.Name {
	for range net.IPv4len {
		end := strings.IndexByte(string(name[:min(len(name), len("255."))]), '.')
		if end < 0 || strings.ContainsFunc(string(name[:end]), isNoHexDigit) {
			return ""
		}
		name = name[end+1:]
	}
	return name
}

func isNoHexDigit(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }

// isNoBlocklistCode reports whether addr is anything but a blocklist's answer (RFC 5782).
func isNoBlocklistCode(addr netip.Addr) bool {
	return !addr.Is4() || !addr.IsLoopback() || addr == localhost
}

// impostors remembers the zones in which a name like a blocklist query has led
// to a real host. A page from there could rebind to the codes, which reach the
// device itself. It is a set of hash bits, so a flood cannot make it forget.
type impostors struct {
	seed maphash.Seed
	bits [1 << 14]atomic.Uint32
}

func (m *impostors) bitOf(zone domain.Name) (word *atomic.Uint32, mask uint32) {
	hash := maphash.String(m.seed, string(zone))
	return &m.bits[hash/32%uint64(len(m.bits))], 1 << (hash % 32)
}

// note learns from any answer.
func (m *impostors) note(name domain.Name, addrs []netip.Addr) {
	if zone := zoneAfterAddress(name); zone != "" && slices.ContainsFunc(addrs, netip.Addr.IsGlobalUnicast) {
		word, mask := m.bitOf(zone)
		word.Or(mask)
	}
}

func (m *impostors) covers(name domain.Name) bool {
	word, mask := m.bitOf(zoneAfterAddress(name))
	return word.Load()&mask != 0 && !isInKnownBlocklist(name)
}
