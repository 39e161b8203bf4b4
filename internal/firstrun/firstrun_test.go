package firstrun

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
)

// link takes a name, addresses, and the words "default" and "tunnel".
func link(text string) lan.Link {
	words := strings.Fields(text)
	l := lan.Link{Name: words[0]}
	for _, word := range words[1:] {
		switch word {
		case "default":
			l.DefaultRoute, l.Gateway = true, netip.MustParseAddr("192.168.1.1")
		case "tunnel":
			l.Tunnel = true
		default:
			l.Addresses = append(l.Addresses, netip.MustParsePrefix(word))
		}
	}
	return l
}

func machine(links string, held map[uint16]string) Machine {
	m := Machine{Forwards: true, SearchDomains: []domain.Name{"home.example"}}
	for text := range strings.SplitSeq("lo tunnel 127.0.0.1/8, "+links, ",") {
		m.Links = append(m.Links, link(text))
	}
	m.Holder = func(_ string, address netip.AddrPort) (listen.Process, bool) {
		return listen.Process{Name: held[address.Port()], ID: 1 << 30}, held[address.Port()] != ""
	}
	m.Resolver = func([]string, []lan.Link) (addr netip.Addr) {
		if held[53] != "" {
			addr = netip.MustParseAddr("127.0.0.1")
		}
		return addr
	}
	return m
}

func TestPresetFitsTheMachine(t *testing.T) {
	const (
		box    = "docker0 172.17.0.1/16, eth0 default 192.168.1.5/24 192.168.1.6/24 fd00::5/64 2001:db8::5/64"
		router = "wan default 192.168.0.2/24, br-lan 192.168.1.1/24, br-guest 192.168.20.1/24 2001:db8:20::1/64, wg0 tunnel 10.8.0.1/24"
	)
	openWrt := machine(router, map[uint16]string{53: "dnsmasq", 80: "uhttpd"})
	openWrt.OpenWrt = true
	for name, test := range map[string]struct {
		machine            Machine
		preset, interfaces string
		want               []string
	}{
		"box with containers": {machine(box, nil), "", "", []string{
			"preset home", "dns [192.168.1.5:53 [fd00::5]:53]", "pages [192.168.1.5:80 [fd00::5]:80]", "proxy []", "intercept []",
			"{[home.example lan] [192.168.1.0/24 fd00::/64] [udp://192.168.1.1]}", "reserve 192.168.1.5",
		}},
		"office":              {machine(box, nil), Office, "", []string{"proxy [192.168.1.5:3128 [fd00::5]:3128]"}},
		"box with ports held": {machine(box, map[uint16]string{53: "systemd-resolve", 80: "nginx"}), "", "", []string{"pages []", "DNSStubListener=no", "Port 80"}},
		"box that runs us":    {machine(box, map[uint16]string{53: "phishguard", 80: "phishguard"}), "", "", []string{"pages [192.168.1.5:80", "steps [Once"}},
		"box, named":          {machine(box, nil), "", "eth0", []string{"preset home"}},
		"plain router":        {machine(router, nil), "", "", []string{"preset router", "intercept [br-guest br-lan]", "forward []"}},
		"router, named":       {machine(router, nil), "", "br-lan", []string{"intercept [br-lan]", "networks []"}},
		"OpenWrt": {openWrt, "", "", []string{
			"dns [127.0.0.1:5335]", "pages []", "[udp://127.0.0.1]", "cache /var/cache/phishguard", "{guests [192.168.20.0/24 2001:db8:20::/64] guest",
		}},
	} {
		draft, err := test.machine.Write(test.preset, strings.Fields(test.interfaces))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		cfg, _ := config.Parse(string(draft.Config))
		var networks []string
		for _, network := range cfg.Networks {
			networks = append(networks, fmt.Sprintf("{%s [%s %s] %s}", network.Name, network.Clients[0].Prefix, network.Clients[1].Prefix, network.Policy))
		}
		got := fmt.Sprintln("preset", draft.Preset, "dns", cfg.DNS.Listen, "forward", cfg.DNS.Forward, "pages", cfg.Pages.Listen, "proxy", cfg.Proxy.Listen,
			"intercept", cfg.Intercept.Interfaces, "cache", cfg.CacheDir, "networks", networks, "steps", draft.Steps)
		for _, want := range test.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: want %q in %s", name, want, got)
			}
		}
	}
}

func TestMachineWithoutALAN(t *testing.T) {
	server := machine("eth0 default 203.0.113.2/24", nil)
	for _, test := range [][3]string{{"", "", "no private address"}, {Router, "", "no LAN interface"}, {"", "eth9", "no interface"}, {"hom", "", "write home"}} {
		if _, err := server.Write(test[0], strings.Fields(test[1])); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q: got %v", test, err)
		}
	}
}
