// Package firstrun owns the config that `phishguard init` writes: looking at
// the machine, and filling in the preset that fits it.
package firstrun

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/intercept"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
)

// The presets.
const (
	Home   = "home"
	Office = "office"
	Router = "router"
)

// Machine is what a preset is filled in from.
type Machine struct {
	Links         []lan.Link
	Forwards      bool
	OpenWrt       bool
	SearchDomains []domain.Name
	// Holder finds the program that has a port.
	Holder func(protocol string, address netip.AddrPort) (listen.Process, bool)
	// Resolver finds the machine's own resolver for some interfaces.
	Resolver func(interfaces []string, links []lan.Link) netip.Addr
}

// Look reads this machine. It changes nothing and sends nothing.
func Look() (Machine, error) {
	var view lan.View
	if err := view.Refresh(); err != nil {
		return Machine{}, err
	}
	m := Machine{Links: view.Links(), Holder: listen.HolderOf, Resolver: intercept.RouterResolver}
	m.Forwards, _ = lan.Forwards()
	m.OpenWrt = config.OnOpenWrt()
	settings, _ := os.ReadFile("/etc/resolv.conf") // without it, there is no search domain
	for line := range strings.Lines(string(settings)) {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "search" || words[0] == "domain") {
			for _, word := range words[1:] {
				if name, err := domain.Parse(word); err == nil && name != "" {
					m.SearchDomains = append(m.SearchDomains, name)
				}
			}
		}
	}
	return m, nil
}

// Draft is a config, and what to do with it.
type Draft struct {
	Preset string
	Config []byte
	// Summary says what was found, and Steps what is left for the admin.
	Summary string
	Steps   []string
}

// containerBridge matches the networks of containers and virtual machines, which are no LAN.
var containerBridge = regexp.MustCompile(`^(docker|virbr|lxcbr|lxdbr|incusbr|podman|cni|flannel|zt|br-[0-9a-f]{12}$)`)

// Write fills in a preset, or the one that fits for "". interfaces, if given,
// are the LAN's.
func (m Machine) Write(preset string, interfaces []string) (*Draft, error) {
	if !slices.Contains([]string{"", Home, Office, Router}, preset) {
		return nil, fmt.Errorf("there is no preset %q; write %s, %s or %s", preset, Home, Office, Router)
	}
	for _, name := range interfaces {
		if !slices.ContainsFunc(m.Links, func(link lan.Link) bool { return link.Name == name }) {
			return nil, fmt.Errorf("there is no interface %q; `ip link` lists them", name)
		}
	}
	pick := func(fits func(lan.Link) bool) []lan.Link {
		return slices.DeleteFunc(slices.Clone(m.Links), func(link lan.Link) bool {
			if len(interfaces) > 0 {
				return !slices.Contains(interfaces, link.Name)
			}
			return link.Tunnel || containerBridge.MatchString(link.Name) || len(privateAddresses(link)) == 0 || !fits(link)
		})
	}
	inside := pick(func(link lan.Link) bool { return !link.DefaultRoute })
	hasOutside := slices.ContainsFunc(m.Links, func(link lan.Link) bool { return link.DefaultRoute && !slices.Contains(interfaces, link.Name) })
	if preset == Router || preset == "" && (m.OpenWrt || m.Forwards && hasOutside) && len(inside) > 0 {
		return m.writeRouter(inside)
	}
	if preset == "" {
		preset = Home
	}
	return m.writeBox(preset, append(pick(func(link lan.Link) bool { return link.DefaultRoute }), inside...))
}

func privateAddresses(link lan.Link) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(link.Addresses), func(address netip.Prefix) bool { return !address.Addr().IsPrivate() })
}

func (m Machine) zones() []domain.Name {
	zones := append([]domain.Name{"lan"}, m.SearchDomains...)
	slices.Sort(zones)
	return slices.Compact(zones)
}

func (m Machine) writeRouter(links []lan.Link) (*Draft, error) {
	if len(links) == 0 {
		return nil, errors.New("found no LAN interface: none has a private address without being the way to the internet; name yours with --interface")
	}
	b := blanks{OpenWrt: m.OpenWrt, Zones: m.zones()}
	for _, link := range links {
		b.Interfaces = append(b.Interfaces, link.Name)
		for _, address := range link.Addresses {
			if address.Addr().IsPrivate() {
				b.Networks = appendNew(b.Networks, address.Masked())
			}
			if address.Addr().IsGlobalUnicast() && strings.Contains(link.Name, "guest") {
				b.GuestRanges = appendNew(b.GuestRanges, address.Masked())
			}
		}
	}
	b.NameServer = m.Resolver(b.Interfaces, m.Links)
	draft := &Draft{Preset: Router, Summary: "It intercepts " + strings.Join(b.Interfaces, ", ") + "; devices need no setting."}
	return draft, draft.fill(b)
}

func appendNew(all []netip.Prefix, prefix netip.Prefix) []netip.Prefix {
	if slices.Contains(all, prefix) {
		return all
	}
	return append(all, prefix)
}

// writeBox is for a machine that sits in the LAN beside its router.
func (m Machine) writeBox(preset string, links []lan.Link) (*Draft, error) {
	if len(links) == 0 || len(privateAddresses(links[0])) == 0 {
		return nil, errors.New("found no private address to serve a LAN on; connect this machine to the LAN, or name its interface with --interface")
	}
	link, draft := links[0], &Draft{Preset: preset}
	b := blanks{Zones: m.zones(), NameServer: link.Gateway}
	var served []string
	for _, address := range privateAddresses(link) {
		addr := address.Addr()
		if slices.ContainsFunc(b.DNS, func(earlier netip.AddrPort) bool { return earlier.Addr().Is4() == addr.Is4() }) {
			continue // the later addresses of a family are aliases, or temporary
		}
		served, b.Networks, b.DNS = append(served, addr.String()), append(b.Networks, address.Masked()), append(b.DNS, netip.AddrPortFrom(addr, 53))
		if holder, taken := m.otherHolder("udp", addr, 53); taken {
			draft.Steps = append(draft.Steps, fmt.Sprintf("Free port 53 of %s: %s.", addr, holder.Remedy()))
		}
		if _, taken := m.otherHolder("tcp", addr, 80); taken {
			draft.Steps = append(draft.Steps, fmt.Sprintf("Port 80 of %s is taken, so warnings act as blocks. "+
				"For warning pages, give this machine a second address, and name it in pages.listen.", addr))
		} else {
			b.Pages = append(b.Pages, netip.AddrPortFrom(addr, 80))
		}
		if preset == Office {
			b.Proxy = append(b.Proxy, netip.AddrPortFrom(addr, 3128))
		}
	}
	draft.Summary = fmt.Sprintf("It serves DNS on %s (%s).", strings.Join(served, " and "), link.Name)
	draft.Steps = append(draft.Steps, fmt.Sprintf(
		"Once it runs: in the router, reserve %s for this machine, and make it the only DNS server that DHCP hands out.", served[0]))
	return draft, draft.fill(b)
}

func (m Machine) otherHolder(protocol string, addr netip.Addr, port uint16) (listen.Process, bool) {
	holder, held := m.Holder(protocol, netip.AddrPortFrom(addr, port))
	return holder, held && !holder.IsPhishguard()
}

func (d *Draft) fill(b blanks) error {
	text := map[string]func() string{Home: b.home, Office: b.office, Router: b.router}[d.Preset]()
	d.Config = []byte(text)
	_, err := config.Parse(text)
	return err
}
