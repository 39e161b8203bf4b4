package lan

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/testkit"
)

func TestIsPrivate(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `0.0.0.0 0.1.2.3 10.1.1.1 100.64.0.1 127.0.0.2 169.254.169.254 172.31.0.1 192.168.0.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 fd00::1 fe80::1%lan fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101::1`,
		false: "203.0.113.1 198.18.0.1 192.0.2.1 100.128.0.1 172.32.0.1 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::203.0.113.1 2002:cb00:7101::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if IsPrivate(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
}

func TestPrivateRangesAgreeWithIsPrivate(t *testing.T) {
	ranges := PrivateRanges()
	random := rand.NewChaCha8([32]byte{7})
	// Addresses that share more and more of their start with a range find its edges.
	for _, prefix := range ranges {
		for range 500 {
			bytes := prefix.Addr().AsSlice()
			_, _ = random.Read(bytes[random.Uint64()%uint64(len(bytes)):])
			addr, _ := netip.AddrFromSlice(bytes)
			if !addr.Is4In6() && anyContains(ranges, addr) != IsPrivate(addr) {
				t.Fatalf("%s: IsPrivate is %v", addr, IsPrivate(addr))
			}
		}
	}
}

func testLink(name string, defaultRoute bool, addresses string) Link {
	l := Link{Name: name, DefaultRoute: defaultRoute}
	for address := range strings.FieldsSeq(addresses) {
		l.Addresses = append(l.Addresses, netip.MustParsePrefix(address))
	}
	return l
}

func TestWhoIsServed(t *testing.T) {
	lan := testLink("lan", false, "192.168.1.1/24 2001:db8:1::1/64")
	routed := lan
	routed.Routes = []netip.Prefix{netip.MustParsePrefix("10.5.0.0/16")}
	for name, test := range map[string]struct {
		links           []Link
		forwards        bool
		named           string
		served, refused string
	}{
		"router": {
			links:  []Link{lan, testLink("wan", true, "203.0.113.2/24 2001:db8:f::2/64")},
			served: "127.0.0.1 ::1 10.9.9.9 fd00::9 2001:db8:1::9 fe80::9%lan", refused: "203.0.113.9 2001:db8:f::9 fe80::9%wan 100.64.0.9",
		},
		"router behind a modem": {
			links:  []Link{lan, testLink("wan", true, "192.168.0.2/24 2001:db8:f::2/64")},
			served: "2001:db8:1::9", refused: "2001:db8:f::9",
		},
		"router with no prefix of its own": {
			links:    []Link{testLink("lan", false, "192.168.1.1/24"), testLink("wan", true, "192.168.0.2/24 2001:db8:f::2/64")},
			forwards: true, served: "192.168.1.9", refused: "2001:db8:f::9",
		},
		"router whose default route is down": {
			links:  []Link{lan, testLink("wan", false, "100.64.0.2/24 2001:db8:f::2/64")},
			served: "2001:db8:1::9", refused: "2001:db8:f::9",
		},
		"box in a LAN": {
			links:  []Link{testLink("eth0", true, "192.168.1.5/24 2001:db8:1::5/64"), testLink("docker0", false, "172.17.0.1/16")},
			served: "2001:db8:1::9", refused: "2001:db8:2::9",
		},
		"named LAN behind a modem": {
			links: []Link{routed, testLink("guest", false, "192.168.20.1/24"), testLink("wan", true, "192.168.0.2/24")}, named: "lan",
			served: "127.0.0.1 192.168.1.9 10.5.0.9 2001:db8:1::9 fe80::9%lan", refused: "192.168.0.9 192.168.20.9 10.6.0.9 fe80::9%guest fe80::9",
		},
		"named LAN with public addresses": {
			links: []Link{testLink("lan", false, "198.51.100.1/24"), testLink("wan", true, "203.0.113.2/24")}, named: "lan",
			served: "198.51.100.9", refused: "203.0.113.9",
		},
		"gateway with one port": {
			links: []Link{testLink("eth0", true, "192.168.1.5/24"), testLink("docker0", false, "172.17.0.1/16")}, named: "eth0",
			served: "192.168.1.9 10.0.0.9", refused: "203.0.113.9 172.17.0.9",
		},
		"named LAN that is not up": {links: []Link{testLink("wan", true, "192.168.0.2/24")}, named: "lan", refused: "192.168.0.9"},
		"rented server":            {links: []Link{testLink("eth0", true, "2001:db8:1::5/64")}, refused: "2001:db8:1::9"},
	} {
		var view View
		view.machine = machine{test.links, test.forwards}
		view.Name(strings.Fields(test.named))
		for want, addresses := range map[bool]string{true: test.served, false: test.refused} {
			for address := range strings.FieldsSeq(addresses) {
				if view.Serves(netip.MustParseAddr(address)) != want {
					t.Errorf("%s: serves %s: want %v", name, address, want)
				}
			}
		}
	}
}

func TestViewReadsTheKernel(t *testing.T) {
	if !testkit.Isolate(t) {
		return
	}
	ip := func(command string) { testkit.Run(t, "ip", strings.Fields(command)...) }
	for _, command := range []string{
		"link add lan type veth peer name wan", "link set lan up", "link set wan up",
		"addr add 2001:db8:1::1/64 dev lan nodad", "addr add 2001:db8:f::2/64 dev wan nodad", "route add default via 2001:db8:f::1",
	} {
		ip(command)
	}
	var view View
	if err := view.Refresh(); err != nil {
		t.Fatal(err)
	}
	phone, own, outsider := netip.MustParseAddr("2001:db8:1::9"), netip.MustParseAddr("2001:db8:f::2"), netip.MustParseAddr("2001:db8:f::9")
	if !view.Serves(phone) || !view.IsInternal(phone) || !view.IsInternal(own) || view.Serves(outsider) || view.IsInternal(outsider) {
		t.Errorf("the layout is %+v", view.current())
	}
	ip("neigh add 2001:db8:1::9 lladdr 02:00:00:00:00:09 dev lan")
	testkit.Eventually(t, "a new neighbour, without a refresh", func() bool { return view.MAC(phone) == config.MAC{2, 0, 0, 0, 0, 9} })
}

func TestUplinkFollowsRoutingRules(t *testing.T) {
	if !testkit.Isolate(t) {
		return
	}
	ip := func(command string) { testkit.Run(t, "ip", strings.Fields(command)...) }
	for _, command := range []string{"link add vpn type veth peer name wan", "link set vpn up", "link set wan up", "route add default dev wan"} {
		ip(command)
	}
	var view View
	go view.Run(t.Context(), func(err error) { t.Error(err) })
	awaitUplink := func(name string) {
		testkit.Eventually(t, "the uplink to be "+name, func() bool {
			uplinks := slices.DeleteFunc(slices.Clone(view.Links()), func(l Link) bool { return !l.Uplink })
			return len(uplinks) == 1 && uplinks[0].Name == name
		})
	}
	ip("route add default dev vpn table 7")
	awaitUplink("wan")
	ip("rule add table 7")
	awaitUplink("vpn")
}

func TestHeardNeighbourIsKnownAtOnce(t *testing.T) {
	view := View{machine: machine{links: []Link{testLink("lan", false, "2001:db8:1::1/64")}}}
	view.Name(nil)
	view.neighbours.Store(&neighbourTable{})
	phone, farther, mac := netip.MustParseAddr("2001:db8:1::9"), netip.MustParseAddr("2001:db8:2::9"), config.MAC{2, 0, 0, 0, 0, 9}
	view.Hear(phone, mac)
	view.Hear(farther, mac)
	if view.MAC(phone) != mac || view.MAC(farther) != (config.MAC{}) {
		t.Errorf("the phone has %s, and a host behind another router %s", view.MAC(phone), view.MAC(farther))
	}
}

func TestATrialsOriginOnLoopbackIsPublic(t *testing.T) {
	var view View
	view.layout.Store(newLayout(machine{links: []Link{
		testLink("lo", false, "127.0.0.1/8 203.0.113.10/32 192.0.2.1/32"), testLink("wan", true, "203.0.113.2/32"),
	}}, nil))
	for address, want := range map[string]bool{"203.0.113.10": false, "203.0.113.2": true, "192.0.2.1": true} {
		if got := view.IsInternal(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s: internal is %v", address, got)
		}
	}
}
