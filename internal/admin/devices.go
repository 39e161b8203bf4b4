package admin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/overrides"
	"phishguard/policy"
)

// device is the addresses that share a MAC, or one address that has none.
type device struct {
	Name string `json:"name,omitempty"`
	MAC  string `json:"mac,omitempty"`
	// Addresses has the one that was used last first.
	Addresses []netip.Addr `json:"addresses"`
	Policy    string       `json:"policy"`
	LastSeen  time.Time    `json:"last_seen"`
	events.Counts
}

func (s *Server) recentClients() []events.ClientTally {
	clients := s.options.Events.Clients()
	slices.SortFunc(clients, func(a, b events.ClientTally) int { return b.LastSeen.Compare(a.LastSeen) })
	return clients
}

func (s *Server) devices(*call) (any, error) {
	byIdentity := map[policy.Client]*device{}
	for _, tally := range s.recentClients() {
		client := tally.Client
		identity := policy.Client{Addr: client.Addr, MAC: client.MAC}.Device()
		d := byIdentity[identity]
		if d == nil {
			d = &device{Policy: s.options.Engine.PolicyFor(client).Name, LastSeen: tally.LastSeen}
			if client.MAC != (config.MAC{}) {
				d.MAC = client.MAC.String()
			}
			byIdentity[identity] = d
		}
		d.Name, d.Addresses = cmp.Or(d.Name, s.options.Devices.Name(client.Addr, client.MAC)), append(d.Addresses, client.Addr)
		d.Requests, d.Stopped, d.Threats = d.Requests+tally.Requests, d.Stopped+tally.Stopped, d.Threats+tally.Threats
	}
	return orEmpty(slices.SortedFunc(maps.Values(byIdentity), func(a, b *device) int {
		return cmp.Or(cmp.Compare(b.Threats, a.Threats), cmp.Compare(b.Requests, a.Requests), a.Addresses[0].Compare(b.Addresses[0]))
	})), nil
}

// deviceCalled returns the address or MAC that text is or, as a name, stands for.
func (s *Server) deviceCalled(text string) (string, error) {
	text = strings.TrimSpace(text)
	_, err := overrides.ParseDevice(text)
	if err == nil || text == "" {
		return text, err
	}
	found := s.options.Devices.Find(text)
	slices.Sort(found)
	switch len(found) {
	case 0:
		return "", errors.New("no device has that name; write its address or MAC")
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("that name stands for %s; write one of them", strings.Join(found, " and "))
}

// clientFor returns a device as the engine last saw it, or as it would see it now.
func (s *Server) clientFor(text string) (policy.Client, error) {
	text, err := s.deviceCalled(text)
	if err != nil {
		return policy.Client{}, err
	}
	scope, _ := overrides.ParseDevice(text)
	for _, tally := range s.recentClients() {
		if c := tally.Client; c.Addr == scope.Addr || !scope.Addr.IsValid() && c.MAC == scope.MAC {
			return c, nil
		}
	}
	if !scope.Addr.IsValid() {
		return policy.Client{MAC: scope.MAC}, nil
	}
	client, _ := s.options.Engine.Admit(scope.Addr, "")
	return client, nil
}

// steadiest returns the MAC behind an address, so that an override also holds
// for the device's IPv6 addresses. A MAC that stands for several devices, as a
// forwarder's or a Wi-Fi extender's does, would widen it, and is not used.
func (s *Server) steadiest(device string) string {
	scope, _ := overrides.ParseDevice(device)
	if !scope.Addr.IsValid() || slices.ContainsFunc(s.config().DNS.TrustedForwarders, func(p netip.Prefix) bool { return p.Contains(scope.Addr) }) {
		return device
	}
	lastSeen, _ := s.clientFor(device)
	mac, withIPv4 := cmp.Or(s.options.LAN.MAC(scope.Addr), lastSeen.MAC), 0
	if scope.Addr.Is4() {
		withIPv4++
	}
	for _, tally := range s.options.Events.Clients() {
		if other := tally.Client; other.MAC == mac && other.Addr.Is4() && other.Addr != scope.Addr {
			withIPv4++
		}
	}
	if mac == (config.MAC{}) || withIPv4 > 1 {
		return device
	}
	return mac.String()
}

// policyCalled finds a policy by its name in any letter case.
func (s *Server) policyCalled(name string) (*config.Policy, error) {
	policies := s.config().Policies
	names := make([]string, len(policies))
	for i := range policies {
		if names[i] = policies[i].Name; strings.EqualFold(names[i], name) {
			return &policies[i], nil
		}
	}
	return nil, invalid("policy", errors.New("write one of "+strings.Join(names, ", ")))
}
