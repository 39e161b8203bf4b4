package wire

import (
	"net/netip"

	"github.com/miekg/dns"

	"phishguard/internal/domain"
)

// Answer is what there is to say to a Question, whoever asks: the records in
// wire form, and what they lead to. It is one run of bytes without a pointer,
// so the cache can copy it. The records follow a head, and after them come the
// addresses and then the aliases, each behind two bytes of length.
type Answer []byte

// The fields of an Answer's head.
const (
	flagsAt         = 0 // the response code, AA and AD, as in a header
	countsAt        = 2
	lifetimeAt      = 8
	recordsSizeAt   = 12
	essentialSizeAt = 14 // of the records before the additional section
	addrCountAt     = 16
	errorCodeAt     = 18 // the upstream's extended error, plus one
	hasECHAt        = 20
	answerHeadSize  = 21
)

// soaData names the gateway as the source of a negative answer. Its last field
// is left for the TTL.
const soaData = "\x0aphishguard\x08internal\x00" + "\x00" +
	"\x00\x00\x00\x01" + "\x00\x00\x0e\x10" + "\x00\x00\x02\x58" + "\x00\x01\x51\x80"

// Rcode returns the response code.
func (a Answer) Rcode() int { return uint16At(a, flagsAt) & rcodeMask }

// IsConclusive reports whether the answer says what the name holds, or that
// there is no such name, rather than that the lookup failed.
func (a Answer) IsConclusive() bool {
	return a.Rcode() == dns.RcodeSuccess || a.Rcode() == dns.RcodeNameError
}

// Lifetime returns for how many seconds the answer may be kept.
func (a Answer) Lifetime() uint32 { return order.Uint32(a[lifetimeAt:]) }

// HasECH reports whether an HTTPS or SVCB record offers Encrypted Client Hello.
func (a Answer) HasECH() bool { return a[hasECHAt] != 0 }

// MarkAuthoritative says that the answer comes from the gateway's own records.
func (a Answer) MarkAuthoritative() { a.set(flagsAt, uint16At(a, flagsAt)|flagAuthoritative) }

func (a Answer) count(section int) int { return uint16At(a, countsAt+2*section) }

func (a Answer) records() []byte {
	return a[answerHeadSize : answerHeadSize+uint16At(a, recordsSizeAt)]
}

func (a Answer) set(at, value int) { order.PutUint16(a[at:], uint16(value)) }

// AppendTargets appends what the answer leads to: its aliases in order, which
// borrow from the answer, and its addresses and address hints.
func (a Answer) AppendTargets(aliases []domain.Name, addrs []netip.Addr) ([]domain.Name, []netip.Addr) {
	addrCount := uint16At(a, addrCountAt)
	for rest := a[answerHeadSize+len(a.records()):]; len(rest) > 0; addrCount-- {
		end := 2 + uint16At(rest, 0)
		if addrCount > 0 {
			addr, _ := netip.AddrFromSlice(rest[2:end])
			addrs = append(addrs, addr)
		} else {
			aliases = append(aliases, borrow(rest[2:end]))
		}
		rest = rest[end:]
	}
	return aliases, addrs
}

// Failure returns an answer that is a response code alone. Like Negative and
// Address, it overwrites buffer.
func Failure(buffer []byte, rcode int) Answer {
	a := Answer(append(buffer[:0], make([]byte, answerHeadSize)...))
	a.set(flagsAt, rcode&rcodeMask)
	return a
}

// Negative returns NXDOMAIN or no data, with the SOA that lets clients keep it.
func Negative(buffer []byte, rcode int, ttl uint32) Answer {
	a := Failure(buffer, rcode).startRecord(authoritySection, dns.TypeSOA, ttl, len(soaData)+4)
	return order.AppendUint32(append(a, soaData...), ttl)
}

// Address returns an answer of one A or AAAA record. It reports no targets,
// since the gateway does not judge its own answers.
func Address(buffer []byte, addr netip.Addr, ttl uint32) Answer {
	kind, size, bytes := dns.TypeAAAA, addr.BitLen()/8, addr.As16()
	if addr.Is4() {
		kind = dns.TypeA
	}
	a := Failure(buffer, dns.RcodeSuccess).startRecord(answerSection, kind, ttl, size)
	return append(a, bytes[len(bytes)-size:]...)
}

// startRecord begins an answer's only record, whose owner is the name asked for.
func (a Answer) startRecord(section int, kind uint16, ttl uint32, dataSize int) Answer {
	a = order.AppendUint16(append(a, pointerMark, headerSize), kind)
	a = order.AppendUint32(order.AppendUint16(a, dns.ClassINET), ttl)
	a = order.AppendUint16(a, uint16(dataSize))
	a.set(countsAt+2*section, 1)
	a.set(recordsSizeAt, len(a)-answerHeadSize+dataSize)
	a.set(essentialSizeAt, len(a)-answerHeadSize+dataSize)
	order.PutUint32(a[lifetimeAt:], ttl)
	return a
}
