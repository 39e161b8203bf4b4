package wire

import (
	"github.com/miekg/dns"

	"phishguard/internal/domain"
)

// Question is all that an upstream's answer depends on, and so the key of the
// cache: the question section in lower case, and a byte for the DO and CD bits.
type Question []byte

const (
	wantsDNSSEC = 1 << iota
	wantsUnchecked
)

// queryPadding is the block size that RFC 8467 gives for queries.
const queryPadding = 128

// AppendQuestion appends the question for a name, without DO or CD.
func AppendQuestion(buffer []byte, name domain.Name, kind uint16) (Question, error) {
	var packed [maxNameSize]byte
	size, err := dns.PackDomainName(string(name)+".", packed[:], 0, nil, false)
	buffer = order.AppendUint16(append(buffer, packed[:size]...), kind)
	return append(order.AppendUint16(buffer, dns.ClassINET), 0), err
}

func (q Question) section() []byte { return q[:len(q)-1] }
func (q Question) bits() byte      { return q[len(q)-1] }

// Type returns the record type that is asked for.
func (q Question) Type() uint16 { return order.Uint16(q[len(q)-1-questionTailSize:]) }

// Name returns the name that is asked for.
func (q Question) Name() domain.Name {
	text, _ := appendName(nil, q, 0)
	return borrow(text)
}

// AppendQuery appends the query that asks an upstream. It holds nothing of the
// client's. Padding hides the name's length on an encrypted connection.
func (q Question) AppendQuery(out []byte, id uint16, padded bool) []byte {
	start := len(out)
	flags := uint16(flagRecursionDesired | flagAuthentic)
	if q.bits()&wantsUnchecked != 0 {
		flags |= flagCheckingDisabled
	}
	out = append(appendHeader(out, id, flags, 1, [sections]int{additionalSection: 1}), q.section()...)
	opt := optRecord{dnssec: q.bits()&wantsDNSSEC != 0}
	if padded {
		opt.padTo = roundUp(len(out)-start+opt.size()+optionHeadSize, queryPadding)
	}
	return opt.appendTo(out, start)
}

// IsAnsweredBy reports whether reply is a response with this id and question.
func (q Question) IsAnsweredBy(reply []byte, id uint16) bool {
	section := q.section()
	if len(reply) < headerSize+len(section) || order.Uint16(reply) != id ||
		uint16At(reply, 2)&(flagResponse|opcodeMask) != flagResponse || uint16At(reply, 4) != 1 {
		return false
	}
	for i, want := range section {
		got := reply[headerSize+i]
		if got != want && (i >= len(section)-questionTailSize || lower(got) != want) {
			return false
		}
	}
	return true
}

// IsTruncated reports whether a reply, which has a header, was cut short.
func IsTruncated(reply []byte) bool { return uint16At(reply, 2)&flagTruncated != 0 }
