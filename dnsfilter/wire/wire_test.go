package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

func pack(t testing.TB, message *dns.Msg) []byte {
	t.Helper()
	packet, err := message.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

func unpack(t testing.TB, packet []byte) *dns.Msg {
	t.Helper()
	message := new(dns.Msg)
	if err := message.Unpack(packet); err != nil {
		t.Fatalf("%v in % x", err, packet)
	}
	return message
}

func mustRecord(line string) dns.RR {
	record, err := dns.NewRR(line)
	if err != nil {
		panic(err)
	}
	return record
}

func replyWith(t testing.TB, lines ...string) (Question, []byte) {
	const kind = dns.TypeHTTPS
	message := new(dns.Msg).SetReply(new(dns.Msg).SetQuestion("a.example.", kind))
	message.Id, message.Compress = 0, true
	for _, line := range lines {
		message.Answer = append(message.Answer, mustRecord(line))
	}
	question, _ := AppendQuestion(nil, "a.example", kind)
	return question, pack(t, message)
}

var chain = []string{
	"B.example CNAME C.example", `c.example HTTPS 1 d\.e.example ipv4hint=203.0.113.1,203.0.113.2 ipv6hint=2001:db8::1`,
	"a.example CNAME b.example", "example SOA a.example b.example 1 1 1 1 1",
}

func TestTargetsFollowTheChain(t *testing.T) {
	question, packet := replyWith(t, chain...)
	answer, err := question.Digest(packet, false)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(answer.AppendTargets(nil, nil)); got != `[b.example c.example d\046e.example] [203.0.113.1 203.0.113.2 2001:db8::1]` {
		t.Errorf("got %s", got)
	}
	for size := headerSize + len(question.section()); size < len(packet); size++ {
		if _, err := question.Digest(slices.Clone(packet[:size]), false); err == nil {
			t.Errorf("the first %d of %d bytes were accepted", size, len(packet))
		}
	}
}

func TestLongestStopFitsTheSmallestDatagram(t *testing.T) {
	var q Query
	name := strings.Repeat(strings.Repeat("a", 62)+".", 4) + "a."
	q.Parse(pack(t, new(dns.Msg).SetQuestion(name, dns.TypeA).SetEdns0(512, false)))
	stop := &Reply{Answer: Negative(nil, dns.RcodeNameError, 10), Error: ExtendedError{15, []byte(strings.Repeat("é", 500))}}
	var got dns.Msg
	if packet := q.AppendReply(nil, stop, Datagram); got.Unpack(packet) != nil || got.Truncated || len(got.Ns) != 1 || len(packet) > 512 {
		t.Errorf("%d bytes: %v", len(packet), &got)
	}
}
