package router

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"phishguard/internal/testkit"
	"phishguard/internal/testkit/netlab"
)

func TestNamingTheInterfacesIsEnough(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.start(interceptLANs)
	for _, f := range families {
		for _, server := range []string{f.resolver, f.lanRouter, "fe80::1%eth0"} {
			for _, transport := range []string{"+notcp", "+tcp"} {
				l.expect(l.dig(laptop, server, transport, "bad.example"), blocked, server, transport)
				l.expect(l.dig(laptop, server, transport, "shop.example"), netlab.Site4, server, transport)
			}
		}
		for url, want := range map[string]any{
			"http://shop.example/": internet, "https://shop.example/": internet, "http://bad.example/": blockPage, "https://bad.example/": "no handshake",
			"http://bad.example:8000/": internet,
		} {
			l.expect(l.curl(laptop, f.site, url), want, url, f.site)
		}
		l.expect(l.curl(laptop, f.lanRouter, "http://bad.example/"), router, "the admin page")
		l.expect(l.curl(laptop, f.lanRouter, "https://bad.example/"), router, "the secure admin page")
	}
	l.AwaitLine("msg", "verdict", "source", "dns", "client", "2001:db8:1::10", "mac", "02:00:00:00:00:10")
	l.AwaitLine("msg", "verdict", "source", "proxy", "client", "192.168.1.10")

	l.expect(l.dig(laptop, "192.168.1.1", "nas.lan"), "192.168.1.5", "dnsmasq's names")
	l.expect(l.dig(laptop, "192.168.1.1", "nas"), "192.168.1.5", "a single label")
	l.expect(l.dig(laptop, "192.168.1.1", "-x", "192.168.1.5"), "nas.lan.", "a reverse name")
	l.expect(l.dig(laptop, "192.168.1.1", "secret.example", "HTTPS"), `1 . alpn="h2"`, "ECH keys")
	l.expectText(l.dig(router, netlab.Resolver4, "secret.example", "HTTPS"), "ech=")

	l.expect(l.dig(laptop, "192.168.1.1", "rumoured.example"), pageAddress, "a warning")
	for _, option := range []string{"-4", "-6"} {
		l.expectText(l.curl(laptop, "", "http://rumoured.example/", option, "-L", "-H", "Accept: text/html"), "Continue to the site")
		l.expectText(l.curl(laptop, "", "http://phishguard.internal/", option), "rumoured.example")
		l.expect(l.curl(laptop, "", "https://rumoured.example/", option), "no handshake", "a warned name over TLS")
	}
}

// sendUDP reports whether a datagram from the host was rejected. The
// internet listens on the port, so a rejection is the router's.
func (l *lab) sendUDP(host netlab.Host, address, port string) (rejected bool) {
	l.t.Helper()
	var server net.PacketConn
	l.must(internet.Do(func() (err error) {
		server, err = net.ListenPacket("udp", net.JoinHostPort(address, port))
		return err
	}))
	defer server.Close()
	go func() {
		if _, from, err := server.ReadFrom(make([]byte, 1)); err == nil {
			_, _ = server.WriteTo([]byte{1}, from)
		}
	}()
	conn := l.dial(host, "udp", address, port)
	_, _ = conn.Write([]byte{1})
	l.must(conn.SetReadDeadline(time.Now().Add(10 * time.Second)))
	_, err := conn.Read(make([]byte, 1))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		l.t.Errorf("a datagram to port %s of %s was dropped in silence", port, address)
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// rejections names what is rejected for a host, which must be the same in both families.
func (l *lab) rejections(host netlab.Host) string {
	l.t.Helper()
	var found [2]string
	for i, f := range families {
		for _, way := range []struct {
			name     string
			rejected bool
		}{
			{"quic ", l.sendUDP(host, f.site, "443")},
			{"dot ", l.curl(host, f.site, "http://dot.example:853/") == refused},
			{"doq ", l.sendUDP(host, f.site, "853")},
			{"doh ", l.curl(host, f.doh, "https://doh.example/") == refused},
			{"doh-name ", l.curl(host, f.site, "https://mozilla.cloudflare-dns.com/") != string(internet)},
			{"listed ", l.curl(host, f.listed, "http://shop.example:8000/") == refused},
		} {
			if way.rejected {
				found[i] += way.name
			}
		}
	}
	l.expect(found[1], found[0], "IPv6 against IPv4")
	return strings.TrimSpace(found[0])
}

func TestRejectionsAndTheirSwitches(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	const guests = "policies: [{name: guest, stop_bypass: false}]\nnetworks: [{clients: [192.168.20.0/24, '2001:db8:20::/64'], policy: guest}]\n"
	l.start(interceptLANs + guests)
	l.expect(l.rejections(laptop), "quic dot doq doh doh-name listed")
	l.expect(l.rejections(guest), "quic listed", "for guests")
	l.expectText(l.AwaitLine("protocol", "dot", "client", "192.168.1.10")["remedy"].(string), "Private DNS")
	l.AwaitLine("protocol", "doh", "server", netlab.DoH4)
	l.AwaitLine("msg", "verdict", "source", "firewall", "host", netlab.Listed4)
	if lines := l.Lines("protocol", "dot"); len(lines) != 1 {
		t.Errorf("one device's attempts were logged %d times", len(lines))
	}
	l.expectText(l.curl(laptop, "", "http://phishguard.internal/"), "tried to use its own encrypted DNS")
	l.expect(l.curl(laptop, "", "http://"+netlab.Listed4+"/"), blockPage, "a listed address on the web")

	for settings, want := range map[string]string{
		"reject_quic: false, reject_doh: false}":                                                         "dot doq listed",
		"reject_dot: false, reject_listed: false}":                                                       "quic doh doh-name",
		"exempt: ['02:00:00:00:00:10']}":                                                                 "",
		"}\npolicies: [{name: default, mode: monitor}]":                                                  "quic",
		"}\npolicies: [{name: default, allow: [203.0.113.64/28, '2001:db8:e::66', cloudflare-dns.com]}]": "quic dot doq doh",
	} {
		l.reload("intercept: {interfaces: [br-lan], " + settings)
		l.expect(l.rejections(laptop), want, settings)
	}
}

func TestRedirectsCanBeSwitchedOff(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.start("intercept: {interfaces: [br-lan], dns: false}")
	l.expect(l.dig(laptop, netlab.Resolver4, "bad.example"), netlab.Site4, "without dns")
	l.expect(l.curl(laptop, "", "http://bad.example/"), blockPage, "without dns")
	l.expectFiltered(guest, false)

	l.reload("intercept: {interfaces: [br-lan], web: false, first_port: 16000}\npolicies: [{name: default, block: [" + netlab.Resolver4 + "]}]")
	l.expect(l.curl(laptop, netlab.Listed4, "https://shop.example/"), internet, "an honest site that shares a phishing site's address")
	l.expect(l.curl(laptop, netlab.Listed4, "http://shop.example:8000/"), refused, "that address's other ports")
	l.expect(l.curl(laptop, netlab.Resolver4, "https://shop.example/"), refused, "an address that the admin blocks")
	l.expect(l.dig(laptop, netlab.Resolver4, "bad.example"), blocked, "without web")
	l.expect(l.curl(laptop, netlab.Site4, "http://bad.example/"), internet, "without web")

	l.reload("intercept: {interfaces: [br-lan, br-guest], exempt: [192.168.20.0/24, '2001:db8:20::10', '02:00:00:00:00:66']}")
	l.expectFiltered(laptop, true)
	l.expectFiltered(guest, false)
	l.expectFiltered(camera, false)
	l.expect(l.dig(camera, "192.168.1.1", "bad.example"), netlab.Site4, "an exempt device asks the router")

	l.reload("intercept: {interfaces: [br-lan], exempt_destinations: [203.0.113.0/24, '2001:db8:e::/64']}")
	l.expectFiltered(laptop, false)

	l.reload("")
	l.expect(l.nft("list", "ruleset"), "", "without interfaces")
}

func TestAnOverrideLiftsARejection(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.start(interceptLANs + "log: {mask_clients: true}")
	l.expect(l.curl(laptop, netlab.Listed4, "http://shop.example:8000/"), refused)
	for _, f := range families {
		if output, status := l.phishguard("allow", f.listed); status != 0 {
			t.Fatal(output)
		}
		testkit.Eventually(t, "the override", func() bool { return l.curl(laptop, f.listed, "http://shop.example:8000/") == string(internet) })
	}
	l.phishguard("allow", netlab.DoH4)
	testkit.Eventually(t, "an allowed DoH service", func() bool { return l.curl(laptop, netlab.DoH4, "https://doh.example/") == string(internet) })
	l.expect(l.curl(laptop, netlab.Site4, "http://dot.example:853/"), refused, "DoT to another address")
	l.AwaitLine("protocol", "dot", "client", "192.168.1.0/24")
	l.phishguard("pause", "--for", "1m")
	testkit.Eventually(t, "DoT in a pause", func() bool { return l.curl(laptop, netlab.Site4, "http://dot.example:853/") == string(internet) })
}

func TestInterfacesThatComeAndChange(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.must(router.IP("link set br-lan down", "addr flush dev br-lan", "link set br-lan name later", "route del default", "route del ::/0"))
	l.start("intercept: {interfaces: [br-lan]}")
	l.expectText(l.curl(router, "", "http://127.0.0.1:8053/healthz"), "there is no interface br-lan")

	l.must(router.IP("link set later name br-lan", "link set br-lan up", "addr add 192.168.1.1/24 dev br-lan", "addr add 2001:db8:1::1/64 dev br-lan"))
	testkit.Eventually(t, "the pages, without a default route", func() bool {
		return strings.Contains(l.curl(laptop, "", "http://phishguard.internal/", "-4", "--max-time", "2"), "Recently stopped")
	})
	l.must(router.IP("route add default via 192.168.0.1", "route add default via 2001:db8:f::1"))
	l.awaitFiltered(laptop)
	l.expectFiltered(laptop, true)

	// The provider hands out another prefix.
	l.must(router.IP("addr add 2001:db8:2::1/64 dev br-lan", "addr del 2001:db8:1::1/64 dev br-lan"))
	l.must(laptop.IP("addr del 2001:db8:1::10/64 dev eth0", "addr add 2001:db8:2::10/64 dev eth0", "route replace default via 2001:db8:2::1"))
	testkit.Eventually(t, "the new prefix", func() bool { return l.dig(laptop, netlab.Resolver6, "bad.example") == blocked })
	l.expectFiltered(laptop, true)
}
