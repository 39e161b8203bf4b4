package dnsfilter

import (
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/quic-go/quic-go"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/testkit"
)

var (
	encryptedSchemes = []string{"tls", "https", "quic"}
	schemes          = append([]string{"udp", "tcp"}, encryptedSchemes...)
)

// front offers a mock over one transport.
type front struct {
	url string

	mutex   sync.Mutex // guards hangUps
	hangUps []func()   // one for each connection that came
}

func (f *front) note(hangUp func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.hangUps = append(f.hangUps, hangUp)
}

func (f *front) hangUp() (connections int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, hangUp := range f.hangUps {
		hangUp()
	}
	return len(f.hangUps)
}

func newFront(t *testing.T, scheme string, mock *testkit.Resolver, id identity) *front {
	t.Helper()
	f, address := &front{}, mock.Addr.String()
	t.Cleanup(func() { f.hangUp() })
	secure := &tls.Config{Certificates: []tls.Certificate{id.certificate}}
	answer := func(packet []byte) (packed []byte) {
		if message := new(dns.Msg); message.Unpack(packet) == nil {
			if reply := mock.Answer(message); reply != nil {
				packed, _ = reply.Pack()
			}
		}
		return packed
	}
	serveFrames := func(stream io.ReadWriteCloser) {
		defer stream.Close()
		for packet, err := wire.ReadFrame(stream, nil); err == nil; packet, err = wire.ReadFrame(stream, nil) {
			_, _ = stream.Write(wire.Frame(answer(packet)))
		}
	}
	switch scheme {
	case "tls":
		address = f.serveTLS(t, secure, serveFrames)
	case "quic":
		address = f.serveQUIC(t, secure, serveFrames)
	case "https":
		address = f.serveHTTPS(t, secure, answer) + "/dns-query"
	}
	f.url = scheme + "://" + address
	return f
}

func (f *front) serveTLS(t *testing.T, secure *tls.Config, serve func(io.ReadWriteCloser)) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", secure)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			f.note(func() { conn.Close() })
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

func (f *front) serveQUIC(t *testing.T, secure *tls.Config, serve func(io.ReadWriteCloser)) string {
	secure.NextProtos = []string{"doq"}
	listener, err := quic.ListenAddr("127.0.0.1:0", secure, nil)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(t.Context()); err == nil; conn, err = listener.Accept(t.Context()) {
			f.note(func() { _ = conn.CloseWithError(0, "") })
			go func() {
				for stream, err := conn.AcceptStream(t.Context()); err == nil; stream, err = conn.AcceptStream(t.Context()) {
					go serve(stream)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func (f *front) serveHTTPS(t *testing.T, secure *tls.Config, answer func([]byte) []byte) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if packet, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/dns-query" && r.Header.Get("Content-Type") == "application/dns-message" {
			_, _ = w.Write(answer(packet))
		}
	}))
	server.TLS, server.EnableHTTP2 = secure, true
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.note(func() { conn.Close() })
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func eachScheme(t *testing.T, schemes []string, test func(t *testing.T, scheme string)) {
	t.Parallel()
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			test(t, scheme)
		})
	}
}

func upstreamsKey(urls ...string) string { return `upstreams: ["` + strings.Join(urls, `", "`) + `"]` }

// newFrontedRig returns a rig that trusts the front of its mock, and gives every example name the shop's address.
func newFrontedRig(t *testing.T, scheme string, validIn time.Duration) (*rig, *front) {
	r, id := newRig(t, "*.example 60 A 203.0.113.7"), newIdentity(t, validIn)
	r.roots = id.roots
	return r, newFront(t, scheme, r.upstream, id)
}

func TestAnUpstreamHearsNothingOfTheClient(t *testing.T) {
	eachScheme(t, schemes, func(t *testing.T, scheme string) {
		r, f := newFrontedRig(t, scheme, -time.Hour)
		r.configure(listsOnly, upstreamsKey(f.url), "trusted_forwarders: [127.0.0.1]")
		var heard atomic.Pointer[dns.Msg]
		r.upstream.Tamper(func(query, reply *dns.Msg) *dns.Msg {
			heard.Store(query)
			reply.AuthenticatedData = true
			return reply
		})
		reply := r.ask("ShOp.example", subnet("192.168.7.9/32"), &dns.EDNS0_COOKIE{Code: dns.EDNS0COOKIE, Cookie: "0102030405060708"},
			&dns.EDNS0_LOCAL{Code: 65001, Data: []byte{2, 0, 0, 0, 0, 1}})
		equal(t, "the answer", summary(reply), shopAnswer)
		equal(t, "the name", heard.Load().Question[0].Name, "shop.example.")
		for _, option := range heard.Load().IsEdns0().Option {
			equal(t, "an option", option.Option(), dns.EDNS0PADDING)
		}
		equal(t, "padded", heard.Load().Len() == 128, scheme != "udp" && scheme != "tcp")
		for flag, want := range map[string]bool{"": false, "+edns": false, "+ad": true, "+dnssec": true} {
			equal(t, "AD for a query with "+flag, r.ask("shop.example "+flag).AuthenticatedData, want)
		}
	})
}

func TestAConnectionIsKeptAndMadeAgain(t *testing.T) {
	eachScheme(t, encryptedSchemes, func(t *testing.T, scheme string) {
		r, f := newFrontedRig(t, scheme, -time.Hour)
		r.configure(listsOnly, upstreamsKey(f.url))
		for round := range 5 {
			for i := range 5 {
				equal(t, "the answer", summary(r.ask(fmt.Sprintf("n%d-%d.example", round, i))), shopAnswer)
			}
			equal(t, "connections", f.hangUp(), round+1)
		}
	})
}

func TestFailoverAndRecovery(t *testing.T) {
	eachScheme(t, schemes, func(t *testing.T, scheme string) {
		const spareAnswer = "NOERROR A 203.0.113.8"
		r, f := newFrontedRig(t, scheme, -time.Hour)
		spare := testkit.NewResolver(t, "*.example 60 A 203.0.113.8")
		r.configure(listsOnly, upstreamsKey(f.url, spare.Addr.String()))
		count := 0
		next := func() string { count++; return summary(r.ask(fmt.Sprintf("n%d.example", count))) }
		for _, trouble := range []func(query, reply *dns.Msg) *dns.Msg{
			answerWith(dns.RcodeRefused),
			func(_, _ *dns.Msg) *dns.Msg { return nil },
			func(_, reply *dns.Msg) *dns.Msg { reply.Question[0].Name = "another.example."; return reply },
		} {
			r.upstream.Tamper(trouble)
			for range 3 {
				equal(t, "the answer in trouble", next(), spareAnswer)
			}
		}
		if problems := fmt.Sprint(r.Problems()); !strings.Contains(problems, f.url+" is failing") {
			t.Errorf("the problems are %s", problems)
		}
		r.upstream.Tamper(nil)
		testkit.Eventually(t, "the first upstream's return", func() bool { return next() == shopAnswer && len(r.Problems()) == 0 })
		r.upstream.Tamper(answerWith(dns.RcodeServerFailure))
		equal(t, "the answer after a SERVFAIL", next(), spareAnswer)
	})
}

func TestADeadUpstreamIsPassedOver(t *testing.T) {
	eachScheme(t, schemes, func(t *testing.T, scheme string) {
		r := newRig(t, "*.example 60 A 203.0.113.7")
		r.configure(listsOnly, upstreamsKey(scheme+"://"+testkit.FreeAddress(t), r.upstream.Addr.String()))
		for i := range 4 {
			equal(t, "the answer", summary(r.ask(fmt.Sprintf("n%d.example", i))), shopAnswer)
		}
		equal(t, "healthy", fmt.Sprint(r.Upstreams()[0].Healthy, r.Upstreams()[1].Healthy), "false true")
	})
}

func TestAnUpstreamByNameIsFoundThroughTheBootstrap(t *testing.T) {
	eachScheme(t, schemes, func(t *testing.T, scheme string) {
		r, f := newFrontedRig(t, scheme, -time.Hour)
		bootstrap := testkit.NewResolver(t, serverName+" 60 A 127.0.0.1")
		r.configure(listsOnly, upstreamsKey(strings.Replace(f.url, "127.0.0.1", serverName, 1)), fmt.Sprintf("bootstrap: [%q]", bootstrap.Addr))
		r.upstream.Tamper(func(_, reply *dns.Msg) *dns.Msg { reply.AuthenticatedData = true; return reply })
		reply := r.ask("shop.example +dnssec")
		equal(t, "the answer", summary(reply), shopAnswer)
		// A name may lead anywhere, so it does not count as loopback.
		equal(t, "AD", reply.AuthenticatedData, scheme != "udp" && scheme != "tcp")
		equal(t, "the client's queries at the bootstrap", bootstrap.Queries("shop.example"), 0)
	})
}

func TestTimeServersResolveUnderAClockThatIsYearsBehind(t *testing.T) {
	eachScheme(t, encryptedSchemes, func(t *testing.T, scheme string) {
		r, f := newFrontedRig(t, scheme, 10*year)
		r.upstream.Set(t, "*. 60 A 203.0.113.7", serverName+" 60 A 127.0.0.1")
		want := map[string]string{"shop.example": "SERVFAIL", "time.com": "SERVFAIL", "runtime.shop.example": "SERVFAIL"}
		for _, name := range []string{
			"0.openwrt.pool.ntp.org", "pool.ntp.org", "ntp.ubuntu.com", "time.cloudflare.com", "time1.google.com", "time-a-g.nist.gov",
			"ptbtime1.ptb.de", "nts.netnod.se", "clock.isc.org", "tick.usno.navy.mil",
		} {
			want[name] = shopAnswer
		}
		r.configure(listsOnly, upstreamsKey(f.url)).expect(want)
		if problems := fmt.Sprint(r.Problems()); !strings.Contains(problems, "set this machine's clock") {
			t.Errorf("the problems are %s", problems)
		}
		r.configure(listsOnly, upstreamsKey(strings.Replace(f.url, "127.0.0.1", serverName, 1)), fmt.Sprintf("bootstrap: [%q]", f.url))
		r.expect(map[string]string{"pool.ntp.org": shopAnswer, "shop.example": "SERVFAIL"})
	})
}

func TestABadCertificateIsRefusedEvenForATimeServer(t *testing.T) {
	eachScheme(t, encryptedSchemes, func(t *testing.T, scheme string) {
		for _, c := range []struct {
			validIn time.Duration
			trusted bool
			suffix  string
		}{{-2 * year, true, ""}, {-time.Hour, false, ""}, {10 * year, false, ""}, {-time.Hour, true, "#other.example"}, {10 * year, true, "#other.example"}} {
			r, f := newFrontedRig(t, scheme, c.validIn)
			if !c.trusted {
				r.roots = newIdentity(t, c.validIn).roots
			}
			r.configure(listsOnly, upstreamsKey(f.url+c.suffix))
			equal(t, fmt.Sprint(c), summary(r.ask("time.shop.example")), "SERVFAIL")
			equal(t, "upstream queries", r.upstream.Total(), 0)
		}
	})
}

func TestForgedRepliesAreDroppedAndIDsAndPortsAreRandom(t *testing.T) {
	t.Parallel()
	const queries = 100
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer socket.Close()
	elsewhere, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer elsewhere.Close()
	must(t, socket.SetDeadline(time.Now().Add(patience)))
	r := newRig(t).configure(listsOnly, upstreamsKey(socket.LocalAddr().String()))
	conn, packet := r.dial("udp"), make([]byte, 1500)
	// Counting the steps between them also catches a sequence.
	idSteps, portSteps, lastID, lastPort := map[uint16]bool{}, map[int]bool{}, uint16(0), 0
	for i := range queries {
		message := query(fmt.Sprintf("n%d.example", i))
		message.Id = 1
		must(t, conn.WriteMsg(message))
		var asked *dns.Msg
		var peer net.Addr
		for asked == nil || asked.Question[0] != message.Question[0] { // past any resend
			var size int
			size, peer, err = socket.ReadFrom(packet)
			must(t, err)
			asked = unpack(t, packet[:size])
		}
		port := peer.(*net.UDPAddr).Port
		idSteps[asked.Id-lastID], portSteps[port-lastPort], lastID, lastPort = true, true, asked.Id, port
		send := func(from net.PacketConn, address string, change func(*dns.Msg)) {
			reply := new(dns.Msg).SetReply(asked)
			reply.Answer = []dns.RR{record(asked.Question[0].Name + " 60 A " + address)}
			change(reply)
			_, err := from.WriteTo(pack(t, reply), peer)
			must(t, err)
		}
		send(elsewhere, "203.0.113.13", func(*dns.Msg) {})
		for _, forge := range []func(*dns.Msg){
			func(reply *dns.Msg) { reply.Id++ },
			func(reply *dns.Msg) { reply.Question = nil },
			func(reply *dns.Msg) { reply.Question[0].Name = "another.example." },
			func(reply *dns.Msg) { reply.Question[0].Qtype = dns.TypeAAAA },
			func(reply *dns.Msg) { reply.Question[0].Qclass = dns.ClassCHAOS },
			func(reply *dns.Msg) { reply.Response = false },
			func(reply *dns.Msg) { reply.Opcode = dns.OpcodeNotify },
		} {
			send(socket, "203.0.113.13", forge)
		}
		send(socket, "203.0.113.7", func(*dns.Msg) {})
		equal(t, "the answer", summary(read(t, conn)), shopAnswer)
	}
	if len(idSteps) < queries*9/10 || len(portSteps) < queries*9/10 {
		t.Errorf("%d queries took %d different steps in id and %d in port", queries, len(idSteps), len(portSteps))
	}
}
