package wire

import (
	"bytes"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/miekg/dns"

	"phishguard/internal/domain"
)

func FuzzQuery(f *testing.F) {
	query := new(dns.Msg).SetQuestion(`A\.b.example.`, dns.TypeA)
	f.Add(pack(f, query))
	query.SetEdns0(1232, true).IsEdns0().Option = []dns.EDNS0{
		&dns.EDNS0_SUBNET{Code: dns.EDNS0SUBNET, Family: 1, SourceNetmask: 32, Address: net.IPv4(10, 0, 0, 1)},
		&dns.EDNS0_LOCAL{Code: optionMACText, Data: []byte("AgAAAAAB")}, &dns.EDNS0_PADDING{},
	}
	f.Add(pack(f, query))
	f.Fuzz(func(t *testing.T, packet []byte) {
		var q Query
		switch rcode := q.Parse(packet); rcode {
		case Unanswerable:
		case dns.RcodeSuccess:
			out := q.AppendReply(nil, &Reply{Answer: Negative(nil, 0, 10), Error: ExtendedError{Code: 15}}, Encrypted)
			// The name that is judged must be the one that goes upstream, and that the client meant.
			again, err := AppendQuestion(nil, q.Name, q.Question.Type())
			if err != nil || !bytes.Equal(again.section(), q.Question.section()) || !q.Question.IsAnsweredBy(out, q.id) {
				t.Fatalf("the name %q is not the question's: %v", q.Name, err)
			}
			unpack(t, q.Question.AppendQuery(nil, 1, true))
			if theirs, ours := new(dns.Msg), unpack(t, out); theirs.Unpack(packet) == nil && theirs.Question[0] != ours.Question[0] {
				t.Fatalf("asked %v, answered %v", theirs.Question, ours.Question)
			}
		default:
			if out := q.AppendRefusal(nil, rcode); len(out) > len(packet) || unpack(t, out).Rcode != rcode {
				t.Fatalf("the refusal is % x", out)
			}
		}
	})
}

// FuzzDigest holds that whatever address or alias a client reads in a reply was judged.
func FuzzDigest(f *testing.F) {
	question, packet := replyWith(f, chain...)
	f.Add(packet, uint32(0))
	_, packet = replyWith(f, "a.example MX 1 b.example", "a.example A 203.0.113.1", "a.example AAAA ::1")
	f.Add(packet, uint32(0))
	_, packet = replyWith(f, "a.example CNAME b.example", "b.example A 203.0.113.1", "b.example AAAA ::1", "b.example HTTPS 1 . ech=AAEC")
	f.Add(packet, uint32(7))
	f.Fuzz(func(t *testing.T, packet []byte, age uint32) {
		if len(packet) > MaxMessageSize || !question.IsAnsweredBy(packet, 0) {
			return
		}
		answer, err := question.Digest(slices.Clone(packet), true)
		if err != nil {
			return
		}
		q, reply := Query{Question: question, typed: question.section(), udpSize: UDPSize}, &Reply{Answer: answer, Age: age}
		if out := q.AppendReply(nil, reply, Datagram); len(out) > UDPSize || !question.IsAnsweredBy(out, 0) {
			t.Fatalf("the reply is % x", out)
		}
		aliases, addrs := answer.AppendTargets(nil, nil)
		if read, err := question.Unpack(reply); err == nil {
			for _, record := range read.Answer {
				if !isAmong(record, aliases, addrs) {
					t.Fatalf("%v is missing from %q and %v", record, aliases, addrs)
				}
			}
		}
	})
}

func isAmong(record dns.RR, aliases []domain.Name, addrs []netip.Addr) bool {
	hasAddr := func(ip net.IP) bool {
		return slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return ip.Equal(addr.AsSlice()) })
	}
	switch record := record.(type) {
	case *dns.A:
		return hasAddr(record.A)
	case *dns.AAAA:
		return hasAddr(record.AAAA)
	case *dns.CNAME:
		var packed [maxNameSize]byte
		size, _ := dns.PackDomainName(record.Target, packed[:], 0, nil, false) // it was just unpacked
		text, _ := appendName(nil, packed[:size], 0)
		return slices.Contains(aliases, domain.Name(text))
	}
	return true
}

func FuzzFrame(f *testing.F) {
	f.Add([]byte("\x00\x03abcd"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		message, err := ReadFrame(bytes.NewReader(stream), nil)
		if isWhole := len(stream) >= 2 && len(stream) >= 2+uint16At(stream, 0); isWhole != (err == nil) ||
			isWhole && !bytes.HasPrefix(stream, Frame(message)) {
			t.Fatalf("got % x, %v", message, err)
		}
	})
}
