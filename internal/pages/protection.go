package pages

import (
	"crypto/rand"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// This file answers "is this device protected?". The home page makes the
// browser look up names that nobody else knows, and counts those that arrive.

// probesPerCheck is enough to catch a device that takes turns between two resolvers.
const probesPerCheck = 6

// protection is the answer.
type protection struct {
	State state
	// Bypasses are the ways round the gateway, the likeliest first.
	Bypasses []bypass
	// Probes are to be looked up before the page loads Next.
	Probes []domain.Name
	Next   string
	// TriedSecureDNS is whether the firewall has lately rejected the device's own encrypted DNS.
	TriedSecureDNS bool
}

// NoteSecureDNS lets the home page tell a device why its encrypted DNS fails.
func (s *Site) NoteSecureDNS(client policy.Client) { s.secureDNS.add(client, struct{}{}) }

func (s *Site) protectionOf(r *http.Request, client policy.Client) *protection {
	p := &protection{TriedSecureDNS: len(s.secureDNS.about(client)) > 0}
	arrived, lost := s.countProbes(client, r.URL.Query().Get("checked"))
	test := s.options.Engine.Decide(&policy.Request{Client: client, Host: weburl.Host{Name: policy.BlockTestName}})
	switch {
	case test.Action < test.Judged:
		p.State = watched
	case r.URL.IsAbs():
		p.State = proxied
	case r.TLS != nil: // the probes are plain HTTP, which a secure page may not load
		p.State = untestable
	case arrived+lost == 0:
		s.startCheck(p, client)
	case lost == 0:
		p.State = protected
	default:
		host, _, _ := weburl.ParseAuthority(r.Host, 0)
		s.findBypasses(p, arrived > 0 || host.Name == HomeName)
	}
	return p
}

func (s *Site) startCheck(p *protection, client policy.Client) {
	check := strings.ToLower(rand.Text())
	p.State, p.Next = checking, "/?checked="+check
	for i := range probesPerCheck {
		label := check + strconv.Itoa(i)
		s.probes.add(client, label)
		p.Probes = append(p.Probes, domain.Name(label)+"."+HomeName)
	}
}

// countProbes says how many of a check's names were looked up here, and how many not.
func (s *Site) countProbes(client policy.Client, check string) (arrived, lost int) {
	belongs := func(label string) bool { return label != "" && label[:len(label)-1] == check }
	for _, r := range s.resolvers.about(client) {
		if belongs(r.probe) {
			arrived++
		}
	}
	for _, label := range s.probes.about(client) {
		if belongs(label) {
			lost++
		}
	}
	return arrived, lost
}

// findBypasses ranks the causes. atTimes is whether some look-ups do come here.
func (s *Site) findBypasses(p *protection, atTimes bool) {
	p.State = unprotected
	if atTimes {
		p.State = partlyProtected
	}
	p.Bypasses = []bypass{secondServer, secureDNS}
	if s.placement.Load().intercepts {
		slices.Reverse(p.Bypasses) // on a router, no plain resolver is out of its reach
	}
	// Where the LAN has IPv6, its router announces a resolver that DHCP's settings do not change.
	if !s.placement.Load().intercepts && slices.ContainsFunc(s.options.LAN.Addresses(), netip.Addr.Is6) {
		p.Bypasses = slices.Insert(p.Bypasses, 0, routersIPv6)
	}
}
