package testkit

import (
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"
)

// Resolver is a mock upstream on loopback, over UDP and TCP. It follows CNAMEs,
// knows wildcards, and answers NXDOMAIN or no data with a SOA.
type Resolver struct {
	Addr netip.AddrPort

	mutex   sync.Mutex // guards the rest
	records map[string][]dns.RR
	counts  map[string]int
	total   int
	tamper  func(query, reply *dns.Msg) *dns.Msg
}

// NewResolver serves zone-file lines, such as "shop.example 60 A 203.0.113.7",
// until the test ends.
func NewResolver(t testing.TB, lines ...string) *Resolver {
	t.Helper()
	r := &Resolver{records: map[string][]dns.RR{}, counts: map[string]int{}}
	r.Set(t, lines...)
	packets, streams := listenOnBoth(t)
	r.Addr = netip.MustParseAddrPort(streams.Addr().String())
	for _, server := range []*dns.Server{{PacketConn: packets, UDPSize: dns.DefaultMsgSize}, {Listener: streams, MaxTCPQueries: -1}} {
		started := make(chan struct{})
		server.Handler, server.NotifyStartedFunc = r, func() { close(started) }
		go func() { _ = server.ActivateAndServe() }()
		<-started
		t.Cleanup(func() { _ = server.Shutdown() })
	}
	return r
}

func listenOnBoth(t testing.TB) (net.PacketConn, net.Listener) {
	t.Helper()
	for range 20 {
		streams, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		if packets, err := net.ListenPacket("udp", streams.Addr().String()); err == nil {
			return packets, streams
		}
		streams.Close()
	}
	t.Fatal("found no port that is free for both UDP and TCP")
	return nil, nil
}

// Set replaces the records of every name that lines mention.
func (r *Resolver) Set(t testing.TB, lines ...string) {
	t.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	replaced := map[string][]dns.RR{}
	for _, line := range lines {
		record, err := dns.NewRR(line)
		if err != nil || record == nil {
			t.Fatalf("record %q: %v", line, err)
		}
		owner := dns.CanonicalName(record.Header().Name)
		replaced[owner] = append(replaced[owner], record)
		r.records[owner] = replaced[owner]
	}
}

// Tamper passes every later reply through change, which may block. Where it
// returns nil, nothing is sent. A nil change ends the tampering.
func (r *Resolver) Tamper(change func(query, reply *dns.Msg) *dns.Msg) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.tamper = change
}

// Queries returns how many queries, of any type, asked for name.
func (r *Resolver) Queries(name string) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.counts[dns.CanonicalName(name)]
}

// Total returns how many queries came in all.
func (r *Resolver) Total() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.total
}

// ServeDNS implements dns.Handler.
func (r *Resolver) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	reply := r.Answer(query)
	if reply == nil {
		return
	}
	if w.LocalAddr().Network() == "udp" {
		size := dns.MinMsgSize
		if opt := query.IsEdns0(); opt != nil {
			size = int(opt.UDPSize())
		}
		reply.Truncate(size)
	}
	_ = w.WriteMsg(reply)
}

// Answer counts a query and returns its reply, for tests that bring their own transport.
func (r *Resolver) Answer(query *dns.Msg) *dns.Msg {
	if len(query.Question) != 1 {
		return nil
	}
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable, reply.Compress = true, true
	r.mutex.Lock()
	r.total++
	r.counts[dns.CanonicalName(query.Question[0].Name)]++
	r.fill(reply, query.Question[0])
	tamper := r.tamper
	r.mutex.Unlock()
	if opt := query.IsEdns0(); opt != nil {
		reply.SetEdns0(1232, opt.Do())
	}
	if tamper != nil {
		return tamper(query, reply)
	}
	return reply
}

func (r *Resolver) fill(reply *dns.Msg, question dns.Question) {
	const longestChain = 16
	name := question.Name
	for range longestChain {
		records, alias, found := r.recordsOf(dns.CanonicalName(name)), "", false
		for _, record := range records {
			record = dns.Copy(record)
			record.Header().Name = name
			if record.Header().Rrtype == question.Qtype {
				reply.Answer, found = append(reply.Answer, record), true
			} else if cname, ok := record.(*dns.CNAME); ok {
				reply.Answer, alias = append(reply.Answer, record), cname.Target
			}
		}
		if found {
			return
		}
		if len(records) == 0 {
			reply.Rcode = dns.RcodeNameError
		}
		if name = alias; name == "" {
			break
		}
	}
	header := dns.RR_Header{Name: ".", Rrtype: dns.TypeSOA, Class: dns.ClassINET, Ttl: 300}
	reply.Ns = []dns.RR{&dns.SOA{Hdr: header, Ns: "ns.example.", Mbox: "admin.example.", Minttl: 60}}
}

func (r *Resolver) recordsOf(name string) []dns.RR {
	records := r.records[name]
	for records == nil && name != "" {
		_, name, _ = strings.Cut(name, ".")
		records = r.records["*."+name]
	}
	return records
}
