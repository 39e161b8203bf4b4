package wire

import (
	"fmt"

	"github.com/miekg/dns"
)

// Compose returns the answer that consists of a response code and records.
func (q Question) Compose(rcode int, answer, authority []dns.RR) (Answer, error) {
	message := dns.Msg{Compress: true, Answer: answer, Ns: authority}
	message.Rcode = rcode
	message.Question = []dns.Question{{Name: string(q.Name()) + ".", Qtype: q.Type(), Qclass: dns.ClassINET}}
	packed, err := message.Pack()
	if err != nil {
		return nil, fmt.Errorf("packing an answer: %w", err)
	}
	if len(packed) > MaxMessageSize {
		return nil, ErrDamaged
	}
	return q.Digest(packed, false)
}

// Unpack returns the records of a reply to the question, for the rare answer
// that has to be taken apart.
func (q Question) Unpack(reply *Reply) (*dns.Msg, error) {
	query, message := Query{Question: q, typed: q.section()}, new(dns.Msg)
	if err := message.Unpack(query.AppendReply(nil, reply, Stream)); err != nil {
		return nil, fmt.Errorf("unpacking an answer: %w", err)
	}
	return message, nil
}
