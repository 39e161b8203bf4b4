package wire

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

// scene is all that a reply depends on.
type scene struct {
	query, upstream *dns.Msg
	trusted         bool
	age, maxTTL     uint32
	reason          ExtendedError
	channel         Channel
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawQuery(random *rand.Rand) *dns.Msg {
	var labels []string
	for range 1 + random.IntN(4) {
		labels = append(labels, pick(random, "a", "Www", "_tcp", "xn--Bcher-kva", `dot\.Inside`, `\000`, strings.Repeat("Lo", 20)))
	}
	query := new(dns.Msg).SetQuestion(strings.Join(labels, ".")+".", pick(random, dns.TypeA, dns.TypeAAAA, dns.TypeHTTPS, dns.TypeMX, dns.TypeANY))
	query.Id = uint16(random.Uint32())
	for _, flag := range []*bool{&query.RecursionDesired, &query.AuthenticatedData, &query.CheckingDisabled, &query.Zero, &query.Authoritative} {
		*flag = pick(random, false, true)
	}
	if random.IntN(4) > 0 {
		query.SetEdns0(pick(random, 0, 512, 1232, 4096, uint16(random.IntN(1400))), pick(random, false, true)).IsEdns0().Option = pick(random,
			nil, []dns.EDNS0{&dns.EDNS0_PADDING{}}, []dns.EDNS0{&dns.EDNS0_COOKIE{Code: dns.EDNS0COOKIE, Cookie: "0102030405060708"}})
	}
	return query
}

func drawRecords(random *rand.Rand, name string, most int) (records []dns.RR) {
	for range random.IntN(most + 1) {
		ttl := pick[uint32](random, 30, 60, 300, 300, 3600, 3600, 604800)
		if random.IntN(50) == 0 {
			ttl = pick[uint32](random, 0, 1<<31)
		}
		records = append(records, mustRecord(fmt.Sprint(pick(random, name, name, "cdn.example."), " ", ttl, " ", pick(random,
			"A 203.0.113.1", "AAAA 2001:db8::1", "CNAME cdn.example.", "MX 1 mail."+name, "NS ns."+name, "TXT "+strings.Repeat("x", 200),
			"HTTPS 1 . alpn=h2 ipv4hint=203.0.113.2", "SOA ns.example. admin.example. 1 2 3 4 "+pick(random, "45", "86400"),
			"RRSIG A 13 2 60 20400101000000 20200101000000 1 example. c2lnbmF0dXJl", `TYPE65280 \# 2 c00c`))))
	}
	return records
}

func drawScene(random *rand.Rand) scene {
	s := scene{query: drawQuery(random), trusted: pick(random, false, true), channel: pick(random, Datagram, Datagram, Stream, Encrypted)}
	name := strings.ToLower(s.query.Question[0].Name)
	s.upstream = new(dns.Msg).SetReply(new(dns.Msg).SetQuestion(name, s.query.Question[0].Qtype))
	s.upstream.Id, s.upstream.Rcode = 0, pick(random, dns.RcodeSuccess, dns.RcodeSuccess, dns.RcodeNameError, dns.RcodeServerFailure)
	for _, flag := range []*bool{&s.upstream.Compress, &s.upstream.Authoritative, &s.upstream.AuthenticatedData, &s.upstream.RecursionAvailable} {
		*flag = pick(random, false, true)
	}
	s.upstream.Answer, s.upstream.Ns, s.upstream.Extra = drawRecords(random, name, 8), drawRecords(random, name, 3), drawRecords(random, name, 4)
	if random.IntN(4) > 0 {
		s.upstream.SetEdns0(4096, true).IsEdns0().Option = pick(random,
			nil, []dns.EDNS0{&dns.EDNS0_NSID{Code: dns.EDNS0NSID, Nsid: "ab"}, &dns.EDNS0_EDE{InfoCode: dns.ExtendedErrorCodeDNSBogus, ExtraText: "theirs"}})
	}
	s.maxTTL = pick[uint32](random, 0, 0, 0, 10)
	s.age = pick[uint32](random, 0, 0, 1, 10, 29, 30, 45, 5000)
	s.reason = pick(random, ExtendedError{}, ExtendedError{}, ExtendedError{dns.ExtendedErrorCodeBlocked, []byte("ours")})
	return s
}

// plainAnswer returns the upstream's records with bounded TTLs, and how long they may be kept.
func (s scene) plainAnswer() (kept *dns.Msg, lifetime uint32) {
	kept, lifetime = s.upstream.Copy(), 86400
	kept.Extra = slices.DeleteFunc(kept.Extra, func(record dns.RR) bool { return record.Header().Rrtype == dns.TypeOPT })
	asked, keeps := kept.Question[0].Qtype, false
	for _, record := range slices.Concat(kept.Answer, kept.Ns, kept.Extra) {
		head := record.Header()
		if head.Ttl >= 1<<31 {
			head.Ttl = 0
		}
		if soa, ok := record.(*dns.SOA); ok && slices.Contains(kept.Ns, record) {
			head.Ttl, keeps = min(head.Ttl, soa.Minttl, 900), true
		}
		keeps = keeps || kept.Rcode == dns.RcodeSuccess && slices.Contains(kept.Answer, record) && (head.Rrtype == asked || asked == dns.TypeANY)
		head.Ttl = min(head.Ttl, 86400)
		lifetime = min(lifetime, head.Ttl)
	}
	if !keeps || kept.Rcode == dns.RcodeServerFailure {
		lifetime = 0
	}
	return kept, lifetime
}

func (s scene) plainOPT(stale bool) []dns.RR {
	asked := s.query.IsEdns0()
	if asked == nil {
		return nil
	}
	opt := new(dns.Msg).SetEdns0(1232, asked.Do()).IsEdns0()
	switch theirs := s.upstream.IsEdns0(); {
	case s.reason.Code != 0:
		opt.Option = []dns.EDNS0{&dns.EDNS0_EDE{InfoCode: s.reason.Code, ExtraText: string(s.reason.Text)}}
	case stale:
		opt.Option = []dns.EDNS0{&dns.EDNS0_EDE{InfoCode: dns.ExtendedErrorCodeStaleAnswer}}
	case theirs != nil && len(theirs.Option) > 0:
		opt.Option = []dns.EDNS0{&dns.EDNS0_EDE{InfoCode: dns.ExtendedErrorCodeDNSBogus}}
	}
	return []dns.RR{opt}
}

// plainReply is the reply rules again, said slowly with miekg/dns. Its names are in lower case.
func (s scene) plainReply(t *testing.T) *dns.Msg {
	reply, lifetime := s.plainAnswer()
	stale := s.age > 0 && s.age >= lifetime
	for _, record := range slices.Concat(reply.Answer, reply.Ns, reply.Extra) {
		if record.Header().Ttl -= s.age; stale {
			record.Header().Ttl = 30
		}
		if s.maxTTL > 0 {
			record.Header().Ttl = min(record.Header().Ttl, s.maxTTL)
		}
	}
	asked, opt, limit := s.query.IsEdns0(), s.plainOPT(stale), dns.MinMsgSize
	if asked != nil {
		limit = min(max(int(asked.UDPSize()), limit), 1232)
	}
	reply.MsgHdr = dns.MsgHdr{
		Id: s.query.Id, Response: true, Rcode: reply.Rcode, RecursionAvailable: true,
		RecursionDesired: s.query.RecursionDesired, CheckingDisabled: s.query.CheckingDisabled,
		AuthenticatedData: reply.AuthenticatedData && s.trusted && (s.query.AuthenticatedData || asked != nil && asked.Do()),
	}
	tooLong := func() bool { return s.channel == Datagram && len(pack(t, reply)) > limit }
	if reply.Extra = append(reply.Extra, opt...); tooLong() {
		reply.Extra = opt
	}
	if tooLong() {
		reply.Truncated, reply.Answer, reply.Ns = true, nil, nil
	}
	if s.channel == Encrypted && asked != nil && len(asked.Option) > 0 && asked.Option[0].Option() == dns.EDNS0PADDING {
		padding := &dns.EDNS0_PADDING{}
		reply.IsEdns0().Option = append(reply.IsEdns0().Option, padding)
		padding.Padding = make([]byte, (468-len(pack(t, reply))%468)%468)
	}
	return reply
}

func TestRepliesEqualThoseOfThePlainRules(t *testing.T) {
	var q Query // reused, as the server does
	seen := map[string]int{}
	for seed := range uint64(5000) {
		s := drawScene(rand.New(rand.NewPCG(seed, 0)))
		packet := pack(t, s.upstream)
		if rcode := q.Parse(pack(t, s.query)); rcode != dns.RcodeSuccess || !q.Question.IsAnsweredBy(packet, 0) {
			t.Fatalf("seed %d: response code %d for\n%v", seed, rcode, s.query)
		}
		answer, err := q.Question.Digest(packet, s.trusted)
		if _, lifetime := s.plainAnswer(); err != nil || answer.Lifetime() != lifetime {
			t.Fatalf("seed %d: %v, or not kept for %d s:\n%v", seed, err, lifetime, s.upstream)
		}
		reply := &Reply{Answer: answer, Age: s.age, MaxTTL: s.maxTTL, Error: s.reason}
		packed := q.AppendReply([]byte("before"), reply, s.channel)[len("before"):]
		got, want := unpack(t, packed), s.plainReply(t)
		// Names that point into the question take its case, so case is checked apart.
		if !strings.EqualFold(got.String(), unpack(t, pack(t, want)).String()) || len(packed) != len(pack(t, want)) {
			t.Fatalf("seed %d: got\n%v\nwant\n%v", seed, got, want)
		}
		typed := s.query.Question[0]
		if got.Question[0] != typed || len(got.Answer) > 0 && slices.ContainsFunc(got.Answer, func(record dns.RR) bool {
			return record.Header().Name != typed.Name && strings.EqualFold(record.Header().Name, typed.Name)
		}) {
			t.Fatalf("seed %d: %s is not echoed in\n%v", seed, typed.Name, got)
		}
		seen[fmt.Sprint(got.Truncated, reply.IsStale(), got.AuthenticatedData, got.IsEdns0() != nil)]++
	}
	if len(seen) != 16 {
		t.Errorf("the scenes missed some mix of truncated, stale, AD and EDNS: %v", seen)
	}
}
