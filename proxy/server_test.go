package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/listen"
	"phishguard/internal/testkit"
)

func TestAReloadKeepsConnectionsAndABadOneChangesNothing(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", echo)
	tunnel, kept := g.connected("shop.example:443"), g.open(explicit)

	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	bad := g.config("inspect_https: true", "connect_ports: [1]")
	bad.Pages.TLSListen = []netip.AddrPort{addrPortOf(taken.Addr())}
	var change listen.Change
	if err := g.Prepare(&change, bad); err == nil || !strings.HasPrefix(err.Error(), "pages.tls_listen: ") {
		t.Fatalf("got %v", err)
	}
	if change.Abort(); g.Certificate() != nil {
		t.Error("a reload that failed made a CA")
	}
	g.connected("shop.example:443")

	old := g.doors[explicit]
	g.doors[explicit] = testkit.FreeAddress(t)
	g.load(g.config("", ""))
	tunnel.send("x").expect(t, "x")
	kept.get("http://shop.example/", "x").want(t, http.StatusOK, "origin")
	g.connected("shop.example:443")
	if _, err := net.Dial("tcp", old); err == nil {
		t.Error("the old listener is still open")
	}
}

func TestShutdownDrainsRequestsAndThenClosesTunnels(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", echo)
	begun, finish, stopped := make(chan bool), make(chan bool), make(chan error)
	g.mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) { begun <- true; <-finish; fmt.Fprint(w, "done") })
	tunnel := g.connected("shop.example:443")
	slow := g.open(explicit).send("GET http://shop.example/slow HTTP/1.1\r\nHost: x\r\n\r\n")
	<-begun
	go func() { stopped <- g.Shutdown(context.Background()) }()
	<-g.handoff.closed
	tunnel.send("x").expect(t, "x")
	close(finish)
	slow.reply().want(t, http.StatusOK, "done")
	if err := <-stopped; err != nil {
		t.Error(err)
	}
	_ = tunnel.expectEnd(t)
}

// strangers serves nobody who is not named in a network.
type strangers struct{}

func (strangers) Serves(netip.Addr) bool    { return false }
func (strangers) MAC(netip.Addr) config.MAC { return config.MAC{} }

func TestItIsNeverAnOpenProxy(t *testing.T) {
	g := newRigAmong(t, strangers{}, "")
	g.serveWeb(otherAddr, g.mux)
	for door := range entrances {
		if conn, err := net.Dial("tcp", g.doors[door]); err == nil { // the reset may come that soon
			_ = newWire(conn).send("GET http://other.example/ HTTP/1.1\r\nHost: other.example\r\n\r\n").expectEnd(t)
			conn.Close()
		}
	}
	g.wantDials()
	named := g.openFrom("127.0.0.2", explicit)
	named.get("http://other.example/", "x").want(t, http.StatusOK, "origin")
	cfg := g.config("", "")
	cfg.Networks = nil
	g.load(cfg)
	named.get("http://other.example/", "x").want(t, http.StatusForbidden, "does not serve")
}

func TestOneClientCannotTakeEveryPlace(t *testing.T) {
	g := newRig(t, "")
	cfg := g.config("", "")
	cfg.Proxy.MaxConnections = 20
	g.load(cfg)
	var held []*wire
	for conn := g.open(explicit); conn.get("http://shop.example/", "x").err == nil; conn = g.open(explicit) {
		held = append(held, conn)
	}
	if problems := g.Problems(); len(held) != 16 || len(problems) != 1 || !strings.Contains(problems[0], "max_connections") {
		t.Fatalf("one client got %d of 20 places, and the problems are %q", len(held), problems)
	}
	g.openFrom("127.0.0.3", explicit).get("http://shop.example/", "x").want(t, http.StatusOK, "origin")
	for _, conn := range held {
		conn.Close()
	}
	testkit.Eventually(t, "the places to be freed", func() bool { return g.clients.count() == 1 })
	g.open(explicit).get("http://shop.example/", "x").want(t, http.StatusOK, "origin")
}
