// Package intercept owns keeping the firewall in step with the daemon: what the
// config, the policies and the interfaces make of the rules, renewing their
// lease while the daemon answers, and telling of what they reject.
package intercept

import (
	"net/netip"
	"slices"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/firewall"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
)

const dnsPort = 53

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// IsOn reports whether cfg intercepts anything.
func IsOn(cfg *config.Config) bool { return len(cfg.Intercept.Interfaces) > 0 }

// Complete adds to cfg what naming the interfaces implies: the listeners that
// intercepted traffic arrives on, and a way back to the router's own resolver.
// It writes to no slice that cfg shares.
func Complete(cfg *config.Config, links []lan.Link) {
	if !IsOn(cfg) {
		return
	}
	if cfg.Intercept.DNS {
		cfg.DNS.Forward = slices.Concat(cfg.DNS.Forward, forwardToRouter(cfg, links))
	}
	// They listen on every address, since those of a LAN come and go. The table
	// closes them to all but redirected traffic.
	add := func(listeners *[]netip.AddrPort, port uint16) {
		*listeners = append(slices.Clip(*listeners), netip.AddrPortFrom(netip.IPv6Unspecified(), port))
	}
	ports := firewall.PortsFrom(cfg.Intercept.FirstPort)
	add(&cfg.DNS.Listen, ports.DNS)
	add(&cfg.Pages.Listen, ports.Pages)
	add(&cfg.Pages.TLSListen, ports.PagesTLS)
	if cfg.Intercept.Web {
		add(&cfg.Proxy.TransparentListen, ports.Web)
	}
}

// RouterResolver returns the address at which a program on this machine, such
// as dnsmasq, answers DNS for the given interfaces. It is zero if none does.
func RouterResolver(interfaces []string, links []lan.Link) netip.Addr {
	for _, addr := range append([]netip.Addr{loopback}, addressesOf(links, interfaces)...) {
		if _, held := listen.HolderOf("udp", netip.AddrPortFrom(addr, dnsPort)); held {
			return addr
		}
	}
	return netip.Addr{}
}

// forwardToRouter keeps the LAN's names working, which the devices would have
// asked the router's resolver for. What the config forwards itself is left out.
func forwardToRouter(cfg *config.Config, links []lan.Link) []config.Forward {
	if slices.ContainsFunc(cfg.DNS.Listen, func(own netip.AddrPort) bool { return own.Port() == dnsPort }) {
		return nil
	}
	resolver := RouterResolver(cfg.Intercept.Interfaces, links)
	if !resolver.IsValid() {
		return nil
	}
	back := config.Forward{
		Zones: cfg.DNS.LocalZones(), Networks: lan.SiteRanges(),
		Upstreams: []config.Upstream{{Transport: config.UDP, Addr: resolver, Host: resolver.String(), Port: dnsPort}},
	}
	back.Zones = slices.DeleteFunc(back.Zones, func(zone domain.Name) bool { return zone == "localhost" })
	for _, forward := range cfg.DNS.Forward {
		back.Zones = slices.DeleteFunc(back.Zones, func(zone domain.Name) bool { return slices.Contains(forward.Zones, zone) })
		back.Networks = slices.DeleteFunc(back.Networks, func(network netip.Prefix) bool { return slices.Contains(forward.Networks, network) })
	}
	return []config.Forward{back}
}

// addressesOf returns the routable addresses of the named links.
func addressesOf(links []lan.Link, names []string) (addrs []netip.Addr) {
	for _, link := range links {
		for _, address := range link.Addresses {
			if slices.Contains(names, link.Name) && address.Addr().IsGlobalUnicast() {
				addrs = append(addrs, address.Addr())
			}
		}
	}
	return addrs
}
