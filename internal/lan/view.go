package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"phishguard/internal/config"
)

const (
	// refreshInterval is how long a renumbered LAN or a reused address may go unnoticed.
	refreshInterval = 5 * time.Second
	// neighbourRetry bounds how often unknown addresses make us ask the kernel.
	neighbourRetry = 50 * time.Millisecond
)

// View follows the machine's interfaces and neighbours. The zero value knows
// of none until Refresh is called. Addresses given to it must be unmapped.
type View struct {
	layout     atomic.Pointer[layout]
	neighbours atomic.Pointer[neighbourTable]
	reading    sync.Mutex // held while the neighbours are read for a miss
}

type neighbourTable struct {
	macs map[netip.Addr]config.MAC
	read time.Time
}

var emptyLayout layout

func (v *View) current() *layout {
	if l := v.layout.Load(); l != nil {
		return l
	}
	return &emptyLayout
}

// Serves reports whether addr is served without being named in the config:
// loopback, private, or in one of the LAN's own IPv6 prefixes.
func (v *View) Serves(addr netip.Addr) bool {
	switch {
	case addr.IsLoopback(), addr.IsPrivate():
		return true
	case addr.IsLinkLocalUnicast():
		return !slices.Contains(v.current().wanZones, addr.Zone())
	}
	return anyContains(v.current().lanPrefixes, addr)
}

// IsInternal reports whether addr is private, the LAN's or the gateway's own.
func (v *View) IsInternal(addr netip.Addr) bool {
	return IsPrivate(addr) || anyContains(v.current().lanPrefixes, addr) || v.IsOwn(addr)
}

// IsOwn reports whether addr is one of this machine's.
func (v *View) IsOwn(addr netip.Addr) bool {
	return addr.IsLoopback() || slices.Contains(v.current().own, addr.WithZone(""))
}

// Addresses returns this machine's addresses on the LAN. Callers do not change them.
func (v *View) Addresses() []netip.Addr { return v.current().lanAddrs }

// MAC returns the hardware address of a neighbour, or the zero value.
func (v *View) MAC(addr netip.Addr) config.MAC {
	table := v.neighbours.Load()
	if table == nil || addr.IsLoopback() {
		return config.MAC{}
	}
	addr = addr.WithZone("")
	mac, known := table.macs[addr]
	if known || !anyContains(v.current().attached, addr) || time.Since(table.read) < neighbourRetry {
		return mac
	}
	// A phone's first query from a fresh IPv6 address must already get its policy.
	v.reading.Lock()
	defer v.reading.Unlock()
	if v.neighbours.Load() == table {
		_ = v.refreshNeighbours() // Run reports a lasting failure
	}
	return v.neighbours.Load().macs[addr]
}

// Refresh reads the interfaces and neighbours anew. What cannot be read stays as it was.
func (v *View) Refresh() error {
	links, err := readLinks()
	if err == nil {
		v.layout.Store(newLayout(links, forwardsIPv6()))
	}
	return errors.Join(err, v.refreshNeighbours())
}

func (v *View) refreshNeighbours() error {
	macs, err := readNeighbours()
	if old := v.neighbours.Load(); err != nil && old != nil {
		macs = old.macs
	}
	v.neighbours.Store(&neighbourTable{macs: macs, read: time.Now()})
	return err
}

// Run refreshes the view until ctx ends, and reports each new kind of failure.
func (v *View) Run(ctx context.Context, report func(error)) {
	ticker := time.NewTicker(refreshInterval)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := v.Refresh()
		if err != nil && !failing {
			report(err)
		}
		failing = err != nil
	}
}

func readLinks() ([]link, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("listing the interfaces: %w", err)
	}
	withDefaultRoute, err := defaultRouteLinks(interfaces)
	if err != nil {
		return nil, fmt.Errorf("reading the routes: %w", err)
	}
	var links []link
	for _, iface := range interfaces {
		addrs, err := iface.Addrs()
		if err != nil {
			return nil, fmt.Errorf("listing the addresses of %s: %w", iface.Name, err)
		}
		l := link{name: iface.Name, index: iface.Index, defaultRoute: slices.Contains(withDefaultRoute, iface.Index)}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				l.addresses = append(l.addresses, prefix)
			}
		}
		links = append(links, l)
	}
	return links, nil
}
