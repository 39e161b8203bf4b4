package firewall

import (
	"fmt"
	"net/netip"
	"os"

	"github.com/google/nftables"
)

const (
	// passedPriority marks the packets that the gate sends. Unlike the packet
	// mark, the priority is not something that VPN and multi-WAN tools rewrite.
	passedPriority = 0x70670001

	// afterFirewalls is later than any other table's filter chains.
	afterFirewalls = 10000

	// One address may open this many connections and ask this many questions a
	// second. It is far above a whole office's browsing, and keeps a flood from
	// filling the gate for everyone.
	takenPerSecond, takenBurst = 5000, 2000
	reportsPerSecond           = 50

	dnsPort, httpPort, httpsPort, dotPort = 53, 80, 443, 853
)

// Sets of addresses come in pairs, with 4 or 6 after these names.
const (
	lanSet, uplinkSet, exemptMACSet = "lan", "uplinks", "exempt_macs"

	pagesSets, answeredSets, untouchedSets, exemptSets = "pages", "answered", "untouched", "exempt"
	dohSets, sparedSets, rateSets                      = "doh", "spared", "rate"

	excusedSets = "excused"
)

var linkLocal = netip.MustParsePrefix("fe80::/10")

// counts names the sets, and the chain that fills them, for one end of a path.
func counts(passed, admitted bool) string {
	return map[bool]string{false: "direct", true: "passed"}[passed] + map[bool]string{false: "_offered", true: "_admitted"}[admitted]
}

var countNames = []string{counts(false, false), counts(false, true), counts(true, false), counts(true, true)}

func newTable(p *Plan) *table {
	t := &table{}
	t.addLAN(p.Interfaces, p.FailClosed)
	t.addInterfaces(uplinkSet, p.Uplinks)
	t.addMACs(exemptMACSet, p.ExemptMACs)
	t.addRanges(exemptSets, p.ExemptRanges)
	t.addRanges(pagesSets, p.Pages)
	t.addRanges(answeredSets, p.Answered)
	t.addRanges(untouchedSets, p.Untouched)
	t.addRanges(dohSets, p.DoH)
	t.addTimedSets()

	t.addForwarding(p)
	for i := range p.Groups {
		t.addGroup(p, i)
	}
	t.addInput(p)
	t.addOutcomes(p)
	t.addReturnPath(p)
	return t
}

func groupChain(index int) string { return fmt.Sprint("group_", index) }

// addForwarding picks, from what the router was about to forward, what is ours to judge.
func (t *table) addForwarding(p *Plan) {
	c := t.hook("forward", "after the firewall has had its say", nftables.ChainHookForward, afterFirewalls)
	c.add(isReply, accept)
	c.add(isNew, fromLAN, goTo("screen"))
	c.add(udp.toPort(dnsPort), fromLAN, goTo("screen"))

	c = t.hook("unrouted", "the pages work while the internet is down", nftables.ChainHookPrerouting, -150)
	for _, f := range families {
		for _, port := range []uint16{httpPort, httpsPort} {
			c.add(isNew, fromLAN, f.destination().in(pagesSets), tcp.toPort(port), hasNoRoute, goTo("take"))
		}
	}

	c = t.chain("screen", "leave alone whatever is not bound for the internet")
	c.addBoth(func(f family) rule { return rule{f.destination().in(pagesSets), goTo("page")} })
	c.add(jump("exemptions"))
	c.add(notToUplink, accept)
	if kernelHasIPsec() {
		c.add(toIPsec, accept)
	}
	c.addBoth(func(f family) rule { return rule{f.destination().in(untouchedSets), accept} })
	c.addDNS(p, "take_dns")
	c.add(isRedirected, accept)
	for _, member := range p.Members {
		c.add(fromClient(member.Client), goTo(groupChain(member.Group)))
	}
	c.add(goTo(groupChain(0)))

	c = t.chain("exemptions", "devices that are left alone")
	c.add(sourceMAC("@"+exemptMACSet, inSet(exemptMACSet, false)), accept)
	c.addBoth(func(f family) rule { return rule{f.source().in(exemptSets), accept} })
	c.addBoth(func(f family) rule { return rule{f.source().in(excusedSets), accept} })
}

// kernelHasIPsec reports whether the kernel understands toIPsec.
func kernelHasIPsec() bool {
	_, err := os.Stat("/proc/sys/net/core/xfrm_acq_expires")
	return err == nil
}

func (c *chain) addDNS(p *Plan, next string) {
	for _, transport := range protocols {
		if p.DNS {
			c.add(transport.toPort(dnsPort), goTo(next))
		}
	}
}

func (c *chain) addWeb() {
	c.add(tcp.toPort(httpPort), goTo("take"))
	c.add(tcp.toPort(httpsPort), goTo("take"))
}

func (t *table) addGroup(p *Plan, index int) {
	group, listed, shared := p.Groups[index], fmt.Sprintf("listed_%d_v", index), fmt.Sprintf("shared_%d_v", index)
	c := t.chain(groupChain(index), "for the devices of some policies")
	for _, transport := range protocols {
		if group.RejectDoT {
			c.add(transport.toPort(dotPort), goTo(rejectChain(RejectedDoT)))
		}
		if group.RejectDoH {
			c.addBoth(func(f family) rule {
				return rule{f.destination().in(dohSets), transport.toPort(httpsPort), goTo(rejectChain(RejectedDoH))}
			})
		}
	}
	if p.Web {
		c.addWeb() // before the listed addresses: the proxy knows the name, and can say why
	}
	if p.RejectQUIC {
		c.addBoth(func(f family) rule { return rule{f.destination().in(dohSets), udp.toPort(httpsPort), accept} })
		c.add(udp.toPort(httpsPort), reject)
	}
	if len(group.Shared) > 0 {
		t.addRanges(shared, group.Shared)
		for _, port := range []term{tcp.toPort(httpPort), tcp.toPort(httpsPort), udp.toPort(httpsPort)} {
			c.addBoth(func(f family) rule { return rule{f.destination().in(shared), port, accept} })
		}
	}
	if len(group.Listed) > 0 {
		t.addRanges(listed, group.Listed)
		c.addBoth(func(f family) rule { return rule{f.destination().in(listed), goTo(rejectChain(RejectedListed))} })
	}
}

// addInput takes DNS that is meant for the router, and guards the daemon's ports.
func (t *table) addInput(p *Plan) {
	ourPorts := []term{tcp.toPorts(p.Ports.DNS, p.Ports.PagesTLS), udp.toPort(p.Ports.DNS)}
	early := t.hook("early_input", "before the firewall, to notice if it drops our traffic", nftables.ChainHookInput, -afterFirewalls)
	late := t.hook("input", "after the firewall has had its say", nftables.ChainHookInput, afterFirewalls)
	late.add(isReply, accept)
	for _, ports := range ourPorts {
		early.add(isRedirected, fromLAN, ports, goTo(counts(false, false)))
		late.add(ports, goTo("our_ports"))
	}
	late.addDNS(p, "router_dns")

	c := t.chain("our_ports", "open only to what was redirected, and only while the lease holds")
	c.add(isRedirected, from(loopback), goTo(counts(true, true)))
	c.add(from(loopback), accept)
	c.add(isRedirected, fromLAN, goTo(counts(false, true)))
	// Where bridges are filtered, as Docker has them, a reset is not translated back.
	c.addBoth(func(f family) rule { return rule{isRedirected, f.restoreDestination(), restorePort} })
	c.add(goTo("refuse"))

	for _, name := range countNames {
		c = t.chain(name, "a device whose packets the firewall stops is excused")
		c.addBoth(func(f family) rule { return rule{f.forEachSource(name, counter)} })
	}

	c = t.chain("router_dns", "questions for the router's own resolver")
	c.add(notFromLAN, accept)
	c.add(notForUsAlone, accept)
	c.add(jump("exemptions"))
	c.addBoth(func(f family) rule { return rule{f.destination().in(answeredSets), accept} })
	c.add(ipv6.destination().within(linkLocal), goTo("hand_over"))
	c.add(goTo("take_dns"))
}

func rejectChain(kind Kind) string { return "reject_" + string(kind) }

func (t *table) addOutcomes(p *Plan) {
	c := t.chain("page", "the page address has only the web's ports")
	c.addWeb()
	c.add(goTo("refuse"))

	c = t.chain("take_dns", "the answer must come from the address that was asked")
	c.addBoth(func(f family) rule { return rule{isRedirected, f.restoreDestination()} })
	c.add(goTo("take"))

	c = t.chain("take", "if the router has an address of this family")
	for _, target := range p.Targets {
		c.add(familyOf(target).is(), goTo("hand_over"))
	}
	c.add(accept)

	c = t.chain("hand_over", "the daemon sends the packet back in over loopback")
	c.add(isNoSYN, accept)
	c.addBoth(func(f family) rule {
		return rule{f.forEachSource(rateSets, limit(true, takenPerSecond, takenBurst)), drop}
	})
	c.add(report(Taken, p.Ports.DNS), drop)

	for _, kind := range []Kind{RejectedDoT, RejectedDoH, RejectedListed} {
		c = t.chain(rejectChain(kind), "the daemon logs it, or spares the device if the admin allows it")
		c.addBoth(func(f family) rule { return rule{f.pairIn(sparedSets), accept} })
		c.add(limit(false, reportsPerSecond, reportsPerSecond), report(kind, p.Ports.DNS))
		c.add(goTo("refuse"))
	}

	c = t.chain("refuse", "at once, so that the device tries another way")
	c.add(reset)
	c.add(reject)
}

// addReturnPath redirects the packets that the gate sends back in.
func (t *table) addReturnPath(p *Plan) {
	c := t.hook("early_output", "in a zone of its own, no DNS flow outlives the lease", nftables.ChainHookOutput, -310)
	c.add(isPassed, jump(counts(true, false))) // as they leave the gate, since any chain from here on may drop them
	// The client's next query does not find the flow there, and is screened like the first.
	c.add(isPassed, udp.is(), setZone(p.Ports.DNS))
	c.add(udp.fromPort(p.Ports.DNS), notToLoopback, setZone(p.Ports.DNS))

	c = t.natHook("redirect_passed", "to the daemon's ports", nftables.ChainHookOutput, -160)
	for _, transport := range protocols {
		c.add(isPassed, ipv6.destination().within(linkLocal), transport.toPort(dnsPort), ipv6.redirectPort(p.Ports.DNS))
	}
	for _, target := range p.Targets {
		toPages := familyOf(target).destination().in(pagesSets)
		c.add(isPassed, udp.toPort(dnsPort), redirectTo(target, p.Ports.DNS))
		c.add(isPassed, tcp.toPort(dnsPort), redirectTo(target, p.Ports.DNS))
		c.add(isPassed, toPages, tcp.toPort(httpPort), redirectTo(target, p.Ports.Pages))
		c.add(isPassed, toPages, tcp.toPort(httpsPort), redirectTo(target, p.Ports.PagesTLS))
		c.add(isPassed, tcp.is(), redirectTo(target, p.Ports.Web))
	}

	c = t.natHook("keep_source", "a broad masquerade rule would hide the client", nftables.ChainHookPostrouting, 10)
	c.addBoth(func(f family) rule { return rule{isPassed, f.keepSource()} })
}
