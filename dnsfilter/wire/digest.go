package wire

import (
	"bytes"
	"errors"
	"math"
	"net"
	"slices"

	"github.com/miekg/dns"
)

const (
	// maxTTL and maxNegativeTTL bound how long a mistake upstream lasts (RFC 8767, RFC 2308).
	maxTTL         = 24 * 60 * 60
	maxNegativeTTL = 15 * 60
	// maxAliases is above what any recursive resolver follows.
	maxAliases = 32
)

// ErrDamaged is returned for a reply that cannot be read.
var ErrDamaged = errors.New("the reply is damaged")

// digest gathers an Answer from a reply.
type digest struct {
	reply     []byte
	asked     uint16
	counts    [sections]int
	lifetime  uint32
	positive  bool // it has a record of the type asked for
	hasSOA    bool
	hasECH    byte
	rcode     int
	errorCode int
	addrs     []byte
	addrCount int
	aliases   []alias
}

type alias struct{ owner, target []byte }

// Digest turns a whole reply, which IsAnsweredBy has accepted, into an Answer.
// It changes reply. The AD bit is kept only if the path to the upstream is trusted.
func (q Question) Digest(reply []byte, trusted bool) (Answer, error) {
	flags := uint16At(reply, 2)
	d := digest{reply: reply, asked: q.Type(), lifetime: maxTTL, rcode: flags & rcodeMask}
	start := headerSize + len(q.section())
	essentialEnd, end, ok := d.readSections(start)
	if !ok || IsTruncated(reply) {
		return nil, ErrDamaged
	}
	a := Failure(make([]byte, 0, answerHeadSize+end-start+len(d.addrs)), d.rcode)
	if trusted {
		a.set(flagsAt, d.rcode|flags&flagAuthentic)
	}
	for section, count := range d.counts {
		a.set(countsAt+2*section, count)
	}
	// Neither a failure nor a negative answer without a SOA is kept (RFC 2308, section 5).
	if a.IsConclusive() && (d.positive && d.rcode == dns.RcodeSuccess || d.hasSOA) {
		order.PutUint32(a[lifetimeAt:], d.lifetime)
	}
	a.set(recordsSizeAt, end-start)
	a.set(essentialSizeAt, essentialEnd-start)
	a.set(addrCountAt, d.addrCount)
	a.set(errorCodeAt, d.errorCode)
	a[hasECHAt] = d.hasECH
	return d.appendAliases(append(append(a, reply[start:end]...), d.addrs...)), nil
}

// readSections returns where the additional section starts and where the kept
// records end. That is at OPT, since taking a record out of the middle would
// break the compression of those behind it.
func (d *digest) readSections(at int) (essentialEnd, end int, ok bool) {
	for section := range sections {
		essentialEnd = at
		for range uint16At(d.reply, 6+2*section) {
			found, ok := recordAt(d.reply, at)
			if ok && found.kind == dns.TypeOPT && section == additionalSection {
				d.readOPT(found)
				return essentialEnd, at, true
			}
			if !ok || !d.readRecord(found, section) {
				return 0, 0, false
			}
			d.counts[section]++
			at = found.end
		}
	}
	return essentialEnd, at, true
}

func (d *digest) readOPT(opt record) {
	if extendedRcode := d.reply[opt.ttl()]; extendedRcode != 0 {
		d.rcode = dns.RcodeServerFailure
	}
	for code, value, rest, ok := cutOption(d.reply[opt.data:opt.end]); ok; code, value, rest, ok = cutOption(rest) {
		if code == dns.EDNS0EDE && len(value) >= 2 {
			d.errorCode = uint16At(value, 0) + 1
		}
	}
}

func (d *digest) readRecord(r record, section int) bool {
	if r.kind == dns.TypeOPT || d.skipName(r.start, r.data) == 0 || !d.hasSoundNames(r) {
		return false
	}
	d.positive = d.positive || section == answerSection && (r.kind == d.asked || d.asked == dns.TypeANY)
	ttl := order.Uint32(d.reply[r.ttl():])
	if ttl > math.MaxInt32 { // RFC 2181, section 8
		ttl = 0
	}
	if r.kind == dns.TypeSOA && section == authoritySection {
		d.hasSOA, ttl = true, min(ttl, order.Uint32(d.reply[r.end-4:]), maxNegativeTTL)
	}
	order.PutUint32(d.reply[r.ttl():], min(ttl, maxTTL))
	d.lifetime = min(d.lifetime, ttl)
	// A browser may take the addresses of an HTTPS record's target from the additional section.
	if section == answerSection || section == additionalSection && isService(d.asked) {
		return d.readTargets(r) && len(d.aliases) <= maxAliases
	}
	return true
}

func isService(kind uint16) bool { return kind == dns.TypeHTTPS || kind == dns.TypeSVCB }

// skipName returns the offset after a sound name that ends by limit, or else 0.
func (d *digest) skipName(at, limit int) int {
	var text [maxNameSize]byte
	_, end := appendName(text[:0], d.reply[:limit], at)
	return end
}

// hasSoundNames checks the common types whose data may point into the message.
func (d *digest) hasSoundNames(r record) bool {
	const soaNumbersSize = 20
	switch r.kind {
	case dns.TypeCNAME, dns.TypeNS, dns.TypePTR:
		return d.skipName(r.data, r.end) == r.end
	case dns.TypeMX:
		return d.skipName(r.data+2, r.end) == r.end
	case dns.TypeSOA:
		mailbox := d.skipName(r.data, r.end)
		return mailbox != 0 && r.end-r.data > soaNumbersSize && d.skipName(mailbox, r.end) == r.end-soaNumbersSize
	}
	return true
}

func (d *digest) readTargets(r record) bool {
	data := d.reply[r.data:r.end]
	switch {
	case r.kind == dns.TypeA:
		return len(data) == net.IPv4len && d.addAddrs(data, net.IPv4len)
	case r.kind == dns.TypeAAAA:
		return len(data) == net.IPv6len && d.addAddrs(data, net.IPv6len)
	case r.kind == dns.TypeCNAME:
		owner, _ := appendName(nil, d.reply, r.start)
		target, _ := appendName(nil, d.reply, r.data)
		d.aliases = append(d.aliases, alias{owner, target})
	case isService(r.kind):
		return d.readService(r)
	}
	return true
}

func (d *digest) readService(r record) bool {
	const prioritySize = 2
	target, end := appendName(nil, d.reply[:r.end], r.data+prioritySize)
	if end == 0 {
		return false
	}
	if len(target) > 0 {
		d.aliases = append(d.aliases, alias{target: target})
	}
	for parameters := d.reply[end:r.end]; len(parameters) > 0; {
		key, value, rest, ok := cutOption(parameters)
		switch parameters = rest; dns.SVCBKey(key) {
		case dns.SVCB_ECHCONFIG:
			d.hasECH = 1
		case dns.SVCB_IPV4HINT:
			ok = d.addAddrs(value, net.IPv4len)
		case dns.SVCB_IPV6HINT:
			ok = d.addAddrs(value, net.IPv6len)
		}
		if !ok {
			return false
		}
	}
	return true
}

func (d *digest) addAddrs(data []byte, size int) bool {
	for addr := range slices.Chunk(data, size) {
		d.addrs = appendTarget(d.addrs, addr)
		d.addrCount++
	}
	return len(data)%size == 0
}

func appendTarget(out, target []byte) []byte {
	return append(order.AppendUint16(out, uint16(len(target))), target...)
}

// appendAliases follows the chain from the name asked for, in whatever order
// its records came. Aliases that are not on the chain come last.
func (d *digest) appendAliases(a Answer) Answer {
	if len(d.aliases) == 0 {
		return a
	}
	name, _ := appendName(nil, d.reply, headerSize)
	for left := d.aliases; len(left) > 0; {
		next := max(slices.IndexFunc(left, func(hop alias) bool { return bytes.Equal(hop.owner, name) }), 0)
		name = left[next].target
		a, left = appendTarget(a, name), slices.Delete(left, next, next+1)
	}
	return a
}
