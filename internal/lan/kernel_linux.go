package lan

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/jsimonetti/rtnetlink/v2"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"phishguard/internal/config"
)

// farAway stands for the internet in a route look-up. Nothing is sent to it.
// No VPN routes these root servers' ranges unless it routes everything.
var farAway = []netip.Addr{netip.MustParseAddr("198.41.0.4"), netip.MustParseAddr("2001:503:ba3e::2:30")}

// Forwards reports whether the kernel routes IPv4 and IPv6 for other machines.
func Forwards() (ipv4, ipv6 bool) {
	isOn := func(name string) bool {
		setting, err := os.ReadFile("/proc/sys/net/" + name)
		return err == nil && strings.TrimSpace(string(setting)) != "0"
	}
	return isOn("ipv4/ip_forward"), isOn("ipv6/conf/all/forwarding")
}

func addRoutes(links []Link) error {
	conn, err := rtnetlink.Dial(nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	routes, err := conn.Route.List()
	if err != nil {
		return err
	}
	for _, route := range routes {
		for _, link := range linksOf(links, route) {
			link.add(route)
		}
	}
	for _, addr := range farAway {
		family := uint8(unix.AF_INET6)
		if addr.Is4() {
			family = unix.AF_INET
		}
		// Asking for the route, unlike reading the table, follows the routing rules too.
		found, _ := conn.Route.Get(&rtnetlink.RouteMessage{ // fails if there is none
			Family: family, DstLength: uint8(addr.BitLen()), Flags: unix.RTM_F_FIB_MATCH,
			Attributes: rtnetlink.RouteAttributes{Dst: addr.AsSlice()},
		})
		if len(found) == 0 { // as on OpenWrt, whose IPv6 default routes each name a source
			found = slices.DeleteFunc(slices.Clone(routes), func(route rtnetlink.RouteMessage) bool {
				return route.Family != family || route.DstLength != 0 || route.Table != unix.RT_TABLE_MAIN
			})
		}
		for _, route := range found {
			for _, link := range linksOf(links, route) {
				link.Uplink = true
			}
		}
	}
	return nil
}

func (l *Link) add(route rtnetlink.RouteMessage) {
	destination, _ := netip.AddrFromSlice(route.Attributes.Dst)
	switch prefix := netip.PrefixFrom(destination, int(route.DstLength)); {
	case route.DstLength == 0:
		l.DefaultRoute = true
		if gateway, _ := netip.AddrFromSlice(route.Attributes.Gateway); gateway.Is4() {
			l.Gateway = gateway
		}
	case route.Table == unix.RT_TABLE_MAIN:
		l.Routes = append(l.Routes, prefix)
	default:
		l.OtherRoutes = append(l.OtherRoutes, prefix)
	}
}

// linksOf returns the links that an ordinary route leads to.
func linksOf(links []Link, route rtnetlink.RouteMessage) (found []*Link) {
	if route.Type != unix.RTN_UNICAST {
		return nil
	}
	indexes := []int{int(route.Attributes.OutIface)}
	for _, next := range route.Attributes.Multipath {
		indexes = append(indexes, int(next.Hop.IfIndex))
	}
	for i := range links {
		if slices.Contains(indexes, links[i].Index) {
			found = append(found, &links[i])
		}
	}
	return found
}

// watch calls changed whenever a link, an address or a route changes, until ctx ends.
func watch(ctx context.Context, changed func()) error {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, &netlink.Config{
		Groups: unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE,
	})
	if err != nil {
		return fmt.Errorf("watching the interfaces: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for {
		_, err := conn.Receive()
		if ctx.Err() != nil {
			return nil
		} else if err != nil && !errors.Is(err, unix.ENOBUFS) { // which says that there were many changes
			return fmt.Errorf("watching the interfaces: %w", err)
		}
		changed()
	}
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
