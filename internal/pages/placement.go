package pages

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/listen"
	"phishguard/policy"
)

const (
	httpPort  = 80
	httpsPort = 443
)

// placement is where the pages can be reached under one config.
type placement struct {
	// addresses may hold an unspecified address, which stands for the machine's.
	addresses []netip.Addr
	// intercepts is whether the firewall brings the LAN to the pages, and
	// intercepted holds the addresses for that, unless addresses does.
	intercepts  bool
	intercepted []netip.Addr
	// ours holds the TCP listeners of this daemon that a page address may share.
	ours       []netip.AddrPort
	problems   []string
	proxies    []netip.AddrPort
	localZones []domain.Name
}

// Prepare works out the page addresses, and returns the TLS listeners that go
// with them. An address is not used if a warned name would land on another
// program there, such as a router's login.
func (s *Site) Prepare(change *listen.Change, cfg *config.Config) (tlsListen []netip.AddrPort) {
	held := s.placement.Load().ours
	isForeign := func(address netip.AddrPort) bool { return !slices.Contains(held, address) && isTaken(address) }
	next := &placement{proxies: cfg.Proxy.Listen, localZones: cfg.DNS.LocalZones(), intercepts: len(cfg.Intercept.Interfaces) > 0}
	tlsListen = cfg.Pages.TLSListen

	for _, listener := range cfg.Pages.Listen {
		if listener.Port() != httpPort {
			continue
		}
		secure := netip.AddrPortFrom(listener.Addr(), httpsPort)
		switch {
		case len(cfg.Pages.TLSListen) > 0, slices.Contains(cfg.DNS.HTTPSListen, secure):
		case isForeign(secure):
			if cfg.Pages.Address == nil {
				next.refuse(secure)
			}
			continue
		case cfg.Pages.TLSListen == nil:
			tlsListen = append(tlsListen, secure)
		}
		next.addresses = append(next.addresses, listener.Addr())
	}
	next.ours = slices.Concat(cfg.Pages.Listen, tlsListen, cfg.DNS.HTTPSListen)
	if cfg.Pages.Address != nil {
		next.useConfigured(cfg, s.options.LAN.IsOwn, isForeign)
	} else if next.intercepts {
		next.intercepted = cfg.InterceptedPageAddresses()
	}
	change.OnCommit(func() { s.placement.Store(next) })
	return tlsListen
}

// useConfigured takes pages.address. A dedicated address is the admin's to
// redirect, so only those that devices know the gateway by are checked for
// other programs.
func (p *placement) useConfigured(cfg *config.Config, isOwn func(netip.Addr) bool, isForeign func(netip.AddrPort) bool) {
	p.addresses = nil
	for _, addr := range cfg.Pages.Address {
		ports := []netip.AddrPort{netip.AddrPortFrom(addr, httpPort), netip.AddrPortFrom(addr, httpsPort)}
		isMain := p.intercepts && isOwn(addr) ||
			slices.ContainsFunc(cfg.DNS.Listen, func(dns netip.AddrPort) bool { return dns.Addr() == addr })
		taken := slices.IndexFunc(ports, func(port netip.AddrPort) bool { return isMain && !p.covers(port) && isForeign(port) })
		if taken >= 0 {
			p.refuse(ports[taken])
			continue
		}
		p.addresses = append(p.addresses, addr)
	}
}

func (p *placement) covers(address netip.AddrPort) bool {
	return slices.ContainsFunc(p.ours, func(own netip.AddrPort) bool {
		return own == address || own.Addr().IsUnspecified() && own.Port() == address.Port()
	})
}

func (p *placement) refuse(taken netip.AddrPort) {
	p.problems = append(p.problems, fmt.Sprintf(
		"another program listens on %s, so DNS warnings do not point there and act as blocks: give the pages an address of their own in pages.address",
		taken))
}

func isTaken(address netip.AddrPort) bool {
	listener, err := listen.TCP(address)
	if err == nil {
		_ = listener.Close()
	}
	return listen.IsTaken(err)
}

// Problems returns the health warnings about the page addresses.
func (s *Site) Problems() []string { return s.placement.Load().problems }

// Addresses returns the page addresses for a client whose query came to askedAt.
// It prefers that same address, which the client has just shown it can reach.
func (s *Site) Addresses(client, askedAt netip.Addr) (v4, v6 netip.Addr) {
	askedAt = askedAt.Unmap()
	consider := func(addr netip.Addr) {
		best := &v6
		if addr.Is4() {
			best = &v4
		}
		if reachable(addr, client) && (!best.IsValid() || addr == askedAt && !addr.IsLoopback()) {
			*best = addr
		}
	}
	for _, addr := range s.addressesFor(client) {
		if !addr.IsUnspecified() {
			consider(addr)
			continue
		}
		// The LAN's addresses come first: a query from loopback may be a forwarder's.
		for _, candidates := range [][]netip.Addr{s.options.LAN.Addresses(), {askedAt}} {
			for _, candidate := range candidates {
				if addr.Is6() || candidate.Is4() {
					consider(candidate)
				}
			}
		}
	}
	return v4, v6
}

// addressesFor leaves out the firewall's addresses for a client that it does not see.
func (s *Site) addressesFor(client netip.Addr) []netip.Addr {
	current := s.placement.Load()
	if current.intercepted != nil && (client.IsLinkLocalUnicast() || s.options.LAN.Serves(client)) {
		return current.intercepted
	}
	return current.addresses
}

// reachable reports whether a browser at client can open a page at addr.
func reachable(addr, client netip.Addr) bool {
	return addr.IsGlobalUnicast() || addr.IsLoopback() && client.IsLoopback()
}

// originFor returns the gateway's own origin, for a client that has reached a
// page listener. It is an address, which no resolver can refuse or rebind.
func (s *Site) originFor(r *http.Request, client policy.Client) string {
	local := localAddress(r)
	addresses := s.addressesFor(client.Addr)
	if r.TLS != nil || local.Port() != httpPort && len(addresses) > 0 && !slices.Contains(addresses, local.Addr()) {
		// The client came by another port, or a firewall redirected it from a page address.
		v4, v6 := s.Addresses(client.Addr, local.Addr())
		if v6.IsValid() && (client.Addr.Is6() || !v4.IsValid()) {
			return "http://[" + v6.String() + "]"
		} else if v4.IsValid() {
			return "http://" + v4.String()
		}
	}
	return "http://" + strings.TrimSuffix(local.String(), ":80")
}

func localAddress(r *http.Request) netip.AddrPort {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	address := local.AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
}
