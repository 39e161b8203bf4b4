package blocklist

import (
	"hash/maphash"
	"iter"
	"net/netip"
	"slices"

	"phishguard/internal/blocklist/format"
)

// A shorter prefix than these is no one operator's, and would cut off a large
// part of the internet.
const (
	minBits4 = 8
	minBits6 = 16
)

// ranges holds addresses and CIDR ranges. A look-up probes once for each prefix
// length in use, and most lists use one.
type ranges struct {
	set set
	// lengths4 and lengths6 are the prefix lengths in use, in ascending order.
	lengths4, lengths6 []int
	// packed has each prefix as its size in a byte, then its binary form.
	packed []byte
}

func (r *ranges) lengths(a netip.Addr) *[]int {
	if a.Is4() {
		return &r.lengths4
	}
	return &r.lengths6
}

func rangeKey(prefix netip.Prefix) key {
	var text [17]byte
	*(*[16]byte)(text[:]) = prefix.Addr().As16()
	text[16] = byte(prefix.Bits())
	return key(maphash.Bytes(seed, text[:]))
}

func (b *builder) addRange(rule *format.Rule) {
	addr, length := rule.Prefix.Addr(), rule.Prefix.Bits()
	if blocks(rule) && (length < minBits4 || addr.Is6() && length < minBits6) {
		b.Skip(format.TooBroad)
		return
	}
	lengths := b.list.ranges.lengths(addr)
	if i, found := slices.BinarySearch(*lengths, length); !found {
		*lengths = slices.Insert(*lengths, i, length)
	}
	b.put(&b.list.ranges.set, rangeKey(rule.Prefix), rule, format.Self)
	packed := &b.list.ranges.packed
	*packed, _ = rule.Prefix.AppendBinary(append(*packed, byte(addr.BitLen()/8+1))) // never fails
}

// Prefixes yields every address and range that the list mentions, with its
// exceptions and any repeats. They are the only places where the result of
// MatchAddr can change, apart from the edges of the private ranges.
func (l *List) Prefixes() iter.Seq[netip.Prefix] {
	return func(yield func(netip.Prefix) bool) {
		for rest := l.ranges.packed; len(rest) > 0; rest = rest[1+rest[0]:] {
			var prefix netip.Prefix
			if prefix.UnmarshalBinary(rest[1:1+rest[0]]) != nil || !yield(prefix) {
				return
			}
		}
	}
}

func (r *ranges) rank(a netip.Addr, longestDecides bool) (seen ranks) {
	for _, length := range slices.Backward(*r.lengths(a)) {
		if seen |= r.set.marks(rangeKey(netip.PrefixFrom(a, length).Masked())).self(); seen != 0 && longestDecides {
			break
		}
	}
	return seen
}
