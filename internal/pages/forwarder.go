package pages

import (
	"context"
	"crypto/rand"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// Behind a shared forwarder, a device's queries come from one address and its
// requests for pages from another. This file finds out which belong together.

const (
	// answerLifetime is how long a browser may go on using a DNS warning's address.
	answerLifetime = 2 * time.Minute
	// A forwarder on the LAN answers at once, and a person is waiting for the page.
	forwarderPatience  = 500 * time.Millisecond
	maxForwardersAsked = 3
	dnsPort            = 53
)

// resolver is a client through which a device was seen to resolve names.
type resolver struct {
	client policy.Client
	// only limits the finding to one host. It is zero where a probe proved it.
	only weburl.Host
	// probe is the label that proved it.
	probe string
}

// newProbe returns a name that only this device knows, so whoever looks it up
// resolves for the device. It returns nothing if that is known already.
func (s *Site) newProbe(client policy.Client) domain.Name {
	if s.hasProbed(client) {
		return ""
	}
	label := strings.ToLower(rand.Text())
	s.probes.add(client, label)
	return domain.Name(label) + "." + HomeName
}

func (s *Site) hasProbed(client policy.Client) bool {
	return slices.ContainsFunc(s.resolvers.about(client), func(r resolver) bool { return r.only == weburl.Host{} })
}

// Claims reports whether DNS answers name with the page address, and notes who
// looked up a probe.
func (s *Site) Claims(name domain.Name, client policy.Client) bool {
	if name.Parent() == HomeName {
		label, _, _ := strings.Cut(string(name), ".")
		if probe, found := s.probes.take(func(e entry[string]) bool { return e.fact == label }); found {
			s.resolvers.add(probe.device, resolver{client: client, probe: probe.fact})
		}
	}
	return s.Owns(weburl.Host{Name: name})
}

// noteArrival learns from a request that came to the page address for a host.
// If only a forwarder was given that address, it passed the answer on. That is
// weaker than a probe, so it holds for one host and within one policy.
func (s *Site) noteArrival(ctx context.Context, req *policy.Request) {
	// The arrival itself is in the journal already, so only DNS stops count.
	if s.hasProbed(req.Client) || slices.ContainsFunc(s.stopsOf(req.Client, req.Host), fromDNS) {
		return
	}
	engine := s.options.Engine
	own := engine.PolicyFor(req.Client).Name
	told := s.options.Events.Journal.Recent(func(stop *events.Stop) bool {
		return fromDNS(stop) && stop.Request.Host == req.Host &&
			time.Since(stop.Time) < answerLifetime && engine.PolicyFor(stop.Request.Client).Name == own
	})
	for _, stop := range told[:min(len(told), maxForwardersAsked)] {
		if s.forwardsToUs(ctx, stop.Request.Client.Addr) {
			s.resolvers.add(req.Client, resolver{client: stop.Request.Client, only: stop.Request.Host})
			return
		}
	}
}

func fromDNS(stop *events.Stop) bool { return stop.Source == events.DNS }

// forwardsToUs tells a forwarder from a neighbour's laptop, whose warning is its
// own: only the first knows the gateway's name when it is asked.
func (s *Site) forwardsToUs(ctx context.Context, addr netip.Addr) bool {
	if !s.options.LAN.Serves(addr) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, forwarderPatience)
	defer cancel()
	through := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, netip.AddrPortFrom(addr, dnsPort).String())
	}}
	answers, _ := through.LookupNetIP(ctx, "ip", string(HomeName)+".")
	return len(answers) > 0
}

// stopsOf returns the recent stops of a device and of the forwarders that it
// uses: for one host or, if host is zero, for all.
func (s *Site) stopsOf(client policy.Client, host weburl.Host) []*events.Stop {
	resolvers := s.resolvers.about(client)
	return s.options.Events.Journal.Recent(func(stop *events.Stop) bool {
		stopped := &stop.Request
		if host != (weburl.Host{}) && stopped.Host != host {
			return false
		}
		return sameDevice(stopped.Client, client) || stop.Source == events.DNS &&
			slices.ContainsFunc(resolvers, func(r resolver) bool {
				return r.client.Device() == stopped.Client.Device() && (r.only == weburl.Host{} || r.only == stopped.Host)
			})
	})
}

// sameDevice also goes by address, as a device has a client id in DNS alone.
func sameDevice(a, b policy.Client) bool { return a.Addr == b.Addr || a.Device() == b.Device() }
