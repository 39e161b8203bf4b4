package wire

import (
	"encoding/base64"
	"net"
	"net/netip"

	"github.com/miekg/dns"

	"phishguard/internal/domain"
)

// Unanswerable is what Parse returns for a packet that must get no reply.
const Unanswerable = -1

// The options in which dnsmasq names the device that asked it.
const (
	optionMAC     = 65001
	optionMACText = 65073
)

// Query is a client's query. It keeps nothing of the packet, and its buffers
// are reused by the next Parse.
type Query struct {
	// Name is lent out of the query's own buffer.
	Name     domain.Name
	Question Question
	// ForwardedAddr and ForwardedMAC are whom the sender claims to ask for.
	ForwardedAddr netip.Addr
	ForwardedMAC  [6]byte

	id, flags uint16
	typed     []byte // the question section as it came; empty if it is damaged
	text      []byte
	udpSize   int // 0 without EDNS
	dnssec    bool
	padded    bool
}

// Parse reads a packet. It returns the response code that the packet has
// earned, which is 0 for a query to be answered, or else Unanswerable.
func (q *Query) Parse(packet []byte) (rcode int) {
	*q = Query{Question: q.Question[:0], typed: q.typed[:0], text: q.text[:0]}
	if len(packet) < headerSize || uint16At(packet, 2)&flagResponse != 0 {
		return Unanswerable
	}
	q.id, q.flags = order.Uint16(packet), order.Uint16(packet[2:])
	rcode = dns.RcodeFormatError
	if q.readQuestion(packet) {
		rcode = q.readRecords(packet)
	}
	if q.flags&opcodeMask != 0 {
		return dns.RcodeNotImplemented
	}
	if rcode != dns.RcodeSuccess {
		return rcode
	}
	q.makeQuestion()
	if kind := q.Question.Type(); !IsDataType(kind) && kind != dns.TypeANY || uint16At(q.typed, len(q.typed)-2) != dns.ClassINET {
		return dns.RcodeRefused
	}
	return dns.RcodeSuccess
}

// IsDataType tells the types that a zone can hold from those that steer a
// message or ask for a transfer (RFC 6895, section 3.1).
func IsDataType(kind uint16) bool {
	const firstMetaType = 128
	return kind != 0 && kind != dns.TypeOPT && (kind < firstMetaType || kind > dns.TypeANY)
}

func (q *Query) readQuestion(packet []byte) bool {
	var end int
	q.text, end = appendName(q.text, packet, headerSize)
	if uint16At(packet, 4) != 1 || end == 0 || end+questionTailSize > len(packet) {
		return false
	}
	q.Name, q.typed = borrow(q.text), append(q.typed, packet[headerSize:end+questionTailSize]...)
	return true
}

func (q *Query) makeQuestion() {
	var bits byte
	if q.dnssec {
		bits |= wantsDNSSEC
	}
	if q.flags&flagCheckingDisabled != 0 {
		bits |= wantsUnchecked
	}
	q.Question = append(append(q.Question, q.typed...), bits)
	name := q.Question[:len(q.typed)-questionTailSize]
	for i, b := range name {
		name[i] = lower(b) // no length is as high as a letter
	}
}

func (q *Query) readRecords(packet []byte) (rcode int) {
	at := headerSize + len(q.typed)
	for range uint16At(packet, 6) + uint16At(packet, 8) + uint16At(packet, 10) {
		found, ok := recordAt(packet, at)
		if !ok {
			return dns.RcodeFormatError
		}
		if at = found.end; found.kind != dns.TypeOPT {
			continue
		}
		if q.udpSize != 0 || packet[found.start] != 0 {
			return dns.RcodeFormatError
		}
		q.udpSize = min(max(uint16At(packet, found.class()), dns.MinMsgSize), UDPSize)
		q.dnssec = packet[found.ttl()+2]&dnssecOK != 0
		if version := packet[found.ttl()+1]; version != 0 {
			return dns.RcodeBadVers
		}
		if !q.readOptions(packet[found.data:found.end]) {
			return dns.RcodeFormatError
		}
	}
	return dns.RcodeSuccess
}

func (q *Query) readOptions(options []byte) bool {
	for len(options) > 0 {
		code, value, rest, ok := cutOption(options)
		if !ok {
			return false
		}
		switch options = rest; code {
		case dns.EDNS0PADDING:
			q.padded = true
		case dns.EDNS0SUBNET:
			q.readSubnet(value)
		case optionMAC, optionMACText:
			q.readMAC(value)
		}
	}
	return true
}

// readSubnet takes only a whole address, since a shorter prefix names no device.
func (q *Query) readSubnet(value []byte) {
	const prefixLengthAt, addressAt = 2, 4
	if len(value) > addressAt {
		if addr, ok := netip.AddrFromSlice(value[addressAt:]); ok && addr.BitLen() == int(value[prefixLengthAt]) &&
			addr.Is4() == (uint16At(value, 0) == 1) {
			q.ForwardedAddr = addr.Unmap()
		}
	}
}

func (q *Query) readMAC(value []byte) {
	switch len(value) {
	case len("AgAAAAAB"):
		value, _ = base64.StdEncoding.DecodeString(string(value))
	case len("02:00:00:00:00:01"):
		value, _ = net.ParseMAC(string(value))
	}
	if len(value) == len(q.ForwardedMAC) {
		q.ForwardedMAC = [6]byte(value)
	}
}
