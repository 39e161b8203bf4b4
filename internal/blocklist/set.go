package blocklist

import (
	"math/bits"
	"slices"
)

// key is the keyed hash of an entry. Its low byte is ignored: a set keeps marks
// there. That leaves 56 bits, so against a million entries about one look-up in
// 70 billion hits by chance, and nobody outside the process can aim for that.
type key uint64

const markBits = 8

const (
	// Entries live in pages, so that a set of unknown size grows without being
	// copied, and is then arranged where it lies.
	pageBits = 12
	pageSize = 1 << pageBits
	// bucketSize trades the index's memory against the length of a scan.
	bucketSize = 6
	// partitions is how many parts a large set is first split into, so that
	// arranging one part stays within the processor's cache.
	partitions = 256
)

// set maps keys to marks in about 9.3 bytes an entry, with no pointer for the
// collector to follow. It is filled with add, then sealed, then only read.
type set struct {
	pages [][]uint64 // each entry is a key and its marks
	size  int
	// buckets has one element more than there are buckets, to end the last.
	buckets []bucket
}

type bucket struct {
	start uint32
	// filter has a bit for each entry, so most misses never touch the pages.
	filter uint32
}

func filterBit(entry uint64) uint32 { return 1 << (entry >> markBits & 31) }

// scale maps an entry's top bits evenly to one of count places.
func scale(entry uint64, count int) int { return int(entry >> 32 * uint64(count) >> 32) }

func sameKey(a, b uint64) bool { return (a^b)>>markBits == 0 }

func (s *set) at(i int) *uint64 { return &s.pages[i>>pageBits][i&(pageSize-1)] }

func (s *set) add(k key, m marks) {
	entry := uint64(k)>>markBits<<markBits | uint64(m)
	// Zones list each name twice in a row.
	if s.size > 0 && sameKey(*s.at(s.size - 1), entry) {
		*s.at(s.size - 1) |= entry
		return
	}
	switch {
	case s.size == 0:
		s.pages = [][]uint64{nil} // the first page grows, as most sets are tiny
	case s.size%pageSize == 0:
		s.pages = append(s.pages, make([]uint64, 0, pageSize))
	}
	page := &s.pages[len(s.pages)-1]
	*page = append(*page, entry)
	s.size++
}

// find returns the entry for k, or nil.
func (s *set) find(k key) *uint64 {
	if s.size == 0 {
		return nil
	}
	place := scale(uint64(k), len(s.buckets)-1)
	return s.scan(&s.buckets[place], int(s.buckets[place+1].start), uint64(k))
}

func (s *set) scan(b *bucket, end int, wanted uint64) *uint64 {
	if b.filter&filterBit(wanted) == 0 {
		return nil
	}
	for i := int(b.start); i < end; i++ {
		if entry := s.at(i); sameKey(*entry, wanted) {
			return entry
		}
	}
	return nil
}

func (s *set) marks(k key) marks {
	if entry := s.find(k); entry != nil {
		return marks(*entry)
	}
	return 0
}

// seal merges equal keys and builds the index, in time linear in the size.
func (s *set) seal() {
	if s.size == 0 {
		return
	}
	parts := min(1<<bits.Len(uint(s.size/pageSize)), partitions)
	perPart := s.size/bucketSize/parts + 1
	s.buckets = make([]bucket, parts*perPart+1)
	sorter := partSorter{set: s, next: make([]int, perPart+1)}
	start := 0
	for part, end := range s.partition(parts) {
		sorter.sort(start, end, part*perPart)
		start = end
	}
	s.size = sorter.written
	s.buckets[len(s.buckets)-1].start = uint32(s.size)
	s.pages = slices.Clone(s.pages[:(s.size-1)/pageSize+1])
}

// partition groups the entries in place by their top bits, and returns where
// each group ends.
func (s *set) partition(parts int) []int {
	next, ends := make([]int, parts), make([]int, parts)
	for _, page := range s.pages {
		for _, entry := range page {
			ends[scale(entry, parts)]++
		}
	}
	for part := 1; part < parts; part++ {
		next[part] = ends[part-1]
		ends[part] += ends[part-1]
	}
	// Each swap settles one entry. Sweeping on, rather than following the entry
	// that was displaced, lets the processor overlap its cache misses.
	for unsettled := true; unsettled; {
		unsettled = false
		for part, end := range ends {
			for i := next[part]; i < end; i++ {
				here := s.at(i)
				home := scale(*here, parts)
				there := s.at(next[home])
				*here, *there = *there, *here
				next[home]++
			}
			unsettled = unsettled || next[part] < end
		}
	}
	return ends
}

// partSorter sorts one partition after another into its buckets.
type partSorter struct {
	*set
	next    []int
	scratch []uint64
	written int
}

func (p *partSorter) sort(start, end, firstBucket int) {
	count := len(p.buckets) - 1
	clear(p.next)
	for i := start; i < end; i++ {
		p.next[scale(*p.at(i), count)-firstBucket+1]++
	}
	for i := 1; i < len(p.next); i++ {
		p.next[i] += p.next[i-1]
	}
	p.scratch = slices.Grow(p.scratch[:0], end-start)[:end-start]
	for i := start; i < end; i++ {
		place := &p.next[scale(*p.at(i), count)-firstBucket]
		p.scratch[*place] = *p.at(i)
		*place++
	}
	from := 0
	for i, to := range p.next[:len(p.next)-1] {
		p.fill(&p.buckets[firstBucket+i], p.scratch[from:to])
		from = to
	}
}

func (p *partSorter) fill(b *bucket, entries []uint64) {
	b.start = uint32(p.written)
	for _, entry := range entries {
		if twin := p.scan(b, p.written, entry); twin != nil {
			*twin |= entry
			continue
		}
		*p.at(p.written) = entry
		p.written++
		b.filter |= filterBit(entry)
	}
}
