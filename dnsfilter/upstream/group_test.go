package upstream

import (
	"fmt"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/miekg/dns"
	"github.com/prometheus/client_golang/prometheus"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/testkit"
)

func newGroup(t *testing.T, transport config.Transport, addresses ...netip.AddrPort) *Group {
	var upstreams []config.Upstream
	for _, address := range addresses {
		upstreams = append(upstreams, config.Upstream{Transport: transport, Addr: address.Addr(), Port: address.Port()})
	}
	g := NewGroup(upstreams, Options{Log: slog.New(slog.DiscardHandler), Metrics: NewMetrics(prometheus.NewRegistry())})
	t.Cleanup(g.Close)
	return g
}

func ask(g *Group) string {
	question, _ := wire.AppendQuestion(nil, "a.example", dns.TypeA)
	answer, err := g.Exchange(question)
	if err != nil {
		return err.Error()
	}
	_, addrs := answer.AppendTargets(nil, nil)
	return fmt.Sprint(addrs)
}

func TestEveryUpstreamGetsItsTurn(t *testing.T) {
	var addresses []netip.AddrPort
	for range 2 * maxAttempts {
		refuser := testkit.NewResolver(t)
		refuser.Tamper(func(query, _ *dns.Msg) *dns.Msg { return new(dns.Msg).SetRcode(query, dns.RcodeRefused) })
		addresses = append(addresses, refuser.Addr)
	}
	g := newGroup(t, config.UDP, append(addresses, testkit.NewResolver(t, "a.example A 203.0.113.1").Addr)...)
	testkit.Eventually(t, "the last upstream", func() bool { return ask(g) == "[203.0.113.1]" })
}

func TestLostQueryIsSentAgain(t *testing.T) {
	t.Parallel()
	var lostOne atomic.Bool
	mock := testkit.NewResolver(t, "a.example A 203.0.113.1")
	mock.Tamper(func(_, reply *dns.Msg) *dns.Msg {
		if !lostOne.Swap(true) {
			return nil
		}
		return reply
	})
	if got := ask(newGroup(t, config.UDP, mock.Addr)); got != "[203.0.113.1]" {
		t.Errorf("got %s", got)
	}
}

func TestAuthenticDataNeedsATrustedPath(t *testing.T) {
	if !testkit.Isolate(t) {
		return
	}
	testkit.Run(t, "ip", "address", "add", "192.168.1.1/32", "dev", "lo")
	mock := testkit.NewResolver(t, "a.example A 203.0.113.1")
	mock.Tamper(func(_, reply *dns.Msg) *dns.Msg { reply.AuthenticatedData = true; return reply })
	for _, network := range []config.Transport{config.UDP, config.TCP} {
		started := make(chan struct{})
		go (&dns.Server{Addr: ":53", Net: string(network) + "4", Handler: mock, NotifyStartedFunc: func() { close(started) }}).ListenAndServe() //nolint:errcheck // it ends with the namespace
		<-started
		for address, want := range map[string]bool{"127.0.0.1:53": true, "192.168.1.1:53": false} {
			var query wire.Query
			packet, _ := new(dns.Msg).SetQuestion("a.example.", dns.TypeA).SetEdns0(1232, true).Pack()
			query.Parse(packet)
			answer, err := newGroup(t, network, netip.MustParseAddrPort(address)).Exchange(query.Question)
			var reply dns.Msg
			if err != nil || reply.Unpack(query.AppendReply(nil, &wire.Reply{Answer: answer}, wire.Stream)) != nil || reply.AuthenticatedData != want {
				t.Errorf("%s %s: %v, %v", network, address, err, &reply)
			}
		}
	}
}

func TestTimeServerNames(t *testing.T) {
	for name, want := range map[domain.Name]bool{
		"0.openwrt.pool.ntp.org": true, "pool.ntp.org": true, "time.cloudflare.com": true, "time1.google.com": true,
		"ntp.ubuntu.com": true, "time-a-g.nist.gov": true, "ntp.se": true,
		"time.com": false, "www.time.com": false, "overtime.example.com": false, "bank.example": false,
	} {
		if isTimeServer(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
