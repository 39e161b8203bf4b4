package dnsfilter

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/testkit"
)

func manyAddresses(name string, count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf("%s 60 A 198.18.%d.%d", name, i/256, i%256))
	}
	return lines
}

func TestOnlyUDPRepliesAreCut(t *testing.T) {
	t.Parallel()
	r := startRig(t, append(manyAddresses("medium.example", 40), manyAddresses("large.example", 1000)...)...)
	for _, c := range []struct {
		network, name string
		size          uint16 // 0 is no EDNS
		records       int    // 0 is truncated
	}{
		{"udp", "large.example", 4096, 0}, {"tcp", "large.example", 0, 1000}, {"tcp", "large.example", 512, 1000},
		{"udp", "medium.example", 0, 0}, {"udp", "medium.example", 100, 0}, {"udp", "medium.example", 600, 0},
		{"udp", "medium.example", 1232, 40}, {"tcp", "medium.example", 0, 40},
	} {
		message := query(c.name)
		if c.size > 0 {
			message.SetEdns0(c.size, false)
		}
		reply := roundTrip(t, dial(t, c.network, "127.0.0.1", r.address), message)
		equal(t, fmt.Sprint(c), fmt.Sprint(len(reply.Answer), reply.Truncated, reply.IsEdns0() != nil), fmt.Sprint(c.records, c.records == 0, c.size > 0))
	}
	equal(t, "upstream queries, one over UDP and one over TCP", r.upstream.Queries("large.example"), 2)
}

func TestAReplyThatStaysTruncatedIsNotCached(t *testing.T) {
	t.Parallel()
	r := startRig(t, shop)
	r.upstream.Tamper(func(_, reply *dns.Msg) *dns.Msg { reply.Truncated = true; return reply })
	r.expect(map[string]string{"shop.example": "SERVFAIL"})
	r.upstream.Tamper(nil)
	r.expect(map[string]string{"shop.example": shopAnswer})
}

func TestPipelinedQueriesDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	const count = 3 * maxPipelined
	r := startRig(t, "*.example 60 A 203.0.113.7")
	release, conn := r.hold("slow.example"), r.dial("tcp")
	frames := wire.Frame(pack(t, query("slow.example")))
	for i := range count {
		frames = append(frames, wire.Frame(pack(t, query(fmt.Sprintf("n%d.%s", i, []string{"example", "bad.example"}[i%2]))))...)
	}
	for piece := range slices.Chunk(frames, 1001) { // frames end anywhere
		_, err := conn.Conn.Write(piece)
		must(t, err)
	}
	must(t, conn.Conn.(*net.TCPConn).CloseWrite())
	got := map[string]int{}
	for range count {
		got[summary(read(t, conn))]++
	}
	equal(t, "the replies", fmt.Sprint(got), fmt.Sprint(map[string]int{shopAnswer: count / 2, "NXDOMAIN": count / 2}))
	release()
	equal(t, "the last reply", read(t, conn).Question[0].Name, "slow.example.")
	_, err := conn.ReadMsg()
	equal(t, "the end", err, io.EOF)
}

func TestQueriesThatAreTurnedAway(t *testing.T) {
	t.Parallel()
	r := startRig(t, shop)
	ofType := func(kind uint16) func(*dns.Msg) { return func(m *dns.Msg) { m.Question[0].Qtype = kind } }
	for name, c := range map[string]struct {
		change func(*dns.Msg)
		rcode  int
	}{
		"no question":     {func(m *dns.Msg) { m.Question = nil }, dns.RcodeFormatError},
		"two questions":   {func(m *dns.Msg) { m.Question = append(m.Question, m.Question...) }, dns.RcodeFormatError},
		"two OPT records": {func(m *dns.Msg) { m.SetEdns0(1232, false).SetEdns0(1232, false) }, dns.RcodeFormatError},
		"EDNS version 1":  {func(m *dns.Msg) { m.SetEdns0(1232, false).IsEdns0().SetVersion(1) }, dns.RcodeBadVers},
		"an update":       {func(m *dns.Msg) { m.Opcode = dns.OpcodeUpdate }, dns.RcodeNotImplemented},
		"class CHAOS":     {func(m *dns.Msg) { m.Question[0].Qclass = dns.ClassCHAOS }, dns.RcodeRefused},
		"a zone transfer": {ofType(dns.TypeAXFR), dns.RcodeRefused},
		// Upstreams reject these, which would count against their health.
		"type 0": {ofType(0), dns.RcodeRefused}, "type OPT": {ofType(dns.TypeOPT), dns.RcodeRefused},
		"type TSIG": {ofType(dns.TypeTSIG), dns.RcodeRefused}, "type MAILA": {ofType(dns.TypeMAILA), dns.RcodeRefused},
	} {
		for _, network := range []string{"udp", "tcp"} {
			message := query("shop.example")
			c.change(message)
			equal(t, name+" over "+network, roundTrip(t, r.dial(network), message).Rcode, c.rcode)
		}
	}
	equal(t, "upstream queries", r.upstream.Total(), 0)
}

func TestAStrangerGetsOneRefusal(t *testing.T) {
	t.Parallel()
	r := startRig(t, shop)
	r.ask("shop.example")
	equal(t, "over UDP", summary(r.askFrom(stranger, "shop.example")), "REFUSED")
	conn := dial(t, "tcp", stranger, r.address)
	equal(t, "over TCP", summary(roundTrip(t, conn, query("shop.example"))), "REFUSED")
	_, err := conn.ReadMsg()
	equal(t, "the end", err, io.EOF)
}

func TestDamagedPacketsStopNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop).configure("")
	random, sound := rand.New(rand.NewPCG(1, 2)), pack(t, query("shop.example +dnssec", subnet("10.0.0.1/32")))
	for _, network := range []string{"udp", "tcp"} {
		noisy := r.dial(network)
		go func() { _, _ = io.Copy(io.Discard, noisy.Conn) }()
		for i := range 1000 {
			packet := slices.Clone(sound)
			packet[random.IntN(len(packet))] = byte(random.Uint32())
			if i%2 == 0 {
				packet = packet[:random.IntN(len(packet))]
			}
			_, err := noisy.Write(packet)
			must(t, err)
			if i%50 == 49 {
				equal(t, "a sound query", summary(r.ask("shop.example")), shopAnswer)
			}
		}
	}
	// The header alone, which claims a question.
	conn := r.dial("udp")
	_, err := conn.Write(sound[:12])
	must(t, err)
	equal(t, "a bare header", summary(read(t, conn)), "FORMERR")
}

func TestRepliesLeaveFromTheAddressThatWasAsked(t *testing.T) {
	t.Parallel()
	for _, wildcard := range []string{"0.0.0.0", "::"} {
		t.Run(wildcard, func(t *testing.T) {
			r := newRig(t, shop)
			_, port, _ := net.SplitHostPort(r.address)
			dial(t, "udp", neighbour, r.address) // skips where there is no such address
			r.configure(listsOnly, fmt.Sprintf("listen: [%q]", net.JoinHostPort(wildcard, port)))
			// A connected socket takes no reply from another address.
			conn := dial(t, "udp", "127.0.0.1", net.JoinHostPort(neighbour, port))
			equal(t, "from upstream", summary(roundTrip(t, conn, query("shop.example"))), shopAnswer)
			equal(t, "from the cache", summary(roundTrip(t, conn, query("shop.example"))), shopAnswer)
		})
	}
}

func TestALinkLocalClientIsAnsweredFromTheAddressThatItAsked(t *testing.T) {
	if !testkit.Isolate(t) {
		return
	}
	for _, address := range []string{"fe80::1/64", "fe80::2/64", "fe80::3/64"} {
		testkit.Run(t, "ip", "address", "add", address, "dev", "lo", "nodad")
	}
	r := newRig(t, "*.example 60 A 203.0.113.7").configure(listsOnly+`networks: [{clients: ["fe80::/64"]}]`, `listen: ["[::]:53"]`)
	for _, asked := range []string{"1", "2"} {
		conn := dial(t, "udp", "fe80::3%lo", "[fe80::"+asked+"%lo]:53")
		equal(t, "from upstream", summary(roundTrip(t, conn, query("n"+asked+".example"))), shopAnswer)
		equal(t, "from the cache", summary(roundTrip(t, conn, query("n"+asked+".example"))), shopAnswer)
	}
	equal(t, "upstream queries", r.upstream.Total(), 2)
}

// brokenPages has a bug.
type brokenPages struct{ Pages }

func TestABugFailsOneQuery(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, "front.example 60 CNAME rumoured.example.")
	r.options.Pages, r.expectedPanics = brokenPages{}, 4
	r.configure(listsOnly).expect(map[string]string{"rumoured.example": "SERVFAIL", "front.example": "SERVFAIL", "shop.example": shopAnswer})
}

func TestAnOfficeBehindOneAddressIsNotLimited(t *testing.T) {
	t.Parallel()
	r := startRig(t, "*.example 60 A 203.0.113.7")
	conn := r.dial("udp")
	for burst := range 50 {
		for i := range 100 {
			must(t, conn.WriteMsg(query(fmt.Sprintf("n%d.example", (burst*100+i)%700))))
		}
		for range 100 {
			equal(t, "the answer", summary(read(t, conn)), shopAnswer)
		}
	}
}

func TestANoisyClientCannotStarveTheRest(t *testing.T) {
	t.Parallel()
	r := newRig(t, "*.example 60 A 203.0.113.7")
	r.waiting.each, r.waiting.total = 10, 15
	r.configure(listsOnly).ask("cached.example")
	release, noisy := r.hold("slow.example"), dial(t, "udp", neighbour, r.address)
	for i := range 30 {
		must(t, noisy.WriteMsg(query(fmt.Sprintf("n%d.slow.example +edns", i))))
	}
	for range 20 {
		equal(t, "a query past the limit", extendedError(read(t, noisy)).ExtraText, "too many queries are waiting")
	}
	equal(t, "its cached query", summary(r.askFrom(neighbour, "cached.example")), shopAnswer)
	equal(t, "another client", summary(r.ask("new.example")), shopAnswer)
	release()
	for range 10 {
		equal(t, "a query within the limit", summary(read(t, noisy)), shopAnswer)
	}
	testkit.Eventually(t, "its share to come back", func() bool { return summary(r.askFrom(neighbour, "later.example")) == shopAnswer })
}

func TestConnectionsAreLimitedForEachClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.connections.each = 1
	r.configure(listsOnly)
	first := dial(t, "tcp", neighbour, r.address)
	roundTrip(t, first, query("shop.example"))
	_, err := dial(t, "tcp", neighbour, r.address).ReadMsg()
	equal(t, "a connection past the limit", err, io.EOF)
	equal(t, "another client", summary(roundTrip(t, r.dial("tcp"), query("shop.example"))), shopAnswer)
	first.Close()
	testkit.Eventually(t, "its share to come back", func() bool { return r.connections.take(netip.MustParseAddr(neighbour)) })
}

func TestCachedAndBlockedQueriesAllocateNothing(t *testing.T) {
	r := newRig(t, shop, "shop.example 60 HTTPS 1 . alpn=h2 ipv4hint=203.0.113.7", "www.example 60 CNAME shop.example.",
		"front.example 60 CNAME bad.example.").configure("")
	x, out := r.newExchange(), make([]byte, 0, wire.UDPSize)
	from := origin{protocol: overUDP}
	from.Peer = netip.MustParseAddrPort("127.0.0.1:40000")
	for text, want := range map[string]string{
		"shop.example": shopAnswer, "WWW.example +dnssec": "NOERROR CNAME", "shop.example HTTPS +edns": "NOERROR HTTPS",
		"shop.example AAAA": "NOERROR", "bad.example": "NXDOMAIN", "a.bad.example +edns": "NXDOMAIN", "front.example +edns": "NXDOMAIN",
	} {
		r.ask(text)
		r.pass(time.Second)
		packet := pack(t, query(text))
		answer := func() { out, _ = x.begin(out[:0], packet, &from) }
		for range 5000 { // a stop allocates its log line, until the client's share of the log is spent
			answer()
		}
		allocations := testing.AllocsPerRun(200, answer)
		equal(t, text+": allocations", allocations, 0)
		if got := summary(unpack(t, out)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
