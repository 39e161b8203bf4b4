package proxy

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"phishguard/internal/testkit"
)

func TestRedirectedByNftables(t *testing.T) {
	testkit.Program(t, "nft")
	if !testkit.Isolate(t) {
		return
	}
	const otherAddr6 = "2001:db8::20"
	g := newRig(t, "")
	g.network.aimOf = originalDestination
	g.serveWeb("["+otherAddr6+"]", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "over IPv6") }))
	cfg := g.config("", "")
	cfg.Proxy.TransparentListen = []netip.AddrPort{netip.MustParseAddrPort("[::]:3129")}
	g.load(cfg)
	testkit.Run(t, "ip", "route", "add", "203.0.113.0/24", "dev", "lo", "src", "127.0.0.1")
	testkit.Run(t, "ip", "route", "add", "2001:db8::/32", "dev", "lo")
	testkit.Run(t, "nft", "table inet test { chain out { type nat hook output priority -100; tcp dport { 80, 443 } redirect to :3129; }; }")
	dial := func(address string) *wire {
		conn := must(net.Dial("tcp", address))
		t.Cleanup(func() { conn.Close() })
		return newWire(conn)
	}

	for aim, text := range map[string]string{otherAddr: "the other server", "[" + otherAddr6 + "]": "over IPv6"} {
		dial(aim+":80").send("GET / HTTP/1.0\r\n\r\n").reply().want(t, http.StatusOK, text)
		dial(aim+":80").get("/", "shop.example").want(t, http.StatusOK, "origin")
		dial(aim+":80").get("/", "listed.example").want(t, http.StatusForbidden, "listed")
		dial(aim+":443").secure(g.trust("missing.example")).get("/", "x").want(t, http.StatusOK, text)
		dial(aim+":443").secure(g.trust("listed.example")).get("/", "x").want(t, 0, "access denied")
	}
	for _, listener := range []string{"127.0.0.1:3129", "[::1]:3129"} {
		if conn, err := net.Dial("tcp", listener); err == nil { // the reset may come that soon
			_ = newWire(conn).expectEnd(t)
			conn.Close()
		}
	}
	testkit.Eventually(t, "both direct connections to be refused", func() bool { return g.metric("proxy_failures_total", "loop") == 2 })
}
