package lan

import (
	"cmp"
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
	// refreshInterval is how long a reused address may go unnoticed.
	refreshInterval = 5 * time.Second
	// changePause lets a burst of changes to the interfaces count as one.
	changePause = 200 * time.Millisecond
	// maxHeard is far more new addresses than a LAN takes on between two refreshes.
	maxHeard = 1024
	// neighbourRetry bounds how often unknown addresses make us ask the kernel.
	neighbourRetry = 50 * time.Millisecond
)

// View follows the machine's interfaces and neighbours. The zero value knows
// of none until Refresh is called. Addresses given to it must be unmapped.
type View struct {
	layout     atomic.Pointer[layout]
	neighbours atomic.Pointer[neighbourTable]
	reading    sync.Mutex // held while the neighbours are read for a miss

	// Changed, if set before Run, is called after Run has read the interfaces anew.
	Changed func()

	mutex   sync.Mutex // guards the rest
	machine machine
	named   []string
	// heard and heardBefore hold what Hear was told since the last two refreshes.
	heard, heardBefore map[netip.Addr]config.MAC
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

// Name says which interfaces are the LAN. No other is served from then on.
// With none named, the view tells the LAN from the WAN by their addresses.
func (v *View) Name(interfaces []string) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.named = interfaces
	v.layout.Store(newLayout(v.machine, v.named))
}

// Serves reports whether addr is served without being named in the config:
// loopback, private, or in one of the LAN's own prefixes. Where the LAN's
// interfaces are named, it must also lie behind one of them.
func (v *View) Serves(addr netip.Addr) bool {
	switch l := v.current(); {
	case addr.IsLoopback():
		return true
	case l.behindLAN != nil && addr.Zone() != "":
		return slices.Contains(l.lanZones, addr.Zone())
	case l.behindLAN != nil:
		behind, _ := l.behindLAN.Lookup(addr)
		return behind
	case addr.IsPrivate():
		return true
	case addr.IsLinkLocalUnicast():
		return !slices.Contains(l.wanZones, addr.Zone())
	default:
		return anyContains(l.lanPrefixes, addr)
	}
}

// Links returns the machine's interfaces. Callers do not change them.
func (v *View) Links() []Link { return v.current().links }

// IsInternal reports whether addr is private, the LAN's or the gateway's own.
// Where the LAN is named, so is all that is routed elsewhere than to the internet.
func (v *View) IsInternal(addr netip.Addr) bool {
	if slices.Contains(v.current().testHosts, addr) {
		return false
	}
	sideways, _ := v.current().sideways.Lookup(addr)
	return sideways || IsPrivate(addr) || anyContains(v.current().lanPrefixes, addr) || v.IsOwn(addr)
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
	if known || !anyContains(v.current().attached, addr) {
		return mac
	}
	if mac = v.heardFrom(addr); mac != (config.MAC{}) || time.Since(table.read) < neighbourRetry {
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

// Hear notes the sender of a packet. The kernel only learns a neighbour when it
// answers one, which is after the first query from a fresh address is judged.
func (v *View) Hear(addr netip.Addr, mac config.MAC) {
	if table := v.neighbours.Load(); table == nil || table.macs[addr] == mac {
		return
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.heard == nil {
		v.heard = map[netip.Addr]config.MAC{}
	}
	if len(v.heard) < maxHeard {
		v.heard[addr] = mac
	}
}

func (v *View) heardFrom(addr netip.Addr) config.MAC {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return cmp.Or(v.heard[addr], v.heardBefore[addr])
}

// Refresh reads the interfaces and neighbours anew. What cannot be read stays as it was.
func (v *View) Refresh() error {
	found, err := readMachine()
	neighbourErr := v.refreshNeighbours()
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.heard, v.heardBefore = nil, v.heard
	if err == nil {
		v.machine = found
		v.layout.Store(newLayout(found, v.named))
	}
	return errors.Join(err, neighbourErr)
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
	changes := make(chan struct{}, 1)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() {
		if err := watch(ctx, func() { nudge(changes) }); err != nil {
			report(err)
		}
	})
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(refreshInterval):
		case <-changes:
			time.Sleep(changePause)
		}
		err := v.Refresh()
		if err != nil && !failing {
			report(err)
		}
		if failing = err != nil; v.Changed != nil {
			v.Changed()
		}
	}
}

func nudge(changes chan<- struct{}) {
	select {
	case changes <- struct{}{}:
	default: // an earlier change is still waiting, and this one will be read with it
	}
}

func readMachine() (found machine, err error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return found, fmt.Errorf("listing the interfaces: %w", err)
	}
	for _, iface := range interfaces {
		addrs, err := iface.Addrs()
		if err != nil {
			return found, fmt.Errorf("listing the addresses of %s: %w", iface.Name, err)
		}
		link := Link{Name: iface.Name, Index: iface.Index, Tunnel: len(iface.HardwareAddr) != len(config.MAC{})}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				link.Addresses = append(link.Addresses, prefix)
			}
		}
		found.links = append(found.links, link)
	}
	if err := addRoutes(found.links); err != nil {
		return found, fmt.Errorf("reading the routes: %w", err)
	}
	_, found.forwardsIPv6 = Forwards()
	return found, nil
}
