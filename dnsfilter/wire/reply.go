package wire

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"github.com/miekg/dns"
)

// Channel is the kind of connection that a reply travels on.
type Channel uint8

// The channels.
const (
	Datagram Channel = iota
	Stream
	Encrypted
)

const (
	// StaleTTL is the TTL of an expired answer (RFC 8767).
	StaleTTL = 30
	// maxReasonSize leaves a stop's reply within 512 bytes for the longest name.
	maxReasonSize = 160
	// replyPadding is the block size that RFC 8467 gives for responses.
	replyPadding = 468

	optionHeadSize = 4
	dnssecOK       = 0x80
)

// ExtendedError says why an answer is what it is (RFC 8914). The zero value is none.
type ExtendedError struct {
	Code uint16
	Text []byte
}

func (e ExtendedError) isSet() bool { return e.Code != 0 || len(e.Text) > 0 }

// Reply is an answer and its circumstances.
type Reply struct {
	Answer Answer
	// Age is the seconds since the answer came.
	Age uint32
	// MaxTTL bounds the TTLs, unless it is zero.
	MaxTTL uint32
	Error  ExtendedError
}

// IsStale reports whether the answer has outlived its TTL.
func (r *Reply) IsStale() bool { return r.Age > 0 && r.Age >= r.Answer.Lifetime() }

// AppendReply appends the reply to the query. Every reply is shaped here.
func (q *Query) AppendReply(out []byte, reply *Reply, channel Channel) []byte {
	return q.appendReply(out, reply, channel, 0)
}

// AppendRefusal appends a reply that is a response code alone, and no longer than the query.
func (q *Query) AppendRefusal(out []byte, rcode int) []byte {
	var buffer [answerHeadSize]byte
	return q.appendReply(out, &Reply{Answer: Failure(buffer[:], rcode)}, Datagram, rcode>>4)
}

func (q *Query) appendReply(out []byte, reply *Reply, channel Channel, extendedRcode int) []byte {
	a, start, limit := reply.Answer, len(out), MaxMessageSize
	if channel == Datagram {
		limit = max(q.udpSize, dns.MinMsgSize)
	}
	opt := optRecord{extendedRcode: extendedRcode, dnssec: q.dnssec, reason: reply.reason()}
	room := limit - headerSize - len(q.typed)
	if q.udpSize != 0 {
		room -= opt.size()
	}
	flags, records := q.replyFlags(a), a.records()
	counts := [sections]int{a.count(answerSection), a.count(authoritySection), a.count(additionalSection)}
	if len(records) > room { // the additional section may go without notice (RFC 2181, section 9)
		records, counts[additionalSection] = records[:uint16At(a, essentialSizeAt)], 0
	}
	if len(records) > room {
		flags, records, counts = flags|flagTruncated, nil, [sections]int{}
	}
	if q.udpSize != 0 {
		counts[additionalSection]++
	}
	out = append(appendHeader(out, q.id, flags, min(len(q.typed), 1), counts), q.typed...)
	out = append(out, records...)
	if reply.Age > 0 || reply.MaxTTL > 0 {
		reply.ageRecords(out[len(out)-len(records):])
	}
	if counts[answerSection] > 0 && records[0] != pointerMark {
		q.echoCase(out[len(out)-len(records):])
	}
	if q.udpSize == 0 {
		return out
	}
	if q.padded && channel == Encrypted {
		opt.padTo = min(roundUp(len(out)-start+opt.size()+optionHeadSize, replyPadding), limit)
	}
	return opt.appendTo(out, start)
}

// echoCase is for an upstream that spells owners out, where others point at the question.
func (q *Query) echoCase(records []byte) {
	size := len(q.typed) - questionTailSize
	for found, ok := recordAt(records, 0); ok; found, ok = recordAt(records, found.end) {
		if owner := records[found.start : found.data-recordHeadSize]; bytes.Equal(owner, q.Question[:size]) {
			copy(owner, q.typed)
		}
	}
}

func (q *Query) replyFlags(a Answer) uint16 {
	flags := order.Uint16(a[flagsAt:])
	if !q.dnssec && q.flags&flagAuthentic == 0 { // RFC 6840, section 5.8
		flags &^= flagAuthentic
	}
	return flags | flagResponse | flagRecursionAvailable | q.flags&(opcodeMask|flagRecursionDesired|flagCheckingDisabled)
}

func (r *Reply) reason() ExtendedError {
	switch reason, upstreams := r.Error, uint16At(r.Answer, errorCodeAt); {
	case reason.isSet():
		for len(reason.Text) > maxReasonSize {
			_, size := utf8.DecodeLastRune(reason.Text)
			reason.Text = reason.Text[:len(reason.Text)-size]
		}
		return reason
	case r.IsStale():
		return ExtendedError{Code: dns.ExtendedErrorCodeStaleAnswer}
	case upstreams != 0:
		return ExtendedError{Code: uint16(upstreams - 1)}
	}
	return ExtendedError{}
}

func (r *Reply) ageRecords(records []byte) {
	stale, most := r.IsStale(), cmp.Or(r.MaxTTL, maxTTL)
	for found, ok := recordAt(records, 0); ok; found, ok = recordAt(records, found.end) {
		ttl := records[found.ttl():]
		if stale {
			order.PutUint32(ttl, min(StaleTTL, most))
		} else {
			order.PutUint32(ttl, min(order.Uint32(ttl)-r.Age, most))
		}
	}
}

func appendHeader(out []byte, id, flags uint16, questions int, counts [sections]int) []byte {
	out = order.AppendUint32(out, uint32(id)<<16|uint32(flags))
	return order.AppendUint64(out, uint64(questions)<<48|uint64(counts[0])<<32|uint64(counts[1])<<16|uint64(counts[2]))
}

// optRecord is the EDNS record of one message.
type optRecord struct {
	extendedRcode int
	dnssec        bool
	reason        ExtendedError
	padTo         int // the size of the whole message
}

// size leaves out the padding.
func (o *optRecord) size() int {
	if o.reason.isSet() {
		return 1 + recordHeadSize + optionHeadSize + 2 + len(o.reason.Text)
	}
	return 1 + recordHeadSize
}

// appendTo ends the message that starts at an offset of out.
func (o *optRecord) appendTo(out []byte, start int) []byte {
	var flags byte
	if o.dnssec {
		flags = dnssecOK
	}
	out = append(out, 0, 0, byte(dns.TypeOPT), UDPSize>>8, UDPSize&0xFF, byte(o.extendedRcode), 0, flags, 0, 0, 0)
	data := len(out)
	if o.reason.isSet() {
		out = order.AppendUint16(order.AppendUint16(out, dns.EDNS0EDE), uint16(2+len(o.reason.Text)))
		out = append(order.AppendUint16(out, o.reason.Code), o.reason.Text...)
	}
	if padding := o.padTo - (len(out) - start) - optionHeadSize; padding >= 0 {
		out = order.AppendUint16(order.AppendUint16(out, dns.EDNS0PADDING), uint16(padding))
		out = append(out, make([]byte, padding)...)
	}
	order.PutUint16(out[data-2:], uint16(len(out)-data))
	return out
}

func roundUp(size, block int) int { return (size + block - 1) / block * block }
