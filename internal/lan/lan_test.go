package lan

import (
	"net/netip"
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

func testLink(name string, defaultRoute bool, addresses string) link {
	l := link{name: name, defaultRoute: defaultRoute}
	for address := range strings.FieldsSeq(addresses) {
		l.addresses = append(l.addresses, netip.MustParsePrefix(address))
	}
	return l
}

func TestWhoIsServed(t *testing.T) {
	lan := testLink("lan", false, "192.168.1.1/24 2001:db8:1::1/64")
	for name, test := range map[string]struct {
		links           []link
		forwards        bool
		served, refused string
	}{
		"router": {
			links:  []link{lan, testLink("wan", true, "203.0.113.2/24 2001:db8:f::2/64")},
			served: "127.0.0.1 ::1 10.9.9.9 fd00::9 2001:db8:1::9 fe80::9%lan", refused: "203.0.113.9 2001:db8:f::9 fe80::9%wan 100.64.0.9",
		},
		"router behind a modem": {
			links:  []link{lan, testLink("wan", true, "192.168.0.2/24 2001:db8:f::2/64")},
			served: "2001:db8:1::9", refused: "2001:db8:f::9",
		},
		"router with no prefix of its own": {
			links:    []link{testLink("lan", false, "192.168.1.1/24"), testLink("wan", true, "192.168.0.2/24 2001:db8:f::2/64")},
			forwards: true, served: "192.168.1.9", refused: "2001:db8:f::9",
		},
		"router whose default route is down": {
			links:  []link{lan, testLink("wan", false, "100.64.0.2/24 2001:db8:f::2/64")},
			served: "2001:db8:1::9", refused: "2001:db8:f::9",
		},
		"box in a LAN": {
			links:  []link{testLink("eth0", true, "192.168.1.5/24 2001:db8:1::5/64"), testLink("docker0", false, "172.17.0.1/16")},
			served: "2001:db8:1::9", refused: "2001:db8:2::9",
		},
		"rented server": {links: []link{testLink("eth0", true, "2001:db8:1::5/64")}, refused: "2001:db8:1::9"},
	} {
		var view View
		view.layout.Store(newLayout(test.links, test.forwards))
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
