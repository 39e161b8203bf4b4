//go:build !linux

package lan

import (
	"context"
	"net/netip"

	"phishguard/internal/config"
)

// Other systems are taken for plain hosts, in which any interface may lead to
// the internet and no neighbour is known.

// Forwards reports whether the kernel routes IPv4 and IPv6 for other machines.
func Forwards() (ipv4, ipv6 bool) { return false, false }

func addRoutes(links []Link) error {
	for i := range links {
		links[i].DefaultRoute, links[i].Uplink = true, true
	}
	return nil
}

func watch(context.Context, func()) error { return nil }

func readNeighbours() (map[netip.Addr]config.MAC, error) { return nil, nil }
