package doctor

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"phishguard/internal/firewall"
	"phishguard/internal/intercept"
	"phishguard/internal/lan"
)

// maxNamed is enough addresses to tell one device from a whole zone.
const maxNamed = 8

func (v *visit) checkInterfaces() {
	links := v.view.Links()
	for _, name := range v.Config.Intercept.Interfaces {
		switch at := slices.IndexFunc(links, func(link lan.Link) bool { return link.Name == name }); {
		case at < 0:
			v.say(Failure, "interfaces", "there is no %s; write the LAN's name from `ip link` in intercept.interfaces", name)
		case links[at].Uplink:
			v.say(Warning, "interfaces", "%s leads to the internet; if it is the WAN, take it out of intercept.interfaces", name)
		default:
			v.say(Fine, "interfaces", "%s has %v", name, slices.DeleteFunc(slices.Clone(links[at].Addresses), isLinkLocal))
		}
	}
	if !slices.ContainsFunc(links, func(link lan.Link) bool { return link.Uplink }) {
		v.say(Warning, "interfaces", "there is no route to the internet; check the WAN connection")
	}
}

func isLinkLocal(address netip.Prefix) bool { return address.Addr().IsLinkLocalUnicast() }

func (v *visit) checkForwarding() {
	hasIPv6 := slices.ContainsFunc(v.view.Addresses(), func(addr netip.Addr) bool { return addr.Is6() && !addr.IsPrivate() })
	switch ipv4, ipv6 := lan.Forwards(); {
	case !ipv4:
		v.say(Failure, "forwarding", "off, so this machine is no router; set net.ipv4.ip_forward=1 in /etc/sysctl.d, or use `phishguard init home`")
	case hasIPv6 && !ipv6:
		v.say(Warning, "forwarding", "off for IPv6, so that may take another router past the filter; set net.ipv6.conf.all.forwarding=1 in /etc/sysctl.d")
	default:
		v.say(Fine, "forwarding", "on")
	}
}

func (v *visit) checkRules() {
	switch _, err := firewall.Installed(); {
	case errors.Is(err, firewall.ErrMissing) && v.running:
		v.say(Failure, "rules", "%v; the daemon's log says why, and a reload takes up a changed config", err)
	case errors.Is(err, firewall.ErrMissing):
		v.say(Fine, "rules", "none, as the daemon is not running")
	case err != nil:
		v.say(Warning, "rules", "%v", err)
		return
	default:
		v.checkLease()
		if excused, _ := firewall.Excused(); len(excused) > 0 && v.running {
			slices.SortFunc(excused, netip.Addr.Compare)
			v.say(Failure, "rules", "the router's firewall stops redirected traffic from %v, which so goes unfiltered; %s", excused[:min(len(excused), maxNamed)], intercept.Remedy)
		}
	}
	conflicts, _ := firewall.StatelessInputChains() // it can read what Installed can
	for _, chain := range conflicts {
		v.say(Warning, "rules", "the chain %s turns packets away without accepting established connections, which stops redirected ones; %s", chain, intercept.Remedy)
	}
}

func (v *visit) checkLease() {
	inForce, err := firewall.InForce()
	lapsed := slices.DeleteFunc(slices.Clone(v.Config.Intercept.Interfaces), func(name string) bool { return slices.Contains(inForce, name) })
	switch {
	case err != nil:
		v.say(Warning, "rules", "%v", err)
	case !v.running && len(inForce) > 0:
		v.say(Failure, "rules", "in force without a daemon, so DNS and the web are down; start it, or run `phishguard firewall remove`")
	case !v.running:
		v.say(Warning, "rules", "lapsed, after a crash; start the daemon, or run `phishguard firewall remove`")
	case len(lapsed) > 0:
		v.say(Failure, "rules", "not in force on %s; mend what the daemon warns of, and reload it", strings.Join(lapsed, ", "))
	default:
		v.say(Fine, "rules", "in force on %s", strings.Join(v.Config.Intercept.Interfaces, ", "))
	}
}
