package proxy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// way is one of the ways in which an HTTP request can reach the gateway.
type way struct {
	name, scheme string
	door         entrance
	http2        bool
}

// eachWay runs test once for every way, on a gateway that inspects.
func eachWay(t *testing.T, test func(t *testing.T, g *rig, client *http.Client, way way)) {
	t.Helper()
	for _, way := range []way{
		{"explicit", "http", explicit, false},
		{"transparent", "http", transparent, false},
		{"inspected HTTP1", "https", explicit, false},
		{"inspected HTTP2", "https", explicit, true},
		{"transparent inspected", "https", transparent, true},
	} {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			g := newRig(t, "inspect_https: true")
			test(t, g, g.client(way.door, way.http2), way)
		})
	}
}

func (w way) url(path string) string { return w.scheme + "://shop.example" + path }

func (g *rig) continueTo(name domain.Name) {
	client, _ := g.options.Engine.Admit(addrPortOf(g.open(explicit).LocalAddr()).Addr(), "")
	g.options.Engine.Continue(client, weburl.Host{Name: name})
}

func TestVerdictsOnRequests(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		for address, reason := range map[string]string{
			"listed.example/":                     "listed as phishing in bad",
			"WWW.Listed.Example./x":               "listed as phishing in bad",
			"warned.example/":                     "listed in doubtful",
			"forms.example/phish":                 "a page that is listed in urls",
			"forms.example/a/../%70hish":          "a page that is listed in urls",
			"alias-of-listed.example.test/":       "leads to listed.example",
			"badaddress.example/":                 "leads to " + listedAddr,
			string(policy.BlockTestName) + "/any": "test name",
		} {
			get(client, way.scheme+"://"+address).want(t, http.StatusForbidden, reason)
		}
		g.wantDials()
		if _, lookups := g.contacts(); slices.Contains(lookups, "listed.example") || slices.Contains(lookups, "warned.example") {
			t.Errorf("a stopped name was resolved: %v", lookups)
		}
		if got := g.metric("verdicts_total", "proxy"); got != 8 {
			t.Errorf("8 requests made %d verdicts", got)
		}
		get(client, way.scheme+"://forms.example/survey").want(t, http.StatusOK, "forms.example/survey")
		get(client, way.scheme+"://listed.example/", "Accept", "text/html").want(t, http.StatusForbidden, "<html")
	})
}

func TestContinueLiftsOnlyAWarning(t *testing.T) {
	eachWay(t, func(t *testing.T, g *rig, client *http.Client, way way) {
		get(client, way.scheme+"://warned.example/").want(t, http.StatusForbidden, "To continue")
		g.continueTo("warned.example")
		g.continueTo("listed.example")
		get(client, way.scheme+"://warned.example/").want(t, http.StatusOK, "origin")
		get(client, way.scheme+"://listed.example/").want(t, http.StatusForbidden, "listed")
		g.point("warned.example", listedAddr)
		get(client, way.scheme+"://warned.example/").want(t, http.StatusForbidden, listedAddr)
	})
}

func TestClassifierStopsAnUnlistedName(t *testing.T) {
	g := newRig(t, "")
	cfg := g.config("", "")
	cfg.Policies[0].WarnAt = 0.001
	g.load(cfg)
	g.open(explicit).get("http://paypa1-login.example/", "x").want(t, http.StatusForbidden, "paypal.com")
	g.open(explicit).connect("paypa1-login.example:443").want(t, http.StatusForbidden, "paypal.com")
	g.wantDials()
}

func TestMonitorModeLogsAndLetsThrough(t *testing.T) {
	g := newRig(t, "mode: monitor")
	client := g.client(explicit, false)
	get(client, "http://listed.example/page?victim=ann@example.org").want(t, http.StatusOK, "origin")
	get(client, "https://listed.example/").want(t, http.StatusOK, "origin")
	get(client, "http://inside.example/").want(t, http.StatusForbidden, "allow_destinations")
	g.awaitLog("url=http://listed.example/page ")
	if got := g.metric("monitored_total"); got != 2 || strings.Contains(g.logged(), "victim") {
		t.Errorf("%d monitored, and the log says:\n%s", got, g.logged())
	}
}

func TestTargetGoesOnAsItCame(t *testing.T) {
	g := newRig(t, "")
	g.serveWeb(goodAddr, http.HandlerFunc(describeRequest))
	conn := g.open(explicit)
	for _, target := range []string{"/a|b{c}^/%7e%2F?x=a|b;c&&d=%zz", "/../a//b/./", "//double", "/?", "/caf\xc3\xa9"} {
		if got := conn.get("http://Shop.example"+target, "ignored.example").want(t, http.StatusOK, "").text; got != "origin HTTP/1.1 Shop.example"+target {
			t.Errorf("%q arrived as %q", target, got)
		}
	}
	conn.get("http://shop.example?q", "x").want(t, http.StatusOK, "shop.example/?q")
	conn.get("http://shop.example@listed.example/", "shop.example").want(t, http.StatusForbidden, "listed")
	conn.get("http://forms.example/phish#x", "x").want(t, http.StatusForbidden, "listed")
	conn.get("https://shop.example/x", "x").want(t, http.StatusOK, "shop.example/x")
}

func TestRequestsThatCannotBeServed(t *testing.T) {
	g := newRig(t, "")
	const ending = " HTTP/1.1\r\nHost: shop.example\r\n"
	for head, status := range map[string]int{
		"GET /relative" + ending:                  http.StatusBadRequest,
		"GET http:/phish" + ending:                http.StatusBadRequest,
		"GET ftp://shop.example/" + ending:        http.StatusBadRequest,
		"GET http://shop.example:99999/" + ending: http.StatusBadRequest,
		"GET http://a..example/" + ending:         http.StatusBadRequest,
		"GET http://shop.example:25/" + ending:    http.StatusForbidden,
		"GET https://shop.example:8443/" + ending: http.StatusForbidden,
		"GET http://missing.example/" + ending:    http.StatusBadGateway,
		"CONNECT shop.example:22" + ending:        http.StatusForbidden,
		"CONNECT missing.example:443" + ending:    http.StatusBadGateway,
		"CONNECT /rpc" + ending:                   http.StatusBadRequest,
		"\x16\x03\x01 junk\r\n":                   http.StatusBadRequest,
		"GET http://shop.example/" + ending + "X: " + strings.Repeat("x", 200<<10) + "\r\n": http.StatusRequestHeaderFieldsTooLarge,
	} {
		if got := g.open(explicit).send(head + "\r\n").reply(); got.StatusCode != status {
			t.Errorf("%.50q got %d %q, want %d", head, got.StatusCode, got.text, status)
		}
	}
	g.wantDials()
	g.open(explicit).get("http://down.example/", "x").want(t, http.StatusBadGateway, "could not be reached")
	g.open(explicit).connect("down.example:443").want(t, http.StatusBadGateway, "could not be reached")
}

func TestAmbiguousFramingIsRefused(t *testing.T) {
	const smuggled = "0\r\n\r\nGET http://shop.example/smuggled HTTP/1.1\r\nHost: shop.example\r\n\r\n"
	for name, framing := range map[string]string{
		"length and chunked":  "HTTP/1.1\r\nContent-Length: 70\r\nTransfer-Encoding: chunked",
		"chunked and length":  "HTTP/1.1\r\ntransfer-encoding: chunked\r\ncontent-length: 5",
		"two lengths":         "HTTP/1.1\r\nContent-Length: 5\r\nContent-Length: 70",
		"signed length":       "HTTP/1.1\r\nContent-Length: +5",
		"unknown coding":      "HTTP/1.1\r\nTransfer-Encoding: xchunked",
		"two codings":         "HTTP/1.1\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: identity",
		"space before colon":  "HTTP/1.1\r\nTransfer-Encoding : chunked",
		"chunked in HTTP/1.0": "HTTP/1.0\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked",
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, "inspect_https: true")
			used := g.open(explicit)
			used.get("http://listed.example/", "x")
			for _, conn := range []*wire{g.open(explicit), used, g.connected("shop.example:443").secure(g.trust("shop.example"))} {
				got := conn.send("POST http://shop.example/ " + framing + "\r\nHost: shop.example\r\n\r\n" + smuggled).reply()
				if got.StatusCode != http.StatusBadRequest && got.StatusCode != http.StatusNotImplemented {
					t.Fatalf("got %d %q", got.StatusCode, got.text)
				}
				_ = conn.expectEnd(t)
			}
			g.wantDials()
		})
	}
}

func TestPipelinedRequests(t *testing.T) {
	g := newRig(t, "")
	request := func(path, more string) string {
		return fmt.Sprintf("POST http://shop.example%s HTTP/1.1\r\nHost: shop.example\r\n%s", path, more)
	}
	const chunked = "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"
	conn := g.open(explicit)
	conn.send(request("/1", chunked)).reply().want(t, http.StatusOK, "/1")
	conn.send(request("/2", chunked) + request("/3", "Content-Length: 1\r\n\r\nx") + request("/4", "Content-Length: 3\r\n"+chunked) + request("/5", "\r\n"))
	conn.reply().want(t, http.StatusOK, "/2")
	conn.reply().want(t, http.StatusOK, "/3")
	conn.reply().want(t, http.StatusBadRequest, "")
	_ = conn.expectEnd(t)
}

func TestHopByHopHeadersGo(t *testing.T) {
	g := newRig(t, "")
	arrived := make(chan http.Header, 1)
	g.serveRaw(goodAddr+":80", func(w *wire) {
		arrived <- w.request().Header
		w.send("HTTP/1.1 200 OK\r\nConnection: close, X-Back\r\nX-Back: 1\r\nKeep-Alive: timeout=5\r\nUpgrade: h2\r\nProxy-Authenticate: Basic\r\n" +
			"Alt-Svc: clear\r\nSet-Cookie: a\r\nSet-Cookie: b\r\nDate: then\r\nContent-Encoding: gzip\r\nContent-Length: 6\r\n\r\n<html>")
	})
	got := g.open(explicit).send("GET http://shop.example/ HTTP/1.1\r\nHost: shop.example\r\nConnection: x-hop, TE, Upgrade\r\nX-Hop: 1\r\n"+
		"Keep-Alive: 1\r\nTE: gzip\r\nUpgrade: h2c\r\nProxy-Connection: keep-alive\r\nProxy-Authorization: secret\r\nAccept-Encoding: br\r\n\r\n").
		reply().want(t, http.StatusOK, "<html>")
	if sent := fmt.Sprint(<-arrived); sent != "map[Accept-Encoding:[br]]" {
		t.Errorf("the origin got %s", sent)
	}
	if back := fmt.Sprint(got.Header); got.Close || back != "map[Alt-Svc:[clear] Content-Encoding:[gzip] Content-Length:[6] Date:[then] Set-Cookie:[a b]]" {
		t.Errorf("the client got %s, close %v", back, got.Close)
	}
}

func TestProxyVariablesAreIgnored(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, "http://127.0.0.1:1")
	}
	g := newRig(t, "")
	get(g.client(explicit, false), "http://shop.example/").want(t, http.StatusOK, "origin")
	get(g.client(explicit, false), "https://shop.example/").want(t, http.StatusOK, "origin")
	g.wantDials(goodAddr+":80", goodAddr+":443")
}

func TestKeptConnectionsCarryNoPermission(t *testing.T) {
	g := newRig(t, "")
	g.serveWeb("10.0.0.5", g.mux)
	g.load(g.config("", "allow_destinations: [10.0.0.0/24]"))
	conn := g.open(explicit)
	for range 3 {
		conn.get("http://shop.example/", "x").want(t, http.StatusOK, "origin")
		conn.get("http://inside.example/", "x").want(t, http.StatusOK, "origin")
	}
	g.wantDials(goodAddr+":80", "10.0.0.5:80")

	g.load(g.config("", ""))
	conn.get("http://inside.example/", "x").want(t, http.StatusForbidden, "allow_destinations")
	g.point("inside.example", otherAddr)
	conn.get("http://inside.example/", "x").want(t, http.StatusOK, "the other server")
	g.openFrom("127.0.0.2", explicit).get("http://shop.example/", "x").want(t, http.StatusForbidden, "policy strict")
	// Nor does one client get another's connection, which may be signed in.
	g.openFrom("127.0.0.3", explicit).get("http://shop.example/", "x").want(t, http.StatusOK, "origin")
	g.wantDials(goodAddr+":80", "10.0.0.5:80", otherAddr+":80", goodAddr+":80")
}

func TestARequestLineThatLeavesOneByteOfTheBufferFree(t *testing.T) {
	g := newRig(t, "")
	request := "GET http://shop.example/" + strings.Repeat("a", 5000) + " HTTP/1.1\r\nHost: x\r\n\r\n"
	conn := g.open(explicit).send(request[:4095])
	time.Sleep(50 * time.Millisecond) // for the first part to be read alone
	conn.send(request[4095:]).reply().want(t, http.StatusOK, "origin")
}
