package dnsfilter

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/testkit"
)

func recordsKey(lines ...string) string { return `records: ['` + strings.Join(lines, `', '`) + `']` }

func TestLocalRecords(t *testing.T) {
	t.Parallel()
	r := newRig(t).configure("", recordsKey(
		"192.168.1.5 NAS.lan nas # the store", "fd00::5 nas.lan", "files.lan CNAME nas.lan", "*.apps.lan 5 A 192.168.1.6",
		"_ldap._tcp.dir.lan SRV 0 0 389 nas.lan", `note.lan. IN TXT "a # b"`, "192.168.1.7 "+lookalike, "nas.lan A 192.168.1.5",
	))
	r.expect(map[string]string{
		"nas.lan": "NOERROR A 192.168.1.5", "NAS": "NOERROR A 192.168.1.5", "nas.lan AAAA": "NOERROR AAAA fd00::5", "nas.lan MX": "NOERROR",
		"files.lan": "NOERROR CNAME nas.lan. A 192.168.1.5", "a.b.apps.lan": "NOERROR A 192.168.1.6",
		"_ldap._tcp.dir.lan SRV": "NOERROR SRV 0 0 389 nas.lan.", "dir.lan": "NOERROR", "note.lan TXT": `NOERROR TXT "a # b"`,
		"5.1.168.192.in-addr.arpa PTR": "NOERROR PTR nas.lan.", lookalike: "NOERROR A 192.168.1.7", lookalike + " HTTPS": "NOERROR",
		"localhost": "NOERROR A 127.0.0.1", "app.localhost AAAA": "NOERROR AAAA ::1",
	})
	equal(t, "upstream queries", r.upstream.Total(), 0)
}

func TestALocalAliasLeadsOutWithoutItsNameLeaving(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop).configure(listsOnly, recordsKey("out.lan 0 CNAME shop.example", "trap.lan CNAME bad.example", "lost.lan CNAME nowhere.lan"))
	r.expect(map[string]string{
		"out.lan": "NOERROR CNAME shop.example. A 203.0.113.7", "trap.lan": "NXDOMAIN", "lost.lan": "NXDOMAIN CNAME nowhere.lan.",
	})
	equal(t, "prefetches of a local name", valueOf(r.metrics.prefetches), 0)
	r.pass(55 * time.Second)
	r.ask("out.lan")
	testkit.Eventually(t, "the target's prefetch", func() bool { return r.upstream.Queries("shop.example") > 1 })
	equal(t, "upstream queries for the local name", r.upstream.Queries("out.lan"), 0)
}

func TestABadRecordIsRefusedWithWhatToWrite(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"", "nas.lan", "192.168.1.5", "nas.lan 192.168.1.5", "nas.lan A", "nas.lan A 300.1.1.1", "nas.lan CH A 192.168.1.5",
		"$INCLUDE other.zone", "$GENERATE 1-9 n$ A 10.0.0.$", "a.lan A 10.0.0.1\nb.lan A 10.0.0.2", "10.0.0.1 a..lan", `nas.lan A \# 0`,
		`nas.lan CNAME \# 0`, "nas.lan OPT", `nas.lan TYPE41 \# 4 000a0000`, "nas.lan HTTPS 1 . port=1 port=2", "nas.lan DS 1 13 2 zz",
	} {
		if err := CheckRecord(line); !errors.Is(err, errRecordSyntax) {
			t.Errorf("%q: got %v", line, err)
		}
	}
}

func TestLocalNamesNeverGoToAPublicUpstream(t *testing.T) {
	t.Parallel()
	r := newRig(t, "com 60 NS a.example.", "7.113.0.203.in-addr.arpa 60 PTR shop.example.").configure("", "search_domains: [office.example]")
	want := map[string]string{"lan SOA": "NOERROR", "com": "NOERROR"}
	for _, name := range []string{"wpad", "nas.lan", "tv.local", "a.home.arpa", "a.internal", "pc.office.example", lookalike + ".office.example"} {
		want[name] = "NXDOMAIN"
	}
	for _, addr := range []string{"10.1.2.3", "172.31.0.1", "192.168.1.9", "169.254.1.1", "100.127.0.1", "fd12::1", "febf::1"} {
		want[string(reverseName(netip.MustParseAddr(addr)))+" PTR"] = "NXDOMAIN"
	}
	r.expect(want)
	equal(t, "upstream queries", r.upstream.Total(), 0)
	r.expect(map[string]string{"com NS": "NOERROR NS a.example.", "7.113.0.203.in-addr.arpa PTR": "NOERROR PTR shop.example."})
	r.ask("1.0.32.172.in-addr.arpa PTR")
	equal(t, "queries just outside a private range", r.upstream.Queries("1.0.32.172.in-addr.arpa"), 1)
}

func TestForwardedZones(t *testing.T) {
	t.Parallel()
	const host = "paypa1-login.corp.example.com"
	directory := testkit.NewResolver(t, "dc1.corp.example.com 60 A 10.0.0.10", host+" 60 A 10.0.0.11",
		"_ldap._tcp.corp.example.com 60 SRV 0 100 389 dc1.corp.example.com.", "10.0.0.10.in-addr.arpa 60 PTR dc1.corp.example.com.")
	router := testkit.NewResolver(t, "nas 60 A 192.168.1.5", "nas.lan 60 A 192.168.1.5", "pc.lab.corp.example.com 60 A 192.168.1.6")
	r := newRig(t).configure("", fmt.Sprintf(
		"forward: [{zones: [Corp.Example.com], networks: [10.0.0.0/23], upstreams: [%q]}, {zones: [lan, lab.corp.example.com], upstreams: [%q]}]",
		directory.Addr, router.Addr))
	r.expect(map[string]string{
		"DC1.corp.example.com": "NOERROR A 10.0.0.10", host: "NOERROR A 10.0.0.11", "www.shop.example.corp.example.com": "NXDOMAIN",
		"_ldap._tcp.corp.example.com SRV": "NOERROR SRV 0 100 389 dc1.corp.example.com.",
		"10.0.0.10.in-addr.arpa PTR":      "NOERROR PTR dc1.corp.example.com.",
		"1.1.0.10.in-addr.arpa PTR":       "NXDOMAIN", "1.2.0.10.in-addr.arpa PTR": "NXDOMAIN",
		"nas": "NOERROR A 192.168.1.5", "nas.lan": "NOERROR A 192.168.1.5", "pc.lab.corp.example.com": "NOERROR A 192.168.1.6",
	})
	equal(t, "queries at the range's end", directory.Queries("1.1.0.10.in-addr.arpa"), 1)
	equal(t, "queries past its end", directory.Queries("1.2.0.10.in-addr.arpa"), 0)
	name, err := r.ReverseName(t.Context(), netip.MustParseAddr("10.0.0.10"))
	equal(t, "ReverseName", fmt.Sprint(name, " ", err), "dc1.corp.example.com <nil>")
	_, err = r.ReverseName(t.Context(), netip.MustParseAddr("203.0.113.7"))
	equal(t, "a public address has no name", errors.Is(err, ErrNoSuchHost), true)

	directory.Tamper(answerWith(dns.RcodeRefused))
	r.expect(map[string]string{"dc2.corp.example.com": "SERVFAIL"})
	equal(t, "public queries", r.upstream.Total(), 0)
}

// sendBack makes a mock pass every query on to the rig, as a router does with names that it lacks.
func sendBack(router *testkit.Resolver, r *rig) {
	router.Tamper(func(query, _ *dns.Msg) *dns.Msg {
		reply, _, _ := (&dns.Client{Timeout: 5 * time.Second}).Exchange(query, r.address)
		return reply
	})
}

func TestALoopIsBoundedReportedAndCutShort(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ first, second, key, want string }{
		{"one.example", "two.example", "dns.upstreams", "SERVFAIL"},
		{"1.1.168.192.in-addr.arpa PTR", "2.1.168.192.in-addr.arpa PTR", "dns.forward[0]", "NXDOMAIN"},
		{"one", "two", "dns.forward[0]", "NXDOMAIN"},
	} {
		t.Run(c.first, func(t *testing.T) {
			t.Parallel()
			r, router := newRig(t), testkit.NewResolver(t)
			started := time.Now()
			r.now = func() time.Duration { return time.Since(started) }
			if c.key == "dns.upstreams" {
				r.configure(listsOnly, fmt.Sprintf("upstreams: [%q]", router.Addr))
			} else {
				r.configure(listsOnly, fmt.Sprintf("forward: [{zones: [lan], networks: [192.168.1.0/24], upstreams: [%q]}]", router.Addr))
			}
			sendBack(router, r)
			equal(t, "the first query", summary(r.ask(c.first)), "SERVFAIL")
			testkit.Eventually(t, "the warning", func() bool {
				return strings.Contains(fmt.Sprint(r.Problems()), "queries sent to "+c.key+" come back from 127.0.0.1")
			})
			equal(t, "the next query", summary(r.askFrom(neighbour, c.second)), c.want)
			if got := router.Total(); got > 9 { // two queries and a probe, with their resends
				t.Errorf("the router got %d queries", got)
			}
			equal(t, "public queries", r.upstream.Total(), 0)
		})
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	r := newRig(t, "www.example 60 CNAME bad.example.", "bad.example 60 AAAA 2001:db8::7", "bad.example 60 A 10.0.0.7", "mail.example 60 MX 1 a.example.")
	r.configure(listsOnly, recordsKey("192.168.1.5 nas.lan"))
	for name, want := range map[domain.Name]string{
		"www.example":  "[bad.example] [10.0.0.7 2001:db8::7] <nil>",
		"nas.lan":      "[] [192.168.1.5] <nil>",
		"mail.example": "[] [] looking up mail.example: no such host",
		"gone.example": "[] [] looking up gone.example: no such host",
	} {
		for range 2 {
			equal(t, string(name), fmt.Sprint(r.Resolve(t.Context(), name)), want)
		}
	}
	r.upstream.Tamper(answerWith(dns.RcodeServerFailure))
	if _, _, err := r.Resolve(t.Context(), "new.example"); err == nil || errors.Is(err, ErrNoSuchHost) {
		t.Errorf("a failure upstream gave %v", err)
	}
}

func TestReverseZones(t *testing.T) {
	for network, want := range map[string]string{
		"10.0.0.0/8":      "[10.in-addr.arpa]",
		"192.168.2.0/23":  "[2.168.192.in-addr.arpa 3.168.192.in-addr.arpa]",
		"192.168.1.6/31":  "[6.1.168.192.in-addr.arpa 7.1.168.192.in-addr.arpa]",
		"0.0.0.0/0":       "[in-addr.arpa]",
		"fe80::/10":       "[8.e.f.ip6.arpa 9.e.f.ip6.arpa a.e.f.ip6.arpa b.e.f.ip6.arpa]",
		"2001:db8:a::/48": "[a.0.0.0.8.b.d.0.1.0.0.2.ip6.arpa]",
	} {
		equal(t, network, fmt.Sprint(reverseZones(netip.MustParsePrefix(network))), want)
	}
}

func TestContains(t *testing.T) {
	local, err := NewLocalNames(config.DNS{Records: []string{"10.0.0.1 git.example.com"}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[domain.Name]bool{
		"nas": true, "a.lan": true, "git.example.com": true, "1.31.172.in-addr.arpa": true,
		"": false, "a.git.example.com": false, "a.plan": false, "lan.example.com": false, "1.32.172.in-addr.arpa": false,
	} {
		allocations := testing.AllocsPerRun(1, func() { equal(t, string(name), local.Contains(name), want) })
		equal(t, "allocations", allocations, 0)
	}
}
