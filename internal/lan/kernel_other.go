//go:build !linux

package lan

import (
	"net"
	"net/netip"

	"phishguard/internal/config"
)

// Other systems are taken for plain hosts, in which any interface may lead to
// the internet and no neighbour is known.

func forwardsIPv6() bool { return false }

func defaultRouteLinks(interfaces []net.Interface) ([]int, error) {
	var indexes []int
	for _, iface := range interfaces {
		indexes = append(indexes, iface.Index)
	}
	return indexes, nil
}

func readNeighbours() (map[netip.Addr]config.MAC, error) { return nil, nil }
