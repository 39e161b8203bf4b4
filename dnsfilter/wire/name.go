// Package wire owns DNS messages as bytes: reading a client's query, turning an
// upstream's reply into an Answer that can be kept, and writing an Answer as
// the reply to a query. On the path of an ordinary query it allocates nothing.
package wire

import (
	"encoding/binary"

	"phishguard/internal/domain"
)

// MaxMessageSize is the most that a message can hold.
const MaxMessageSize = 65535

// UDPSize is the most that is sent, and asked for, in a datagram. It fits the
// smallest IPv6 link, so that nothing is fragmented.
const UDPSize = 1232

const (
	headerSize       = 12
	questionTailSize = 4  // type and class
	recordHeadSize   = 10 // type, class, TTL and length
	maxNameSize      = 255
	pointerMark      = 0xC0
)

// The bits of a header's second word.
const (
	flagResponse           = 1 << 15
	opcodeMask             = 0xF << 11
	flagAuthoritative      = 1 << 10
	flagTruncated          = 1 << 9
	flagRecursionDesired   = 1 << 8
	flagRecursionAvailable = 1 << 7
	flagAuthentic          = 1 << 5
	flagCheckingDisabled   = 1 << 4
	rcodeMask              = 0xF
)

// The sections of records.
const (
	answerSection = iota
	authoritySection
	additionalSection
	sections
)

var order = binary.BigEndian

func uint16At(bytes []byte, at int) int { return int(order.Uint16(bytes[at:])) }

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// appendLabel writes unusual bytes as \DDD, so that a dot inside a label cannot
// pass for the border between two.
func appendLabel(text, label []byte) []byte {
	for _, b := range label {
		if b = lower(b); domain.IsNameByte(b) {
			text = append(text, b)
		} else {
			text = append(text, '\\', '0'+b/100, '0'+b/10%10, '0'+b%10)
		}
	}
	return text
}

// appendName appends the name that starts at an offset of message, as a
// domain.Name. end is the offset after it, or 0 if it is damaged.
func appendName(text, message []byte, at int) (_ []byte, end int) {
	size, pointers, earliest := 1, 0, at
	for at < len(message) {
		switch length := int(message[at]); {
		case length == 0:
			return text, max(end, at+1)
		case length <= domain.MaxLabelLength:
			if size > 1 {
				text = append(text, '.')
			}
			if size += 1 + length; size > maxNameSize || at+length >= len(message) {
				return text, 0
			}
			text = appendLabel(text, message[at+1:at+1+length])
			at += 1 + length
		case length >= pointerMark && at+1 < len(message):
			end = max(end, at+2)
			at = uint16At(message, at) &^ (pointerMark << 8)
			if pointers++; at < headerSize || at >= earliest || pointers > maxNameSize/2 {
				return text, 0
			}
			// What a pointer leads to must end before the name that holds it.
			message, earliest = message[:earliest], at
		default:
			return text, 0
		}
	}
	return text, 0
}

// record is where one resource record lies in a message.
type record struct {
	kind             uint16
	start, data, end int
}

func (r record) class() int { return r.data - 8 }
func (r record) ttl() int   { return r.data - 6 }

// recordAt finds the record that starts at an offset, without reading its name.
func recordAt(message []byte, start int) (_ record, ok bool) {
	at := start
	for at < len(message) && message[at] != 0 && message[at] < pointerMark {
		at += 1 + int(message[at])
	}
	if at < len(message) && message[at] != 0 {
		at++
	}
	data := at + 1 + recordHeadSize
	if data > len(message) {
		return record{}, false
	}
	end := data + uint16At(message, data-2)
	return record{order.Uint16(message[at+1:]), start, data, end}, end <= len(message)
}

// cutOption splits off the first of a row of EDNS options or SVCB parameters.
func cutOption(options []byte) (code uint16, value, rest []byte, ok bool) {
	if len(options) < 4 || len(options) < 4+uint16At(options, 2) {
		return 0, nil, nil, false
	}
	end := 4 + uint16At(options, 2)
	return order.Uint16(options), options[4:end], options[end:], true
}
