package intercept

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"go4.org/netipx"

	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/firewall"
	"phishguard/internal/lan"
	"phishguard/policy"
)

// maxListed bounds the addresses and ranges that one policy brings to the
// firewall, and those of all policies together. They take some 20 MB of a
// router's memory, in the kernel.
const maxListed = 100_000

// planner works out the firewall's plan. It remembers each policy's group,
// which is costly to make, for as long as that policy is in use.
type planner struct {
	engine *policy.Engine
	lists  func() []*blocklist.List
	groups map[*policy.Policy]group
}

type group struct {
	firewall.Group
	tooLong bool
}

// Plan returns the plan that the daemon would install, and its health warnings.
func Plan(cfg *config.Config, links []lan.Link, engine *policy.Engine, lists []*blocklist.List) (*firewall.Plan, []string) {
	return (&planner{engine: engine, lists: func() []*blocklist.List { return lists }}).plan(cfg, links)
}

func (p *planner) plan(cfg *config.Config, links []lan.Link) (plan *firewall.Plan, problems []string) {
	settings := &cfg.Intercept
	plan = &firewall.Plan{
		Interfaces: settings.Interfaces, Uplinks: lan.Outside(links, settings.Interfaces), Targets: targets(links, settings.Interfaces),
		Ports: firewall.PortsFrom(settings.FirstPort), DoH: knownDoH().ranges,
		DNS: settings.DNS, Web: settings.Web, RejectQUIC: settings.RejectQUIC, FailClosed: settings.FailClosed,
		Pages: pageRanges(cfg, links), Answered: answered(cfg), Untouched: untouched(settings, links),
	}
	plan.ExemptRanges, plan.ExemptMACs = exempt(cfg)
	return plan, append(p.addGroups(plan, settings), missingInterfaces(links, settings.Interfaces)...)
}

func missingInterfaces(links []lan.Link, names []string) (problems []string) {
	for _, name := range names {
		if !slices.ContainsFunc(links, func(link lan.Link) bool { return link.Name == name }) {
			problems = append(problems, fmt.Sprintf("there is no interface %s, so nothing is intercepted on it yet; compare intercept.interfaces with `ip link`", name))
		}
	}
	return problems
}

// targets picks the steadiest address of each family: a private one of the
// LAN's, else a public one, else any of the machine's.
func targets(links []lan.Link, lanNames []string) (chosen []netip.Addr) {
	var all []string
	for _, link := range links {
		all = append(all, link.Name)
	}
	ofLAN := addressesOf(links, lanNames)
	candidates := slices.Concat(slices.DeleteFunc(slices.Clone(ofLAN), func(a netip.Addr) bool { return !a.IsPrivate() }), ofLAN, addressesOf(links, all))
	for _, inFamily := range []func(netip.Addr) bool{netip.Addr.Is4, netip.Addr.Is6} {
		if first := slices.IndexFunc(candidates, inFamily); first >= 0 {
			chosen = append(chosen, candidates[first])
		}
	}
	return chosen
}

func rangesOf(builder *netipx.IPSetBuilder) []netipx.IPRange {
	set, _ := builder.IPSet() // it fails only for what is no address
	return set.Ranges()
}

func pageRanges(cfg *config.Config, links []lan.Link) []netipx.IPRange {
	var pages netipx.IPSetBuilder
	for _, addr := range cfg.InterceptedPageAddresses() {
		pages.Add(addr)
	}
	for _, link := range links {
		for _, own := range link.Addresses {
			pages.Remove(own.Addr())
		}
	}
	return rangesOf(&pages)
}

func answered(cfg *config.Config) []netipx.IPRange {
	var own netipx.IPSetBuilder
	for _, listener := range cfg.DNS.Listen {
		switch addr := listener.Addr().WithZone(""); {
		case listener.Port() != dnsPort:
		case addr.IsUnspecified():
			own.AddPrefix(netip.PrefixFrom(addr, 0))
			own.AddPrefix(netip.PrefixFrom(netip.IPv4Unspecified(), 0))
		default:
			own.Add(addr)
		}
	}
	return rangesOf(&own)
}

// untouched covers all that the proxy refuses to reach, so that none of it is lost.
func untouched(settings *config.Intercept, links []lan.Link) []netipx.IPRange {
	var left netipx.IPSetBuilder
	for _, prefix := range slices.Concat(lan.PrivateRanges(), settings.ExemptDestinations) {
		left.AddPrefix(prefix)
	}
	for _, link := range links {
		for _, address := range link.Addresses {
			if slices.Contains(settings.Interfaces, link.Name) {
				left.AddPrefix(address.Masked())
			}
		}
	}
	return rangesOf(&left)
}

// exempt adds the upstreams that are on the LAN, whose own queries would
// otherwise come back to the daemon in a circle.
func exempt(cfg *config.Config) (ranges []netipx.IPRange, macs []config.MAC) {
	var sources netipx.IPSetBuilder
	for _, client := range cfg.Intercept.Exempt {
		if client.Prefix.IsValid() {
			sources.AddPrefix(client.Prefix)
		} else if !slices.Contains(macs, client.MAC) {
			macs = append(macs, client.MAC)
		}
	}
	for _, upstream := range cfg.DNS.Upstreams {
		if upstream.Addr.IsPrivate() {
			sources.Add(upstream.Addr)
		}
	}
	return rangesOf(&sources), macs
}

func (p *planner) addGroups(plan *firewall.Plan, settings *config.Intercept) (problems []string) {
	known, room := p.groups, maxListed
	p.groups = map[*policy.Policy]group{}
	indexes := map[*policy.Policy]int{}
	place := func(rules *policy.Policy) int {
		if index, placed := indexes[rules]; placed {
			return index
		}
		made, found := known[rules]
		if !found {
			made = p.newGroup(rules, settings)
		}
		p.groups[rules] = made
		indexOf := func() int {
			return slices.IndexFunc(plan.Groups, func(other firewall.Group) bool { return reflect.DeepEqual(other, made.Group) })
		}
		if made.tooLong || indexOf() < 0 && len(made.Listed) > room {
			made.Listed, made.Shared = nil, nil
			problems = append(problems, fmt.Sprintf("the lists have more than %d addresses, so those of policy %s are stopped in DNS and "+
				"on the web but not on other ports; use shorter lists, or set intercept.reject_listed to false", maxListed, rules.Name))
		}
		if indexOf() < 0 {
			plan.Groups, room = append(plan.Groups, made.Group), room-len(made.Listed)
		}
		indexes[rules] = indexOf()
		return indexes[rules]
	}
	named, rest := p.engine.Assignments()
	place(rest)
	for _, assignment := range named {
		plan.Members = append(plan.Members, firewall.Member{Client: assignment.Client, Group: place(assignment.Policy)})
	}
	for len(plan.Members) > 0 && plan.Members[len(plan.Members)-1].Group == 0 {
		plan.Members = plan.Members[:len(plan.Members)-1] // they end up there anyway
	}
	return problems
}

// stopsBypass reports whether a policy's devices are kept from other resolvers.
func stopsBypass(rules *policy.Policy) bool { return rules.StopBypass && rules.Mode == config.Enforce }

func (p *planner) newGroup(rules *policy.Policy, settings *config.Intercept) (made group) {
	made.RejectDoT, made.RejectDoH = settings.RejectDoT && stopsBypass(rules), settings.RejectDoH && stopsBypass(rules)
	if settings.RejectListed && rules.Mode == config.Enforce {
		made.Listed, made.Shared, made.tooLong = blockedRanges(rules, p.lists())
	}
	if settings.Web && settings.RejectQUIC {
		made.Shared = nil // nothing on the web's ports gets as far as the listed addresses
	}
	return made
}

// blockedRanges cuts the address space at every edge of a rule or a listed
// range, and asks the policy about each piece. So the firewall cannot disagree with it.
func blockedRanges(rules *policy.Policy, lists []*blocklist.List) (blocked, threats []netipx.IPRange, tooLong bool) {
	var edges []netip.Addr
	cut := func(prefix netip.Prefix) { edges = append(edges, prefix.Addr(), netipx.PrefixLastIP(prefix).Next()) }
	for _, rule := range slices.Concat(rules.Allow, rules.Block, rules.LockedBlock) {
		if rule.Prefix.IsValid() {
			cut(rule.Prefix)
		}
	}
	for _, list := range lists {
		if !slices.Contains(rules.Lists, list.Name) {
			continue
		}
		for prefix := range list.Prefixes() {
			if cut(prefix); len(edges) > 2*maxListed {
				return nil, nil, true
			}
		}
	}
	for _, prefix := range lan.PrivateRanges() { // no list matches in these
		cut(prefix)
	}
	slices.SortFunc(edges, netip.Addr.Compare)
	edges = slices.DeleteFunc(slices.Compact(edges), func(edge netip.Addr) bool { return !edge.IsValid() }) // past the last address
	var pieces, threatPieces netipx.IPSetBuilder
	for i, first := range edges {
		verdict := rules.JudgeAddress(first)
		if verdict.Judged != policy.Block {
			continue
		}
		var last netip.Addr
		if i+1 < len(edges) && edges[i+1].BitLen() == first.BitLen() {
			last = edges[i+1].Prev()
		}
		piece := netipx.IPRangeFrom(first, cmp.Or(last, netipx.PrefixLastIP(netip.PrefixFrom(first, 0))))
		if pieces.AddRange(piece); verdict.IsThreat() {
			threatPieces.AddRange(piece)
		}
	}
	return rangesOf(&pieces), rangesOf(&threatPieces), false
}
