package lookback

import (
	"hash/maphash"
	"net/netip"

	"phishguard/internal/config"
)

// Visits stand in a ring of pointer-free pages, so that noting one allocates
// nothing and the collector has nothing to scan. The oldest page goes first.
const (
	pageRecords   = 256
	pageHostBytes = 31 * pageRecords // so that a page fills an 18 KiB size class
	// The index has two slots for each record, in sets of indexWays.
	indexWays = 4
	// pageCost is a page's memory with its share of the index.
	pageCost = 18<<10 + 2*pageRecords*4
)

// device is who made a visit. Only one with no known MAC is told apart by its address.
type device struct {
	addr [16]byte
	mac  config.MAC
}

func (d device) key() device {
	if d.mac != (config.MAC{}) {
		d.addr = [16]byte{}
	}
	return d
}

func (d device) address() netip.Addr { return netip.AddrFrom16(d.addr).Unmap() }

// record is all visits of one device to one host. One whose last is 0 is erased.
type record struct {
	first, last        uint32 // Unix time
	device             device
	policy             uint16 // an index into History.policies
	hostStart, hostEnd uint16
	marks              Marks
}

type page struct {
	records [pageRecords]record
	hosts   [pageHostBytes]byte
	count   int
}

func (p *page) host(r *record) []byte { return p.hosts[r.hostStart:r.hostEnd] }

func (p *page) hostsEnd() uint16 {
	if p.count == 0 {
		return 0
	}
	return p.records[p.count-1].hostEnd
}

func (p *page) erase(r *record) {
	clear(p.host(r))
	*r = record{hostStart: r.hostStart, hostEnd: r.hostEnd}
}

type ring struct {
	pages   []*page // each made when it is first needed
	current int
	// index holds positions in the ring, plus 1. A visit that it has lost gets
	// a second record, which readers join with the first.
	index []uint32
	seed  maphash.Seed
}

func newRing(memory int) *ring {
	pages := max(memory/pageCost, 2)
	return &ring{pages: make([]*page, pages), index: make([]uint32, 2*pageRecords*pages), seed: maphash.MakeSeed()}
}

// recordFor returns the record of a device and a host, with last 0 if it is new.
func (g *ring) recordFor(who device, host []byte) *record {
	hash := maphash.Bytes(g.seed, host) ^ maphash.Comparable(g.seed, who.key())
	set := g.index[hash%uint64(len(g.index)/indexWays)*indexWays:][:indexWays]
	victim, victimLast := 0, ^uint32(0)
	for way, position := range set {
		var last uint32
		if position > 0 {
			p := g.pages[(position-1)/pageRecords]
			r := &p.records[(position-1)%pageRecords]
			if last = r.last; last != 0 && r.device.key() == who.key() && string(p.host(r)) == string(host) {
				return r
			}
		}
		if last < victimLast {
			victim, victimLast = way, last
		}
	}
	p := g.pageWithRoom(len(host))
	start := p.hostsEnd()
	p.records[p.count] = record{hostStart: start, hostEnd: start + uint16(copy(p.hosts[start:], host))}
	p.count++
	set[victim] = uint32(g.current*pageRecords + p.count)
	return &p.records[p.count-1]
}

func (g *ring) pageWithRoom(hostBytes int) *page {
	p := g.pages[g.current]
	if p != nil && p.count < pageRecords && int(p.hostsEnd())+hostBytes <= pageHostBytes {
		return p
	}
	if p != nil {
		g.current = (g.current + 1) % len(g.pages)
	}
	if g.pages[g.current] == nil {
		g.pages[g.current] = new(page)
	}
	*g.pages[g.current] = page{}
	return g.pages[g.current]
}
