package modelfile

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"phishguard/internal/domain"
)

// Fame is a set of things that are known about a name.
type Fame uint8

// What can be known.
const (
	// PopularSite marks a well-known site.
	PopularSite Fame = 1 << iota
	// TopHost marks one of the 10,000 most used hosts.
	TopHost
	// Shelter marks a name with a top host or a hosting platform at or under it.
	Shelter

	fameMask = 1<<iota - 1
)

// Known maps names to their fame. It is sorted 64-bit entries, each a name's
// hash with the Fame in its lowest bits. So many bits keep anyone from simply
// trying names until one passes for a popular site.
type Known []byte

func knownKey(name domain.Name) uint64 { return xxh3.HashString(string(name)) &^ fameMask }

// NewKnown builds the table.
func NewKnown(names map[domain.Name]Fame) Known {
	entries := make([]uint64, 0, len(names))
	for name, fame := range names {
		entries = append(entries, knownKey(name)|uint64(fame))
	}
	slices.Sort(entries)
	table, _ := binary.Append(nil, binary.LittleEndian, entries) // they have a fixed size
	return table
}

// Has reports whether a name has any of the fame.
func (k Known) Has(name domain.Name, fame Fame) bool {
	key, count := knownKey(name), len(k)/8
	at := sort.Search(count, func(i int) bool { return binary.LittleEndian.Uint64(k[8*i:]) >= key })
	if at == count {
		return false
	}
	entry := binary.LittleEndian.Uint64(k[8*at:])
	return entry&^fameMask == key && Fame(entry)&fame != 0
}
