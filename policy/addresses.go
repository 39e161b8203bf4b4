package policy

import (
	"bytes"
	"cmp"
	"net/netip"
	"slices"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
)

// This file tells a firewall what it needs to decide as the engine would.

// Assignment is the policy of a MAC or a range.
type Assignment struct {
	Client config.Client
	Policy *Policy
}

// Assignments returns the policies that apply now, so ordered that the first
// to match a client is its own, and the policy of all other clients.
func (e *Engine) Assignments() (named []Assignment, rest *Policy) {
	s := e.snapshot.Load()
	now := time.Now().In(s.timezone)
	for mac, network := range s.networks.byMAC {
		named = append(named, Assignment{config.Client{MAC: mac}, network.policyAt(now)})
	}
	for prefix, network := range s.networks.byPrefix.All() {
		named = append(named, Assignment{config.Client{Prefix: prefix}, network.policyAt(now)})
	}
	slices.SortFunc(named, func(first, second Assignment) int {
		a, b := first.Client, second.Client
		return cmp.Or(bytes.Compare(b.MAC[:], a.MAC[:]), cmp.Compare(b.Prefix.Bits(), a.Prefix.Bits()), a.Prefix.Compare(b.Prefix))
	})
	return named, s.defaultPolicy
}

// JudgeAddress returns what the policy's rules and lists make of addr, before
// overrides and monitor mode.
func (p *Policy) JudgeAddress(addr netip.Addr) Verdict {
	return p.judge(&Request{Host: weburl.Host{Addr: addr}, Unscored: true}, &layers{})
}
