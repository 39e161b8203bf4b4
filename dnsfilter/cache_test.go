package dnsfilter

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"

	"phishguard/internal/testkit"
)

func TestCaseIsIgnoredAndEchoed(t *testing.T) {
	t.Parallel()
	r := startRig(t, "api.example.com 60 A 203.0.113.7")
	for _, name := range []string{"ApI.Example.com.", "aPi.eXAMPLE.COM.", "api.example.com."} {
		reply := r.ask(name)
		equal(t, name, summary(reply), shopAnswer)
		equal(t, "the question", reply.Question[0].Name, name)
		equal(t, "the owner", reply.Answer[0].Header().Name, name)
	}
	equal(t, "upstream queries", r.upstream.Total(), 1)
	blocked := r.ask("WWW.Bad.Example")
	equal(t, "a listed name", summary(blocked)+" "+blocked.Question[0].Name, "NXDOMAIN WWW.Bad.Example.")
}

func TestAPlainClientGetsNoUncheckedDataAndNoSignatures(t *testing.T) {
	t.Parallel()
	signature := record("shop.example 60 RRSIG A 13 2 60 20400101000000 20200101000000 1234 shop.example. c2lnbmF0dXJl")
	r := startRig(t, shop, "bogus.example 60 A 203.0.113.9")
	r.upstream.Tamper(func(query, reply *dns.Msg) *dns.Msg {
		if query.Question[0].Name == "bogus.example." && !query.CheckingDisabled {
			reply.Rcode, reply.Answer = dns.RcodeServerFailure, nil
			reply.IsEdns0().Option = []dns.EDNS0{&dns.EDNS0_EDE{InfoCode: dns.ExtendedErrorCodeDNSBogus}}
		} else if query.IsEdns0().Do() {
			reply.Answer = append(reply.Answer, signature)
		}
		return reply
	})
	r.expect(map[string]string{
		"bogus.example +cd":    "NOERROR A 203.0.113.9",
		"shop.example +dnssec": summary(&dns.Msg{Answer: []dns.RR{record(shop), signature}}),
	})
	r.expect(map[string]string{"bogus.example": "SERVFAIL", "shop.example": shopAnswer, "shop.example +edns": shopAnswer})
	equal(t, "the upstream's reason", extendedError(r.ask("bogus.example +edns")).InfoCode, dns.ExtendedErrorCodeDNSBogus)
}

func TestEverySectionAgesAndOPTIsMadeForEachReply(t *testing.T) {
	t.Parallel()
	r := startRig(t, shop)
	r.upstream.Tamper(func(_, reply *dns.Msg) *dns.Msg {
		reply.IsEdns0().Option = []dns.EDNS0{&dns.EDNS0_NSID{Code: dns.EDNS0NSID, Nsid: "abcd"}}
		reply.Ns = []dns.RR{record("shop.example 300 NS ns.shop.example.")}
		reply.Extra = slices.Insert(reply.Extra, 0, record("ns.shop.example 200 A 203.0.113.53"))
		return reply
	})
	r.ask("shop.example +edns")
	r.pass(10 * time.Second)
	plain := r.ask("shop.example")
	var ttls []uint32
	for _, record := range slices.Concat(plain.Answer, plain.Ns, plain.Extra) {
		ttls = append(ttls, record.Header().Ttl)
	}
	equal(t, "TTLs, and no OPT", fmt.Sprint(ttls), "[50 290 190]")
	opt := r.ask("shop.example +edns").IsEdns0()
	if opt == nil || opt.Hdr.Ttl != 0 || opt.UDPSize() != 1232 || len(opt.Option) > 0 {
		t.Errorf("OPT is %v", opt)
	}
	equal(t, "upstream queries", r.upstream.Total(), 1)
}

func TestHowLongAnAnswerIsKept(t *testing.T) {
	t.Parallel()
	const soa = "example %d SOA ns.example. admin.example. 1 2 3 4 %d"
	for name, c := range map[string]struct {
		rcode             int
		answer, authority string
		seconds           time.Duration
	}{
		"NXDOMAIN, by the SOA's minimum": {dns.RcodeNameError, "", fmt.Sprintf(soa, 300, 40), 40},
		"no data, by the SOA's TTL":      {dns.RcodeSuccess, "", fmt.Sprintf(soa, 20, 300), 20},
		"NXDOMAIN, capped":               {dns.RcodeNameError, "", fmt.Sprintf(soa, 86400, 86400), 900},
		"NXDOMAIN behind a CNAME":        {dns.RcodeNameError, "a.example 5 CNAME b.example.", fmt.Sprintf(soa, 60, 60), 5},
		"NXDOMAIN without a SOA":         {dns.RcodeNameError, "", "", 0},
		"a referral":                     {dns.RcodeSuccess, "", "example 60 NS ns.example.", 0},
		"a failure":                      {dns.RcodeServerFailure, "", fmt.Sprintf(soa, 60, 60), 0},
		"a week, capped":                 {dns.RcodeSuccess, "a.example 604800 A 203.0.113.7", "", 86400},
		"a TTL of zero":                  {dns.RcodeSuccess, "a.example 0 A 203.0.113.7", "", 0},
		"a TTL with its top bit set":     {dns.RcodeSuccess, "a.example 2147483648 A 203.0.113.7", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).configure(listsOnly, "serve_stale: off")
			section := func(line string) []dns.RR {
				return slices.DeleteFunc([]dns.RR{record(line)}, func(parsed dns.RR) bool { return parsed == nil })
			}
			r.upstream.Tamper(func(_, reply *dns.Msg) *dns.Msg {
				reply.Rcode, reply.Answer, reply.Ns = c.rcode, section(c.answer), section(c.authority)
				return reply
			})
			equal(t, "the response code", r.ask("a.example").Rcode, c.rcode)
			if c.seconds > 0 {
				early := c.seconds * time.Second * 8 / 10 // before a prefetch is due
				r.pass(early)
				r.ask("a.example")
				r.pass(c.seconds*time.Second - early)
			}
			equal(t, "upstream queries in its life", r.upstream.Total(), 1)
			r.ask("a.example")
			equal(t, "answers from upstream after it", valueOf(r.metrics.queries[overUDP][fromUpstream])+valueOf(r.metrics.queries[overUDP][failed]), 2)
		})
	}
}

func TestAStaleAnswerStandsInForAFailure(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]func(*rig){
		"slow":     func(r *rig) { r.hold("example") },
		"SERVFAIL": func(r *rig) { r.upstream.Tamper(answerWith(dns.RcodeServerFailure)) },
		"REFUSED":  func(r *rig) { r.upstream.Tamper(answerWith(dns.RcodeRefused)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRig(t, shop, "moved.example 60 CNAME shop.example.")
			r.expect(map[string]string{"shop.example": shopAnswer, "moved.example": "NOERROR CNAME shop.example. A 203.0.113.7"})
			trouble(r)
			r.pass(time.Hour)
			reply := r.ask("shop.example +edns")
			equal(t, "the answer", summary(reply), shopAnswer)
			equal(t, "its TTL", reply.Answer[0].Header().Ttl, 30)
			equal(t, "its reason", extendedError(reply).InfoCode, dns.ExtendedErrorCodeStaleAnswer)
			r.configure(listsOnly + "    block: [shop.example]")
			equal(t, "a stale chain that is now blocked", summary(r.ask("moved.example")), "NXDOMAIN")
		})
	}
}

func answerWith(rcode int) func(_, reply *dns.Msg) *dns.Msg {
	return func(_, reply *dns.Msg) *dns.Msg {
		reply.Rcode, reply.Answer, reply.Ns = rcode, nil, nil
		return reply
	}
}

func TestStaleAnswersEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop).configure(listsOnly, "serve_stale: 1h")
	r.ask("shop.example")
	r.upstream.Set(t, "shop.example 60 A 203.0.113.8")
	r.pass(time.Minute)
	testkit.Eventually(t, "the fresh answer", func() bool { return summary(r.ask("shop.example")) == "NOERROR A 203.0.113.8" })
	r.upstream.Tamper(answerWith(dns.RcodeServerFailure))
	r.pass(time.Hour + time.Minute)
	equal(t, "past serve_stale", summary(r.ask("shop.example")), "SERVFAIL")
}

func TestAnAnswerInUseIsFetchedBeforeItExpires(t *testing.T) {
	t.Parallel()
	r := startRig(t, shop)
	r.ask("shop.example")
	r.upstream.Set(t, "shop.example 60 A 203.0.113.8")
	release := r.hold("example")
	r.pass(53 * time.Second)
	r.ask("shop.example")
	equal(t, "prefetches before the last tenth", valueOf(r.metrics.prefetches), 0)
	r.pass(time.Second)
	r.expect(map[string]string{"shop.example": shopAnswer})
	equal(t, "prefetches", valueOf(r.metrics.prefetches), 1)
	release()
	testkit.Eventually(t, "the fresh answer", func() bool { return summary(r.ask("shop.example")) == "NOERROR A 203.0.113.8" })
	equal(t, "queries that waited", valueOf(r.metrics.queries[overUDP][fromUpstream]), 1)
}

func TestTheCacheKeepsToItsSizeAndKeepsWhatIsInUse(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, "*.many.example 60 A 203.0.113.9").configure(listsOnly, "cache_size: 8KiB")
	conn := r.dial("udp")
	for i := range 400 {
		roundTrip(t, conn, query("shop.example"))
		roundTrip(t, conn, query(fmt.Sprintf("n%d.many.example", i)))
	}
	if used := r.setup.Load().resolver.cache.Used(); used < 4<<10 || used > 8<<10 {
		t.Errorf("the cache holds %d bytes", used)
	}
	r.ask("n0.many.example")
	equal(t, "queries for the oldest name", r.upstream.Queries("n0.many.example"), 2)
	// A busy name still loses its slot when eight newer ones share its set.
	if got := r.upstream.Queries("shop.example"); got > 40 {
		t.Errorf("the name in use went upstream %d times in 400", got)
	}
}

func TestEqualQueriesInFlightAreMerged(t *testing.T) {
	t.Parallel()
	const clients = 50
	r := startRig(t, shop)
	release, conn := r.hold("example"), r.dial("tcp")
	for i := range clients {
		message := query([]string{"shop.example", "SHOP.example +edns"}[i%2])
		message.Id = uint16(i)
		must(t, conn.WriteMsg(message))
	}
	testkit.Eventually(t, "the queries to merge", func() bool { return valueOf(r.metrics.merged) == clients-1 })
	release()
	ids := map[uint16]bool{}
	for range clients {
		reply := read(t, conn)
		ids[reply.Id] = true
		equal(t, "the answer", summary(reply), shopAnswer)
		equal(t, "the question", reply.Question[0].Name, []string{"shop.example.", "SHOP.example."}[reply.Id%2])
	}
	equal(t, "distinct ids", len(ids), clients)
	if got := r.upstream.Total(); got > 3 { // one, and its resends
		t.Errorf("%d queries went upstream", got)
	}
}
