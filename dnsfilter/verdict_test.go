package dnsfilter

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"phishguard/internal/weburl"
	"phishguard/policy"
)

func TestABlockCoversEveryTypeAndSaysWhy(t *testing.T) {
	t.Parallel()
	r := startRig(t, "bad.example 60 A 203.0.113.7")
	for _, kind := range []string{"A", "AAAA", "HTTPS", "SVCB", "MX", "TXT", "ANY"} {
		reply := r.ask("www.bad.example " + kind + " +dnssec")
		equal(t, kind, summary(reply), "NXDOMAIN")
		if soa, ok := reply.Ns[0].(*dns.SOA); !ok || soa.Hdr.Ttl > 10 || soa.Minttl > 10 || reply.AuthenticatedData {
			t.Errorf("%s: %v", kind, reply)
		}
		if reason := extendedError(reply); reason.InfoCode != dns.ExtendedErrorCodeBlocked || !strings.Contains(reason.ExtraText, "phish") {
			t.Errorf("%s: the reason is %v", kind, reason)
		}
	}
	equal(t, "upstream queries", r.upstream.Total(), 0)
}

func TestWhatANameLeadsToIsJudged(t *testing.T) {
	t.Parallel()
	r := startRig(t, "front.example 60 CNAME middle.example.", "middle.example 60 CNAME Cdn.BAD.example.", "cdn.bad.example 60 A 203.0.113.7",
		"listed.example 60 A 203.0.113.66", "listed.example 60 AAAA ::ffff:203.0.113.66",
		"hinted.example 60 HTTPS 1 . ipv4hint=203.0.113.66", "aliased.example 60 HTTPS 0 bad.example.",
		"odd.example 60 CNAME .")
	r.configure(listsOnly, "rebinding_protection: false")
	r.expect(map[string]string{
		"front.example": "NXDOMAIN", "front.example HTTPS": "NXDOMAIN", "listed.example": "NXDOMAIN", "listed.example AAAA": "NXDOMAIN",
		"hinted.example HTTPS": "NXDOMAIN", "aliased.example HTTPS": "NXDOMAIN", "odd.example CNAME": "NOERROR CNAME .",
	})
	if reason := extendedError(r.ask("front.example +edns")).ExtraText; !strings.Contains(reason, "cdn.bad.example") {
		t.Errorf("the reason %q does not name the hop", reason)
	}
	r.configure(listsOnly + "    allow: [front.example]")
	r.expect(map[string]string{
		"front.example":  "NOERROR CNAME middle.example. CNAME Cdn.BAD.example. A 203.0.113.7",
		"middle.example": "NXDOMAIN",
	})
}

func TestOddNamesNeitherHideNorBreak(t *testing.T) {
	t.Parallel()
	r := startRig(t, ". 60 NS root.example.", `bad\.example.example 60 A 203.0.113.7`, `printer\001one.example 60 A 203.0.113.7`)
	r.expect(map[string]string{
		". NS": "NOERROR NS root.example.", `bad\.example.example`: shopAnswer, `printer\001one.example`: shopAnswer,
	})
	for _, name := range []string{`a\.b.bad.example`, `\000\255.bad.example`, "*.bad.example", strings.Repeat("a.", 121) + "bad.example"} {
		equal(t, name, extendedError(r.ask(name+" +edns")).InfoCode, dns.ExtendedErrorCodeBlocked)
	}
}

func TestAWarningPointsAtThePageUntilTheUserContinues(t *testing.T) {
	t.Parallel()
	r := startRig(t, "rumoured.example 60 A 203.0.113.7", "rumoured.example 60 AAAA 2001:db8::7",
		"rumoured.example 60 HTTPS 1 . alpn=h2", "rumoured.example 60 MX 10 mail.example.")
	r.expect(map[string]string{
		"rumoured.example": "NOERROR A " + pageAddress, "rumoured.example AAAA": "NOERROR", "rumoured.example HTTPS": "NOERROR",
		"rumoured.example MX": "NOERROR MX 10 mail.example.", "phishguard.internal": "NOERROR A " + pageAddress,
	})
	equal(t, "the TTL", r.ask("rumoured.example").Answer[0].Header().Ttl, 10)
	r.options.Engine.Continue(policy.Client{Addr: netip.MustParseAddr("127.0.0.1")}, weburl.Host{Name: "rumoured.example"})
	r.expect(map[string]string{"rumoured.example": shopAnswer})
	equal(t, "the TTL under a continue", r.ask("rumoured.example").Answer[0].Header().Ttl, 10)
	equal(t, "another device", summary(r.askFrom(neighbour, "rumoured.example")), "NOERROR A "+pageAddress)
	equal(t, "with no page in reach", summary(r.askFrom(television, "rumoured.example MX")), "NXDOMAIN")
}

func TestBlockAnswers(t *testing.T) {
	t.Parallel()
	r := newRig(t, "bad.example 60 A 203.0.113.7")
	r.configure(listsOnly + "    block_answer: \"null\"").expect(map[string]string{
		"bad.example": "NOERROR A 0.0.0.0", "bad.example AAAA": "NOERROR AAAA ::", "bad.example HTTPS": "NOERROR",
	})
	r.configure(listsOnly + "    block_answer: page").expect(map[string]string{"bad.example": "NOERROR A " + pageAddress, "bad.example MX": "NOERROR"})
	r.configure(listsOnly + "    mode: monitor").expect(map[string]string{"bad.example": shopAnswer})
}

func TestOnlyQueriesThatLeadToAConnectionAreScored(t *testing.T) {
	t.Parallel()
	r := newRig(t, lookalike+" 60 A 203.0.113.7", lookalike+" 60 TXT hello", "*."+lookalike+" 60 A 203.0.113.7",
		"wikipedia.org 60 CNAME "+lookalike+".").configure("")
	// The last one only looks like a mail server's query to a blocklist.
	for _, text := range []string{lookalike + " A", lookalike + " AAAA", lookalike + " HTTPS", "1.2.3.4." + lookalike} {
		if reply := r.ask(text + " +edns"); extendedError(reply).ExtraText == "" || summary(reply) == shopAnswer {
			t.Errorf("%s was not stopped: %v", text, reply)
		}
	}
	r.expect(map[string]string{lookalike + " TXT": `NOERROR TXT "hello"`, "wikipedia.org": "NOERROR CNAME " + lookalike + ". A 203.0.113.7"})
}

func TestBypassNamesAreAnsweredLocally(t *testing.T) {
	t.Parallel()
	r := newRig(t, "use-application-dns.net 60 A 203.0.113.7", "mask.icloud.com 60 A 203.0.113.7", "_dns.resolver.arpa 60 SVCB 1 dns.example.")
	// One of them is listed too, and must still get the answer that its device looks for.
	for _, answer := range []string{"nxdomain", `"null"`, "page"} {
		r.configure(listsOnly + "    block_answer: " + answer).expect(map[string]string{
			"use-application-dns.net": "NXDOMAIN", "mask.icloud.com": "NXDOMAIN", "MASK-h2.icloud.com": "NXDOMAIN",
			"mask.icloud.com HTTPS": "NXDOMAIN", "_dns.resolver.arpa SVCB": "NOERROR",
		})
	}
	equal(t, "upstream queries", r.upstream.Total(), 0)
	r.configure(listsOnly + "    allow: [mask.icloud.com]\n  - {name: free, stop_bypass: false}\nnetworks: [{clients: [" + neighbour + "], policy: free}]")
	equal(t, "under another policy", summary(r.askFrom(neighbour, "use-application-dns.net")), shopAnswer)
	r.expect(map[string]string{"use-application-dns.net": "NXDOMAIN", "mask.icloud.com": shopAnswer})
}

const strictPolicy = listsOnly + "  - {name: strict, block: [shop.example]}\n"

func TestOneNetworksVerdictNeverReachesAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop).configure(strictPolicy + `networks: [{clients: [` + neighbour + `, "02:00:00:00:00:01"], policy: strict}]`)
	for range 2 {
		equal(t, "by address", summary(r.askFrom(neighbour, "shop.example")), "NXDOMAIN")
		equal(t, "by MAC", summary(r.askFrom(phone, "shop.example")), "NXDOMAIN")
		equal(t, "by default", summary(r.ask("shop.example")), shopAnswer)
	}
}

func subnet(text string) dns.EDNS0 {
	prefix := netip.MustParsePrefix(text)
	option := &dns.EDNS0_SUBNET{Code: dns.EDNS0SUBNET, Family: 2, SourceNetmask: uint8(prefix.Bits()), Address: prefix.Addr().AsSlice()}
	if prefix.Addr().Is4() {
		option.Family = 1
	}
	return option
}

func TestOnlyATrustedForwarderNamesTheClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop).configure(strictPolicy+`networks: [{clients: [192.168.7.0/24, "fd00::/64", "02:00:00:00:00:01"], policy: strict}]`,
		"trusted_forwarders: ["+neighbour+"]")
	for name, option := range map[string]dns.EDNS0{
		"IPv4":          subnet("192.168.7.9/32"),
		"IPv6":          subnet("fd00::9/128"),
		"MAC":           &dns.EDNS0_LOCAL{Code: 65001, Data: net.HardwareAddr{2, 0, 0, 0, 0, 1}},
		"MAC as text":   &dns.EDNS0_LOCAL{Code: 65073, Data: []byte("02:00:00:00:00:01")},
		"MAC in base64": &dns.EDNS0_LOCAL{Code: 65073, Data: []byte("AgAAAAAB")},
	} {
		equal(t, name+" from the forwarder", summary(r.askFrom(neighbour, "shop.example", option)), "NXDOMAIN")
		equal(t, name+" from another", summary(r.ask("shop.example", option)), shopAnswer)
		equal(t, name+" from a stranger", summary(r.askFrom(stranger, "shop.example", option)), "REFUSED")
	}
	equal(t, "a subnet, which is no device", summary(r.askFrom(neighbour, "shop.example", subnet("192.168.7.0/24"))), shopAnswer)
}

func TestRebindingProtection(t *testing.T) {
	t.Parallel()
	r := newRig(t,
		"lan.example 60 A 192.168.1.1", "lan.example 60 AAAA fd00::1", "self.example 60 A 127.0.0.1", "self.example 60 AAAA ::1",
		"zero.example 60 A 0.0.0.0", "zero.example 60 AAAA ::ffff:10.0.0.1", "carrier.example 60 A 100.64.0.1",
		"mixed.example 60 A 10.0.0.1", "mixed.example 60 A 203.0.113.7", "bench.example 60 A 198.18.0.1",
		"hint.example 60 HTTPS 1 . ipv4hint=192.168.1.1", "hint.example 60 HTTPS 2 . ipv6hint=fe80::1", "hint.example 60 HTTPS 3 . ipv4hint=203.0.113.7",
		"via.example 60 CNAME a.plex.direct.", "a.plex.direct 60 A 192.168.1.9", "vpn.office.example 60 A 10.0.0.1",
		"2.0.0.127.list.example 60 A 127.0.0.2", "spam.example.dbl.spamhaus.org 60 A 127.0.1.2",
		"1.1.1.1.trick.example 60 A 192.168.1.1", "2.2.2.2.trick.example 60 A 127.0.0.1",
	).configure(listsOnly, "rebinding_except: [office.example]")
	r.expect(map[string]string{
		"lan.example": "NOERROR", "lan.example AAAA": "NOERROR", "self.example": "NOERROR", "self.example AAAA": "NOERROR",
		"zero.example": "NOERROR", "zero.example AAAA": "NOERROR", "carrier.example": "NOERROR",
		"mixed.example": shopAnswer, "bench.example": "NOERROR A 198.18.0.1",
		"hint.example HTTPS": `NOERROR HTTPS 3 . ipv4hint="203.0.113.7"`,
		"via.example":        "NOERROR", "a.plex.direct": "NOERROR A 192.168.1.9", "vpn.office.example": "NOERROR A 10.0.0.1",
		"2.0.0.127.list.example": "NOERROR A 127.0.0.2", "spam.example.dbl.spamhaus.org": "NOERROR A 127.0.1.2",
		"1.1.1.1.trick.example": "NOERROR", "2.2.2.2.trick.example": "NOERROR",
	})
	if reason := extendedError(r.ask("lan.example +edns")).ExtraText; !strings.Contains(reason, "dns.rebinding_except") {
		t.Errorf("the reason is %q", reason)
	}
	r.configure(listsOnly, "rebinding_protection: false").expect(map[string]string{"lan.example": "NOERROR A 192.168.1.1"})
}

func TestRebindingProtectionCoversTheAddressesBesideAnHTTPSRecord(t *testing.T) {
	t.Parallel()
	r := startRig(t, "shop.example 60 HTTPS 1 inner.example.")
	r.upstream.Tamper(func(_, reply *dns.Msg) *dns.Msg {
		// Where OPT stands among them is up to the server.
		reply.Extra = append([]dns.RR{record("inner.example 60 A 192.168.1.1")}, append(reply.Extra, record("inner.example 60 A 10.0.0.1"))...)
		return reply
	})
	reply := r.ask("shop.example HTTPS")
	equal(t, "the answer", summary(reply), "NOERROR HTTPS 1 inner.example.")
	equal(t, "additional records", len(reply.Extra), 0)
}

func TestASiteCannotRebindByPassingForABlocklist(t *testing.T) {
	t.Parallel()
	r := startRig(t, "1.2.3.4.trick.example 0 A 203.0.113.7", "1.2.3.4.six.example 0 AAAA 2001:db8::7", "1.2.3.4.six.example 0 A 127.0.0.2")
	r.expect(map[string]string{"1.2.3.4.trick.example": shopAnswer, "1.2.3.4.six.example AAAA": "NOERROR AAAA 2001:db8::7"})
	r.upstream.Set(t, "1.2.3.4.trick.example 0 A 127.0.0.2", "1.2.3.4.zen.spamhaus.org 0 A 127.0.0.2")
	r.configure(listsOnly, "cache_size: 1MiB").expect(map[string]string{
		"1.2.3.4.trick.example": "NOERROR", "1.2.3.4.six.example": "NOERROR", "1.2.3.4.zen.spamhaus.org": "NOERROR A 127.0.0.2",
	})
}

func TestAMailServersBlocklistQueryIsNotScored(t *testing.T) {
	t.Parallel()
	listed, clean := "9.113.0.203."+lookalike, "8.113.0.203."+lookalike
	r := newRig(t, listed+" 60 A 127.0.0.2").configure("")
	r.expect(map[string]string{listed: "NOERROR A 127.0.0.2"})
	reply := r.ask(clean + " +edns")
	equal(t, "an address that is not listed", summary(reply)+extendedError(reply).ExtraText, "NXDOMAIN")
}

func TestECHIsRemovedOnlyWhereTLSIsIntercepted(t *testing.T) {
	t.Parallel()
	const (
		intercepting = "\nproxy: {transparent_listen: [\"127.0.0.1:3129\"]}"
		whole        = `NOERROR HTTPS 1 . mandatory="alpn,ech" alpn="h2" ech="AAEC"`
	)
	r := startRig(t, "shop.example 60 HTTPS 1 . mandatory=alpn,ech alpn=h2 ech=AAEC", "only.example 60 SVCB 1 . mandatory=ech ech=AAEC")
	r.expect(map[string]string{"shop.example HTTPS": whole})
	r.configure(listsOnly + intercepting).expect(map[string]string{
		"shop.example HTTPS": `NOERROR HTTPS 1 . mandatory="alpn" alpn="h2"`, "only.example SVCB": "NOERROR SVCB 1 .",
	})
	r.configure(listsOnly + "    mode: monitor" + intercepting).expect(map[string]string{"shop.example HTTPS": whole})
}
