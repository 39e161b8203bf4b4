package policy

import (
	"slices"
	"time"

	"github.com/gaissmai/bart"

	"phishguard/internal/config"
)

// networks finds the network that a client belongs to.
type networks struct {
	byID     map[string]identified
	byMAC    map[config.MAC]*network
	byPrefix bart.Table[*network]
}

// identified keeps the config's copy of an id, so that no client's is retained.
type identified struct {
	id      string
	network *network
}

type network struct {
	policy   *Policy
	schedule []period
}

type period struct {
	config.Period
	policy *Policy
}

func (n *networks) add(all []config.Network, policies map[string]*Policy) {
	n.byID, n.byMAC = map[string]identified{}, map[config.MAC]*network{}
	for _, settings := range all {
		added := &network{policy: policies[settings.Policy]}
		for _, when := range settings.Schedule {
			added.schedule = append(added.schedule, period{when, policies[when.Policy]})
		}
		for _, client := range settings.Clients {
			switch {
			case client.ID != "":
				n.byID[client.ID] = identified{client.ID, added}
			case client.Prefix.IsValid():
				n.byPrefix.Insert(client.Prefix, added)
			default:
				n.byMAC[client.MAC] = added
			}
		}
	}
}

// knownID returns id if a network names it, and otherwise nothing.
func (n *networks) knownID(id string) string { return n.byID[id].id }

func (n *networks) find(client Client) *network {
	if known, found := n.byID[client.ID]; found {
		return known.network
	}
	if named := n.byMAC[client.MAC]; named != nil && client.MAC != (config.MAC{}) {
		return named
	}
	named, _ := n.byPrefix.Lookup(client.Addr)
	return named
}

func (n *network) policyAt(now time.Time) *Policy {
	hour, minute, _ := now.Clock()
	day, clock := now.Weekday(), config.TimeOfDay(hour*60+minute)
	for i := range n.schedule {
		if n.schedule[i].covers(day, clock) {
			return n.schedule[i].policy
		}
	}
	return n.policy
}

func (p *period) covers(day time.Weekday, clock config.TimeOfDay) bool {
	startedToday := clock >= p.From && slices.Contains(p.Days, day)
	if p.From < p.To {
		return startedToday && clock < p.To
	}
	yesterday := (day + 6) % 7
	return startedToday || clock < p.To && slices.Contains(p.Days, yesterday)
}
