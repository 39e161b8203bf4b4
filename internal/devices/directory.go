// Package devices owns what clients are called: by the config, by DHCP leases
// or by reverse DNS, in that order.
package devices

import (
	"context"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"
	"unicode"

	"phishguard/internal/config"
	"phishguard/internal/domain"
)

const (
	leaseInterval = 30 * time.Second
	// reverseAge is how long a reverse look-up's result stands, a failure too.
	reverseAge     = time.Hour
	reverseTimeout = 2 * time.Second
	maxReversed    = 2048
	maxNameLength  = 64
)

// names finds a name by MAC or by address.
type names map[config.Client]string

func byAddr(addr netip.Addr) config.Client {
	return config.Client{Prefix: netip.PrefixFrom(addr, addr.BitLen())}
}

func (n names) of(addr netip.Addr, mac config.MAC) string {
	if name := n[config.Client{MAC: mac}]; name != "" && mac != (config.MAC{}) {
		return name
	}
	return n[byAddr(addr)]
}

type reversed struct {
	name  string
	asked time.Time
}

// Directory names devices. It is safe for concurrent use.
type Directory struct {
	reverse func(context.Context, netip.Addr) (domain.Name, error)
	wanted  chan netip.Addr

	mutex              sync.Mutex // guards the rest
	leaseFiles         []string
	configured, leased names
	reversed           map[netip.Addr]reversed
}

// NewDirectory returns a directory that asks reverse, while Run runs, for the names that it lacks.
func NewDirectory(reverse func(context.Context, netip.Addr) (domain.Name, error)) *Directory {
	return &Directory{reverse: reverse, wanted: make(chan netip.Addr, 64), reversed: map[netip.Addr]reversed{}}
}

// Configure takes the names in cfg, and reads its lease files.
func (d *Directory) Configure(cfg *config.Config) {
	configured := names{}
	for _, device := range cfg.Devices {
		for _, client := range device.Clients {
			configured[client] = clean(device.Name)
		}
	}
	d.mutex.Lock()
	d.configured, d.leaseFiles = configured, cfg.Admin.Leases
	d.mutex.Unlock()
	d.readLeases()
}

func (d *Directory) readLeases() {
	d.mutex.Lock()
	paths := d.leaseFiles
	d.mutex.Unlock()
	leased := names{}
	for _, path := range paths {
		leased.addFile(path)
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.leased = leased
}

// Name returns a device's name, or nothing. It never waits: a name that only
// reverse DNS has is there for a later call.
func (d *Directory) Name(addr netip.Addr, mac config.MAC) string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, source := range []names{d.configured, d.leased} {
		if name := source.of(addr, mac); name != "" {
			return name
		}
	}
	known, found := d.reversed[addr]
	if addr.IsValid() && !addr.IsLoopback() && (found || len(d.reversed) < maxReversed) && time.Since(known.asked) > reverseAge {
		select {
		case d.wanted <- addr:
			d.reversed[addr] = reversed{known.name, time.Now()}
		default:
		}
	}
	return known.name
}

// Find returns the MACs or, failing those, the addresses that go by a name in
// the first source that has it. Devices choose their DHCP names, so one cannot
// take a name that the config gives to another.
func (d *Directory) Find(name string) []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	fromDNS := names{}
	for addr, known := range d.reversed {
		fromDNS[byAddr(addr)] = known.name
	}
	for _, source := range []names{d.configured, d.leased, fromDNS} {
		var macs, addrs []string
		for client, called := range source {
			switch {
			case !strings.EqualFold(called, name):
			case client.Prefix.IsValid():
				addrs = append(addrs, client.Prefix.Addr().String())
			default:
				macs = append(macs, client.MAC.String())
			}
		}
		if len(macs) > 0 {
			return macs
		} else if len(addrs) > 0 {
			return addrs
		}
	}
	return nil
}

// Run follows the lease files and makes the reverse look-ups, until ctx ends.
func (d *Directory) Run(ctx context.Context) {
	for ticks := time.Tick(leaseInterval); ; {
		select {
		case <-ctx.Done():
			return
		case addr := <-d.wanted:
			d.lookUp(ctx, addr)
		case <-ticks:
			d.readLeases()
			d.mutex.Lock()
			maps.DeleteFunc(d.reversed, func(_ netip.Addr, r reversed) bool { return time.Since(r.asked) > 2*reverseAge })
			d.mutex.Unlock()
		}
	}
}

func (d *Directory) lookUp(ctx context.Context, addr netip.Addr) {
	ctx, cancel := context.WithTimeout(ctx, reverseTimeout)
	defer cancel()
	name, _ := d.reverse(ctx, addr) // most addresses have none
	label, _, _ := strings.Cut(string(name), ".")
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.reversed[addr] = reversed{clean(label), time.Now()}
}

// clean bounds a name, which a device may have chosen, and drops what does not print.
func clean(name string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, name))
	return strings.TrimSpace(string(runes[:min(len(runes), maxNameLength)]))
}
