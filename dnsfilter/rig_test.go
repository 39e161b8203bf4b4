package dnsfilter

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/prometheus/client_golang/prometheus"
	metricdata "github.com/prometheus/client_model/go"

	"phishguard/classifier"
	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/listen"
	"phishguard/internal/testkit"
	"phishguard/policy"
)

const (
	// patience is far more than any reply takes on a loaded machine.
	patience = 30 * time.Second
	// lookalike is a name that the shipped model stops and that no list holds.
	lookalike = "paypa1-login.example"
	// listsOnly starts the policies with a default that keeps the model out.
	listsOnly = "policies:\n  - name: default\n    warn_at: off\n    block_at: off\n"

	shop       = "shop.example 60 A 203.0.113.7"
	shopAnswer = "NOERROR A 203.0.113.7"

	// The LAN of these tests is loopback, apart from the stranger. The phone
	// has a known MAC, and the television cannot reach the pages.
	neighbour, phone, television, stranger = "127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.99"
	pageAddress                            = "192.168.1.1"
)

var listContents = map[string]string{
	"phish":   "bad.example\n203.0.113.66\n",
	"bypass":  "mask-h2.icloud.com\n",
	"rumours": "rumoured.example\n",
}

type loopbackLAN struct{}

func (loopbackLAN) Serves(addr netip.Addr) bool {
	return addr.IsLoopback() && addr != netip.MustParseAddr(stranger)
}

func (loopbackLAN) MAC(addr netip.Addr) (mac config.MAC) {
	if addr == netip.MustParseAddr(phone) {
		mac = config.MAC{2, 0, 0, 0, 0, 1}
	}
	return mac
}

func (loopbackLAN) Addresses(client, _ netip.Addr) (v4, v6 netip.Addr) {
	if client != netip.MustParseAddr(television) {
		v4 = netip.MustParseAddr(pageAddress)
	}
	return v4, v6
}

func (loopbackLAN) Claims(name domain.Name, _ policy.Client) bool {
	return name == "phishguard.internal"
}

// rig is a server on loopback with a mock upstream, and a cache clock that
// moves only when it is told to.
type rig struct {
	*Server
	t        *testing.T
	upstream *testkit.Resolver
	address  string
	clock    atomic.Int64

	expectedPanics int
}

// newRig returns a rig that serves once it is configured.
func newRig(t *testing.T, records ...string) *rig {
	t.Helper()
	registry, log := prometheus.NewRegistry(), slog.New(slog.DiscardHandler)
	r := &rig{t: t, upstream: testkit.NewResolver(t, records...), address: testkit.FreeAddress(t)}
	r.Server = New(Options{
		Engine: policy.NewEngine(loopbackLAN{}), Events: events.NewRecorder(log, registry), Pages: loopbackLAN{}, Log: log, Metrics: registry,
	})
	r.now = func() time.Duration { return time.Duration(r.clock.Load()) }
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
		defer cancel()
		if err := r.Shutdown(ctx); err != nil {
			t.Error(err)
		}
		equal(t, "queries that met a bug", valueOf(r.metrics.panics), r.expectedPanics)
	})
	return r
}

func startRig(t *testing.T, records ...string) *rig {
	t.Helper()
	return newRig(t, records...).configure(listsOnly)
}

// configure starts or reloads the server. Each of dnsKeys is a line of the dns section.
func (r *rig) configure(settings string, dnsKeys ...string) *rig {
	r.t.Helper()
	section := "\ndns:\n  " + strings.Join(dnsKeys, "\n  ")
	for key, value := range map[string]string{"listen": r.address, "upstreams": r.upstream.Addr.String()} {
		if !strings.Contains(section, "\n  "+key+":") {
			section += fmt.Sprintf("\n  %s: [%q]", key, value)
		}
	}
	cfg, err := config.Parse(settings + section + `
lists:
  - {name: phish, source: phish.txt, category: phishing}
  - {name: bypass, source: bypass.txt}
  - {name: rumours, source: rumours.txt, category: phishing, action: warn}
`)
	must(r.t, err)
	var lists []*blocklist.List
	for _, settings := range cfg.Lists {
		list, err := blocklist.Read(strings.NewReader(listContents[settings.Name]), settings, classifier.Embedded())
		must(r.t, err)
		lists = append(lists, list)
	}
	local, err := NewLocalNames(cfg.DNS)
	must(r.t, err)
	snapshot := policy.NewSnapshot(cfg, lists, classifier.New(classifier.Embedded(), nil), local.Contains)
	var change listen.Change
	change.OnCommit(func() { r.options.Engine.Use(snapshot) })
	must(r.t, r.Prepare(&change, cfg))
	change.Commit()
	return r
}

func (r *rig) pass(elapsed time.Duration) { r.clock.Add(int64(elapsed)) }

// hold makes the upstream keep back its replies for the names under zone.
func (r *rig) hold(zone string) (release func()) {
	held, release := context.WithCancel(r.t.Context())
	r.upstream.Tamper(func(query, reply *dns.Msg) *dns.Msg {
		if dns.IsSubDomain(zone+".", query.Question[0].Name) {
			<-held.Done()
		}
		return reply
	})
	return release
}

// query builds a query from text as for dig: a name, then perhaps a type and
// any of +edns, +dnssec, +cd and +ad.
func query(text string, options ...dns.EDNS0) *dns.Msg {
	fields := strings.Fields(text)
	message := new(dns.Msg).SetQuestion(dns.Fqdn(fields[0]), dns.TypeA)
	if len(fields) > 1 && fields[1][0] != '+' {
		message.Question[0].Qtype = dns.StringToType[fields[1]]
	}
	message.CheckingDisabled, message.AuthenticatedData = strings.Contains(text, "+cd"), strings.Contains(text, "+ad")
	if dnssec := strings.Contains(text, "+dnssec"); dnssec || strings.Contains(text, "+edns") || len(options) > 0 {
		message.SetEdns0(1232, dnssec).IsEdns0().Option = options
	}
	return message
}

// dial connects over "udp" or "tcp" from one of the loopback addresses.
func dial(t *testing.T, network, from, to string) *dns.Conn {
	t.Helper()
	probe, err := net.ListenPacket("udp", net.JoinHostPort(from, "0"))
	if err != nil {
		testkit.Lacking(t, "the loopback address "+from)
	}
	probe.Close()
	local := netip.AddrPortFrom(netip.MustParseAddr(from), 0)
	dialer := net.Dialer{LocalAddr: net.UDPAddrFromAddrPort(local)}
	if network == "tcp" {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(local)
	}
	conn, err := dialer.Dial(network, to)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return &dns.Conn{Conn: conn, UDPSize: dns.MaxMsgSize}
}

func (r *rig) dial(network string) *dns.Conn { return dial(r.t, network, "127.0.0.1", r.address) }

func roundTrip(t *testing.T, conn *dns.Conn, message *dns.Msg) *dns.Msg {
	t.Helper()
	must(t, conn.WriteMsg(message))
	reply := read(t, conn)
	if reply.Id != message.Id || !reply.Response {
		t.Fatalf("the reply to\n%v\nis\n%v", message, reply)
	}
	return reply
}

func read(t *testing.T, conn *dns.Conn) *dns.Msg {
	t.Helper()
	reply, err := conn.ReadMsg()
	must(t, err)
	return reply
}

func (r *rig) askFrom(client, text string, options ...dns.EDNS0) *dns.Msg {
	r.t.Helper()
	conn := dial(r.t, "udp", client, r.address)
	defer conn.Close()
	return roundTrip(r.t, conn, query(text, options...))
}

func (r *rig) ask(text string, options ...dns.EDNS0) *dns.Msg {
	r.t.Helper()
	return r.askFrom("127.0.0.1", text, options...)
}

// expect asks each query twice, so that the cache gives the second reply.
func (r *rig) expect(want map[string]string) {
	r.t.Helper()
	for text, want := range want {
		equal(r.t, text, summary(r.ask(text)), want)
		equal(r.t, text+", again", summary(r.ask(text)), want)
	}
}

// summary is the response code, then the type and data of each answer.
func summary(reply *dns.Msg) string {
	words := []string{dns.RcodeToString[reply.Rcode]}
	for _, record := range reply.Answer {
		words = append(words, dns.TypeToString[record.Header().Rrtype], strings.TrimPrefix(record.String(), record.Header().String()))
	}
	return strings.Join(words, " ")
}

func extendedError(reply *dns.Msg) dns.EDNS0_EDE {
	if opt := reply.IsEdns0(); opt != nil {
		for _, option := range opt.Option {
			if found, ok := option.(*dns.EDNS0_EDE); ok {
				return *found
			}
		}
	}
	return dns.EDNS0_EDE{}
}

func record(line string) dns.RR {
	parsed, err := dns.NewRR(line)
	if err != nil {
		panic(err)
	}
	return parsed
}

func valueOf(counter prometheus.Counter) int {
	var metric metricdata.Metric
	_ = counter.Write(&metric) // a counter's never fails
	return int(metric.GetCounter().GetValue())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
