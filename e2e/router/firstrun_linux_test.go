package router

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"phishguard/internal/testkit"
	"phishguard/internal/testkit/browser"
	"phishguard/internal/testkit/netlab"
)

// useMocks replaces the default upstreams and feeds of a config that init wrote.
func useMocks(l *lab) []string {
	return []string{"PHISHGUARD_DNS_UPSTREAMS=" + netlab.Resolver4, "PHISHGUARD_STATE_DIR=" + filepath.Join(l.dir, "state"),
		"PHISHGUARD_LISTS=[{name: phish, source: " + filepath.Join(l.dir, "phish.txt") + "}, {name: feed, source: 'http://feeds.example/feed'}]"}
}

// follow does on a host what the guides say: init, start, doctor.
func (l *lab) follow(host netlab.Host, initArguments ...string) (said string) {
	l.t.Helper()
	l.feed.Store(new("worse.example\n"))
	l.config = filepath.Join(l.dir, "etc", "phishguard.yaml")
	command := append(append([]string{"env"}, useMocks(l)...), testkit.Binary(l.t), "--config", l.config)
	said, _ = l.run(host, append(append(command, "init"), initArguments...)...)
	if again, status := l.run(host, append(command, "init", "office", "--interface", "lo")...); status == 0 {
		l.t.Errorf("init replaced the config: %s", again)
	}
	l.Daemon = testkit.StartCommand(l.t, host.Command(append(command, "serve")...))
	var findings string
	defer func() { l.t.Log(said, findings) }()
	testkit.Eventually(l.t, "a clean bill of health", func() bool {
		var status int
		findings, status = l.run(host, append(command, "doctor")...)
		return status == 0 && !strings.Contains(findings, "warn ")
	})
	l.expectText(findings, "running", "udp://"+netlab.Resolver4+" answers", "feed can be fetched", "clock")
	return said
}

func TestTheRouterGuide(t *testing.T) {
	testkit.Program(t, "chromium")
	l := newLab(t)
	if l == nil {
		return
	}
	l.nft("-f", "testdata/zones.nft")
	l.must(router.IP("link set vpn down", "addr flush dev vpn"))
	l.expectText(l.follow(router), "router config", "It intercepts br-lan, br-guest")
	l.expectFiltered(laptop, true)
	l.expect(l.rejections(guest), "quic listed", "under the guest preset")

	b := browser.Start(t)
	b.Open("http://phishguard.internal/")
	b.AwaitText("This device is protected")
	b.Screenshot("protected")
	b.Open("http://block.phishguard.internal/")
	b.AwaitText("built-in test name")
	b.Open("http://warn.phishguard.internal/")
	b.AwaitText("I know and trust this site")
}

func TestContinueInABrowser(t *testing.T) {
	testkit.Program(t, "chromium")
	l := newLab(t)
	if l == nil {
		return
	}
	l.nft("-f", "testdata/zones.nft")
	l.start(interceptLANs)
	for _, version := range []string{"ipv4", "ipv6"} {
		l.nft("flush chain inet fw4 dstnat; add rule inet fw4 dstnat iifname br-lan meta nfproto != " + version + " tcp dport { 80, 443 } drop")
		b := browser.Start(t, "ignore-certificate-errors")
		b.Open("https://shop.example/")
		b.AwaitText("internet")
		b.Open("http://" + version + ".rumoured.example/")
		b.Click("summary")
		b.Click("button")
		b.AwaitText("internet")
		b.Open("https://" + version + ".rumoured.example/")
		b.AwaitText("internet")
	}
	l.AwaitLine("action", "continue", "client", "192.168.1.10")
	l.AwaitLine("action", "continue", "client", "2001:db8:1::10")
}

func TestTheHomeGuide(t *testing.T) {
	testkit.Program(t, "chromium")
	l := newLab(t)
	if l == nil {
		return
	}
	// The guest's network has no other host, so its machine can be the box beside the router.
	const box = "192.168.20.10"
	l.expectText(l.follow(guest), "home config", "reserve "+box)
	l.expect(l.dig(laptop, box, "bad.example"), blocked)
	l.expect(l.dig(laptop, box, "nas.lan"), "192.168.1.5")

	b := browser.Start(t)
	b.Open("http://" + box + "/")
	l.expectText(b.AwaitText("This device is not protected"), "Most likely: the router's own IPv6 DNS", "a second DNS server", "secure DNS")
	b.Screenshot("unprotected")

	testkit.UseResolver(t, box)
	b = browser.Start(t)
	b.Open("http://phishguard.internal/")
	b.AwaitText("This device is protected")
}

func TestFirewallShowAppliesNothing(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.configure(interceptLANs)
	rules, status := l.phishguard("firewall", "show")
	if l.expectText(rules, "table inet phishguard", `"br-guest", "br-lan"`, `"wan"`, netlab.Listed6); status != 0 {
		t.Errorf("the status is %d", status)
	}
	l.nft("--check", "-f", testkit.WriteFile(t, l.dir, "shown.nft", rules))
	l.expect(l.nft("list", "ruleset"), "")
	if _, err := os.Stat(filepath.Join(l.dir, "state")); err == nil {
		t.Error("it wrote to state_dir")
	}
}

func TestDoctorGivesRemedies(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.must(router.Set("ipv4/ip_forward=0"))
	l.write("dns: {upstreams: ['tcp://" + netlab.Resolver4 + ":54']}\nadmin: {listen: ['127.0.0.1:8000']}\n" +
		"lists: [{name: feed, source: 'http://" + netlab.Site4 + ":81/secret-key'}]\nintercept: {interfaces: [eth7, wan]}")
	output, status := l.phishguard("doctor")
	l.expectText(output, "not running", "127.0.0.1:8000 (admin.listen) is taken", "FAIL  upstreams", "port 54", "not downloaded yet",
		"feed: dial", "there is no eth7", "wan leads to the internet", "ip_forward=1")
	if status != 1 || strings.Contains(output, "secret-key") {
		t.Errorf("the status is %d after:\n%s", status, output)
	}
}
