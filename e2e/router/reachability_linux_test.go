package router

import (
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"phishguard/internal/testkit"
	"phishguard/internal/testkit/netlab"
)

// reachability tries every way from every host, under an honest name.
func (l *lab) reachability() map[string]string {
	found := map[string]string{}
	for _, host := range []netlab.Host{laptop, camera, guest, internet} {
		for _, f := range families {
			for _, address := range []string{f.site, f.resolver, f.branch, f.lanRouter, f.guestRouter, f.wanRouter} {
				// The proxy dials the name, so each is asked for by its address.
				url := "http://" + address + "/"
				if strings.Contains(address, ":") {
					url = "http://[" + address + "]/"
				}
				found[string(host)+" to "+url] = l.curl(host, "", url)
			}
			found[string(host)+" to TLS at "+f.site] = l.curl(host, f.site, "https://shop.example/")
			for _, server := range []string{f.resolver, f.guestRouter} {
				found[string(host)+" asks "+server] = l.dig(host, server, "shop.example") + " " + l.dig(host, server, "+tcp", "shop.example")
			}
		}
	}
	return found
}

func TestReachabilityIsNeitherGrantedNorRemoved(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.nft("-f", "testdata/zones.nft")
	firewall, before := l.nft("list", "ruleset"), l.reachability()
	for way, want := range map[string]any{
		"camera to http://203.0.113.10/": refused, "camera asks 2001:db8:e::53": "refused refused", "guest to http://192.168.20.1/": refused,
		"guest to http://203.0.113.10/": internet, "guest to http://203.0.113.53/": refused, "guest to http://198.51.100.10/": refused,
		"laptop to http://198.51.100.10/": branch, "guest asks 192.168.20.1": netlab.Site4 + " refused",
	} {
		l.expect(before[way], want, "the firewall alone", way)
	}
	l.start(interceptLANs)
	for _, filtered := range []bool{false, true} {
		l.must(netlab.FilterBridges(filtered))
		for way, got := range l.reachability() {
			l.expect(got, before[way], way, "with filtered bridges", filtered)
		}
	}
	l.expectFiltered(laptop, true)
	l.expectFiltered(guest, true)
	l.AwaitLine("msg", "verdict", "source", "proxy", "client", "192.168.20.10")
	l.expectText(l.curl(guest, pageAddress, "http://phishguard.internal/"), "192.168.20.10")
	l.expect(l.curl(camera, pageAddress, "http://phishguard.internal/"), refused, "the relay after a continue is no way out")

	for _, name := range []string{"branch.example", "[" + netlab.Branch6 + "]", "10.8.0.2", "[2001:db8:1::66]"} {
		if got := l.curl(guest, netlab.Site4, "http://"+name+"/"); got != blockPage && got != string(internet) {
			t.Errorf("a guest aimed at the internet, named %s, and got %q", name, got)
		}
	}

	// Where nothing is taken, even a listed name gets through.
	for address, want := range map[string]netlab.Host{
		"192.168.1.66": camera, "2001:db8:1::66": camera, "192.168.0.1": internet, "10.8.0.2": branch, netlab.Branch4: branch, netlab.Branch6: branch,
	} {
		l.expect(l.curl(laptop, address, "http://bad.example/"), want, address)
	}
	l.must(router.IP("rule add from 192.168.1.10 table 7", "route add default via 10.8.0.2 table 7", "route add 192.168.1.0/24 dev br-lan table 7"))
	l.must(branch.IP("addr add " + netlab.Site4 + " dev lo"))
	l.expect(l.curl(laptop, netlab.Site4, "http://bad.example/"), branch, "a device that is routed into the VPN")

	l.nft("insert rule inet fw4 forward ip saddr 192.168.20.10 reject")
	l.expect(l.curl(guest, netlab.Site4, "http://shop.example/"), refused, "a new rule of the firewall")
	l.nft("flush ruleset")
	l.nft("-f", "testdata/zones.nft")
	l.awaitFiltered(guest)
	l.expect(l.nft("list", "table", "inet", "fw4"), firewall, "the router's own table")
}

func TestNothingOpensOnOtherInterfaces(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	settings := "dns: {listen: [':5335'], upstreams: [" + netlab.Resolver4 + "]}" + lists + "proxy: {listen: [':3128']}\nintercept: {interfaces: [br-lan]}\n"
	l.write(settings)
	l.restart()
	for _, f := range families {
		for _, host := range []netlab.Host{internet, guest, laptop} {
			for _, port := range []string{"15353", "15354", "15355", "15356"} {
				l.expect(l.curl(host, f.wanRouter, "http://phishguard.internal:"+port), refused, host, port)
			}
			l.expect(l.dig(host, f.wanRouter, "-p", "15353", "shop.example"), refused, host)
		}
		l.expect(l.dig(laptop, f.lanRouter, "-p", "5335", "shop.example"), netlab.Site4, "the LAN")
		for _, host := range []netlab.Host{internet, guest, branch} {
			l.expect(l.dig(host, f.wanRouter, "-p", "5335", "shop.example"), "REFUSED", host, "asks a listener on every address")
		}
	}
	l.expect(l.curl(internet, "", "http://shop.example/", "--noproxy", "", "-x", "192.168.0.2:3128"), refused, "the proxy, from the WAN")

	l.write(settings + "networks: [{clients: [10.8.0.0/24]}]")
	l.Reload()
	l.expect(l.dig(branch, "10.8.0.1", "-p", "5335", "shop.example"), netlab.Site4, "a named network")
	l.expect(l.dig(branch, "10.8.0.1", "-p", "5335", "rumoured.example"), blocked, "a warning, where the page address is out of reach")
}

func TestTheAdminsOwnDNSRedirectStillWorks(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.nft("-f", "testdata/zones.nft")
	l.nft("add rule inet fw4 dstnat iifname br-lan meta l4proto { tcp, udp } th dport 53 redirect")
	l.start(interceptLANs)
	for _, f := range families {
		l.expect(l.dig(laptop, f.resolver, "bad.example"), blocked, f.resolver)
		l.expect(l.dig(laptop, f.resolver, "+tcp", "bad.example"), blocked, f.resolver)
	}
}

func TestAFirewallThatStopsRedirectedTrafficIsNamed(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.nft("add table inet old; add chain inet old input { type filter hook input priority 0; }; add rule inet old input iifname br-guest meta l4proto tcp reject with tcp reset")
	l.start(interceptLANs)
	output, _ := l.phishguard("doctor")
	l.expectText(output, "the chain inet old input", "input.nft")

	// The guests lose the filter rather than the web.
	testkit.Eventually(t, "the web to come back", func() bool { return l.curl(guest, netlab.Site4, "http://bad.example/") == string(internet) })
	l.expectFiltered(laptop, true)
	output, status := l.phishguard("doctor")
	if l.expectText(output, "stops redirected traffic from [192.168.20.10]"); status != 1 {
		t.Errorf("the doctor's status is %d", status)
	}

	include := filepath.Join(testkit.Root(), "packaging", "input.nft")
	l.nft("-f", testkit.WriteFile(t, l.dir, "mended.nft",
		"flush chain inet old input\ntable inet old { chain input {\ninclude \""+include+"\"\niifname br-guest meta l4proto tcp reject with tcp reset\n}\n}\n"))
	l.Reload()
	l.expectFiltered(guest, true)
	if output, status := l.phishguard("doctor"); status != 0 || strings.Contains(output, "warn ") {
		t.Errorf("after the remedy:\n%s", output)
	}
}

func TestABannedDeviceCostsNoOtherItsFilter(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.nft("add table inet ban; add chain inet ban input { type filter hook input priority -1; }; add rule inet ban input ip saddr 192.168.1.66 drop")
	l.start(interceptLANs)
	l.awaitAnswers([]net.Conn{l.dial(camera, "udp", netlab.Resolver4, "53")}, "NOERROR")
	l.expect(l.curl(camera, netlab.Site4, "https://shop.example/"), internet, "the banned device, which the firewall does forward")
	l.expectFiltered(laptop, true)
	l.expectFiltered(guest, true)
	l.expectText(l.curl(router, "", "http://127.0.0.1:8053/healthz"), "stops some devices' redirected traffic")

	l.nft("delete table inet ban")
	l.awaitFiltered(camera)
}

func TestAFloodIsLimitedAtItsSource(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.start(interceptLANs)
	l.Signal(syscall.SIGSTOP) // or it would take this counter out again
	l.nft("insert rule inet phishguard hand_over index 3 ip saddr 192.168.1.66 counter")
	const flood = 50_000
	socket := l.dial(camera, "udp", netlab.Resolver4, "53")
	for range flood {
		_, _ = socket.Write([]byte("noise"))
	}
	passed, _ := strconv.Atoi(regexp.MustCompile(`counter packets (\d+)`).FindStringSubmatch(l.nft("list chain inet phishguard hand_over"))[1])
	l.Signal(syscall.SIGCONT)
	if passed < 1000 || passed == flood {
		t.Errorf("%d of %d packets reached the gate", passed, flood)
	}
	l.expectFiltered(laptop, true)
}
