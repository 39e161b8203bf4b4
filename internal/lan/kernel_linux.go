package lan

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"github.com/jsimonetti/rtnetlink/v2"
	"golang.org/x/sys/unix"

	"phishguard/internal/config"
)

func forwardsIPv6() bool {
	setting, err := os.ReadFile("/proc/sys/net/ipv6/conf/all/forwarding")
	return err == nil && strings.TrimSpace(string(setting)) != "0"
}

func defaultRouteLinks([]net.Interface) ([]int, error) {
	conn, err := rtnetlink.Dial(nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	routes, err := conn.Route.List()
	var indexes []int
	for _, route := range routes {
		if route.DstLength != 0 || route.Type != unix.RTN_UNICAST {
			continue
		}
		indexes = append(indexes, int(route.Attributes.OutIface))
		for _, next := range route.Attributes.Multipath {
			indexes = append(indexes, int(next.Hop.IfIndex))
		}
	}
	return indexes, err
}

func readNeighbours() (map[netip.Addr]config.MAC, error) {
	conn, err := rtnetlink.Dial(nil)
	if err != nil {
		return nil, fmt.Errorf("reading the neighbour table: %w", err)
	}
	defer conn.Close()
	neighbours, err := conn.Neigh.List()
	if err != nil {
		return nil, fmt.Errorf("reading the neighbour table: %w", err)
	}
	macs := make(map[netip.Addr]config.MAC, len(neighbours))
	for _, neighbour := range neighbours {
		attributes := neighbour.Attributes
		if attributes == nil || len(attributes.LLAddress) != len(config.MAC{}) {
			continue
		}
		if addr, ok := netip.AddrFromSlice(attributes.Address); ok {
			macs[addr.Unmap()] = config.MAC(attributes.LLAddress)
		}
	}
	return macs, nil
}
