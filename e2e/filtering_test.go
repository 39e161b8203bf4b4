package e2e

import (
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"phishguard/internal/testkit"
)

func TestDNSAnswers(t *testing.T) {
	o := startOffice(t, "")
	laptop := o.device("127.0.0.1")
	for range 2 { // the second time from the cache
		laptop.expectAnswers(map[string]string{
			"shop.example": siteAddress, "bad.example": "NXDOMAIN", "WWW.Bad.Example": "NXDOMAIN",
			"alias.example": "NXDOMAIN", "hosted.example": "NXDOMAIN", "rumoured.example": pageAddress,
		})
	}
	if got := laptop.resolve(lookalike); got != "NXDOMAIN" && got != pageAddress {
		t.Errorf("on the default thresholds, %s got %s", lookalike, got)
	}
	for name, want := range map[string]int{"shop.example": 1, "www.bad.example": 0, lookalike: 0} {
		if got := o.upstream.Queries(name); got != want {
			t.Errorf("the upstream was asked %d times for %s, want %d", got, name, want)
		}
	}
	for name, reason := range map[string]string{
		"bad.example": "listed as phishing in phish", "alias.example": "leads to bad.example", lookalike: "imitates paypal.com",
	} {
		expectTexts(t, laptop.query("tcp", name, dns.TypeA).IsEdns0().String(), "EDE", reason)
	}
	blocked := laptop.query("udp", "bad.example", dns.TypeHTTPS)
	if blocked.Rcode != dns.RcodeNameError || len(blocked.Ns) != 1 || blocked.Ns[0].Header().Ttl > 10 {
		t.Errorf("a block needs NXDOMAIN and a short-lived SOA:\n%s", blocked)
	}
	if got := summarise(laptop.query("udp", "rumoured.example", dns.TypeHTTPS)); got != "NOERROR" {
		t.Errorf("a warned name's HTTPS record is %s, want no data", got)
	}
}

func TestProxyAnswers(t *testing.T) {
	o := startOffice(t, "")
	laptop := o.device("127.0.0.1")
	laptop.navigate(o.proxy, o.urlOf("bad.web.example", "/")).expect(t, http.StatusForbidden, "<h1>This site was blocked", "Listed as phishing in phish")
	laptop.navigate(o.proxy, o.urlOf("forms.web.example", "/evil")).expect(t, http.StatusForbidden, "/evil")
	laptop.navigate(o.proxy, o.urlOf(lookalike, "/")).expect(t, http.StatusForbidden, "look like <strong>paypal.com")
	laptop.navigate(o.proxy, o.urlOf("inside.example", "/")).expect(t, http.StatusForbidden)
	image := laptop.send(o.proxy, o.urlOf("bad.web.example", "/"), "", "Accept: text/html", "Sec-Fetch-Dest: image")
	if image.expect(t, http.StatusForbidden, "listed as phishing"); strings.Contains(image.body, "<") {
		t.Errorf("only a navigation gets a page, but an image got %s", image.body)
	}
	if hits := o.originHits.Load(); hits != 0 {
		t.Errorf("the origin was contacted %d times for stopped requests", hits)
	}
	laptop.navigate(o.proxy, o.urlOf("forms.web.example", "/survey?a=1")).expect(t, http.StatusOK, "origin served /survey?a=1")
}

func TestWithDigAndCurl(t *testing.T) {
	curl := testkit.Program(t, "curl")
	o := startOffice(t, "")
	host, port, _ := net.SplitHostPort(o.dns)
	expectTexts(t, testkit.Run(t, "dig", "@"+host, "-p", port, "bad.example"), "NXDOMAIN", "listed as phishing in phish")
	expectTexts(t, testkit.Run(t, "dig", "@"+host, "-p", port, lookalike), "imitates paypal.com")

	throughProxy := func(arguments ...string) string {
		output, _ := exec.Command(curl, append([]string{"-isS", "--noproxy", "", "-x", "http://" + o.proxy}, arguments...)...).CombinedOutput()
		return string(output)
	}
	expectTexts(t, throughProxy("http://"+lookalike+"/"), "403", "imitates paypal.com")
	expectTexts(t, throughProxy("--proxytunnel", o.urlOf("shop.web.example", "/tunnelled")), "origin served /tunnelled")
	expectTexts(t, throughProxy("--proxytunnel", o.urlOf("bad.web.example", "/")), "403", "listed as phishing in phish")
}

func TestEachNetworkGetsItsOwnVerdict(t *testing.T) {
	o := startOffice(t, `
policies:
  - {name: strict, block: [shop.example, shop.web.example]}
  - {name: trial, mode: monitor}
networks:
  - {name: kiosks, clients: [127.0.1.0/24], policy: strict}
  - {name: testers, clients: [127.0.1.7], policy: trial}
`)
	laptop, kiosk, tester := o.device("127.0.0.1"), o.device("127.0.1.2"), o.device("127.0.1.7")
	for range 2 {
		laptop.expectAnswers(map[string]string{"shop.example": siteAddress, "alias.example": "NXDOMAIN"})
		kiosk.expectAnswers(map[string]string{"shop.example": "NXDOMAIN", "alias.example": "NXDOMAIN"})
		tester.expectAnswers(map[string]string{"shop.example": siteAddress, "alias.example": siteAddress, "bad.example": siteAddress})
		laptop.navigate(o.proxy, o.urlOf("shop.web.example", "/")).expect(t, http.StatusOK)
		kiosk.navigate(o.proxy, o.urlOf("shop.web.example", "/")).expect(t, http.StatusForbidden, "policy strict")
		tester.navigate(o.proxy, o.urlOf("bad.web.example", "/")).expect(t, http.StatusOK)
	}
	o.AwaitLine("action", "block", "mode", "monitor", "host", "bad.example", "client", "127.0.1.7")
}

func TestLogAndMetrics(t *testing.T) {
	o := startOffice(t, "")
	laptop := o.device("127.0.0.1")
	laptop.resolve("shop.example")
	laptop.resolve("bad.example")
	laptop.navigate(o.proxy, o.urlOf("rumoured.web.example", "/login?email=victim@mail.example"))

	o.AwaitLine("action", "warn", "source", "proxy", "url", o.urlOf("rumoured.web.example", "/login"))
	o.AwaitLine("action", "block", "source", "dns", "host", "bad.example", "client", "127.0.0.1", "policy", "default",
		"kind", "list", "reason", "listed as phishing in phish")
	if lines := o.Lines("msg", "verdict"); len(lines) != 2 || strings.Contains(o.Log(), "victim") || strings.Contains(o.Log(), "shop.example") {
		t.Errorf("want one line for each stop, with no query and nothing that was allowed:\n%s", o.Log())
	}

	metrics := o.adminPage("/metrics")
	expectTexts(t, metrics, `phishguard_verdicts_total{action="block",cause="list",source="dns"} 1`,
		`phishguard_verdicts_total{action="warn",cause="list",source="proxy"} 1`,
		`phishguard_list_entries{list="phish"} 4`, `phishguard_list_age_seconds{list="phish"}`, "phishguard_model_age_seconds",
		"phishguard_dns_queries_total", "phishguard_dns_cache_", "phishguard_dns_upstream_", "_seconds_bucket")
	for line := range strings.Lines(metrics) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "phishguard_") {
			t.Errorf("a metric lacks the prefix: %s", line)
		}
	}
	expectTexts(t, o.adminPage("/healthz"), "ok")
}

func TestDamagedInputStopsNothing(t *testing.T) {
	o := startOffice(t, "")
	for _, garbage := range []string{
		"\x00", "\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00", "\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\xc0\x0c\x00\x01\x00\x01",
		"GET http://[ HTTP/1.1\r\n\r\n", "CONNECT : HTTP/1.1\r\n\r\n", "GET / HTTP/1.0\r\n\r\n", "OPTIONS * HTTP/1.1\r\nHost: \r\n\r\n",
		strings.Repeat("\xff", 5000),
	} {
		for _, target := range [][2]string{{"udp", o.dns}, {"tcp", o.dns}, {"tcp", o.proxy}, {"tcp", o.pages}, {"tcp", o.admin}} {
			conn, err := net.Dial(target[0], target[1])
			if err != nil {
				t.Fatal(err)
			}
			_, _ = conn.Write([]byte(garbage))
			conn.Close()
		}
	}
	laptop := o.device("127.0.0.1")
	laptop.expectAnswers(map[string]string{"shop.example": siteAddress, "bad.example": "NXDOMAIN"})
	laptop.navigate(o.proxy, o.urlOf("shop.web.example", "/")).expect(t, http.StatusOK)
	if status := o.Stop(); status != 0 || strings.Contains(o.Log(), "panic") {
		t.Errorf("exit status %d, or a panic in the log", status)
	}
}
