package proxy

import (
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"phishguard/internal/testkit"
)

// helloFor returns the record that a TLS client sends first.
func helloFor(name string) string {
	client, server := net.Pipe()
	defer server.Close()
	go func() { _ = tls.Client(client, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake() }()
	buffer := make([]byte, 4096)
	return string(buffer[:must(server.Read(buffer))])
}

// inRecordsOf cuts a hello into records that hold size bytes each.
func inRecordsOf(size int, hello string) (records []string) {
	for piece := range slices.Chunk([]byte(hello[5:]), size) {
		records = append(records, string(append(binary.BigEndian.AppendUint16([]byte(hello[:3]), uint16(len(piece))), piece...)))
	}
	return records
}

func TestConnectIsATunnelByDefault(t *testing.T) {
	g := newRig(t, "")
	got := get(g.client(explicit, true), "https://forms.example/phish").want(t, http.StatusOK, "origin HTTP/2.0")
	if g.wasInspected(got) || g.Certificate() != nil || g.metric("verdicts_total", "proxy", "allow") != 1 {
		t.Error("want one allowed tunnel, and no CA")
	}
}

func TestAStoppedConnectIsRefused(t *testing.T) {
	g := newRig(t, "")
	for _, target := range []string{"listed.example", "warned.example", "alias-of-listed.example.test", "badaddress.example", listedAddr, "0xcb007142"} {
		conn := g.open(explicit)
		conn.connect(target+":443").want(t, http.StatusForbidden, "listed")
		_ = conn.expectEnd(t)
	}
	g.wantDials()
	g.awaitNoConnections()
	if got := g.metric("verdicts_total", "proxy"); got != 6 {
		t.Errorf("6 requests made %d verdicts", got)
	}
}

func TestTheNameInsideATunnelIsJudged(t *testing.T) {
	hello := helloFor("listed.example")
	for name, pieces := range map[string][]string{
		"whole":          {hello},
		"in packets":     {hello[:1], hello[1:4], hello[4:6], hello[6:100], hello[100:]},
		"in records":     inRecordsOf(500, hello),
		"a byte each":    {strings.Join(inRecordsOf(1, hello), "")},
		"with a dot":     {strings.Replace(helloFor("listed.examplex"), "listed.examplex", "LISTED.example.", 1)},
		"as a Host":      {"GET / HTTP/1.1\r\nHo", "st: listed.example\r\n\r\n"},
		"after a pause":  {"", hello},
		"with a bad end": {hello[:5] + "\x01\x00\x00\x02" + hello[9:]},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, received := newRig(t, ""), make(chan []byte, 4)
			g.serveRaw(goodAddr+":443", func(w *wire) { all, _ := io.ReadAll(w); received <- all })
			for _, conn := range []*wire{g.connected("shop.example:443"), g.connected(goodAddr + ":443")} {
				for _, piece := range pieces {
					conn.send(piece)
					if time.Sleep(time.Millisecond); piece == "" {
						time.Sleep(2 * clientTurn)
					}
				}
				if all := <-received; len(all) > 0 {
					t.Errorf("the origin got %d bytes", len(all))
				}
			}
			if name != "with a bad end" {
				g.awaitLog("host=listed.example")
			}
		})
	}
}

func TestBytesSentAlongWithConnectAreKept(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", echo)
	for _, early := range []string{"x", "x\r\n\r\n", helloFor("shop.example"), strings.Repeat("0123456789", 2000), helloFor("shop.example") + strings.Repeat("z", 9000)} {
		conn := g.open(explicit)
		conn.send("CONNECT shop.example:443 HTTP/1.1\r\n\r\n" + early).closeWrite()
		conn.expect(t, string(established)+early)
		if err := conn.expectEnd(t); err != nil {
			t.Error(err)
		}
	}
	g.awaitNoConnections()
}

func TestAConnectMayComeLateOrInPieces(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", echo)
	late, split := g.open(explicit), g.open(explicit).send("CONNECT shop.exam")
	late.get("http://shop.example/", "x").want(t, http.StatusOK, "origin")
	late.connect("shop.example:443").want(t, http.StatusOK, "")
	late.send("x").expect(t, "x")
	split.send("ple:443 HTTP/1.0\r\n\r\nx").expect(t, string(established)+"x")
}

func TestTunnelsHalfCloseEitherWay(t *testing.T) {
	const size = 8 << 20
	g, received := newRig(t, ""), make(chan string, 1)
	g.serveRaw(goodAddr+":443", func(w *wire) { w.send(checksum(w)) })
	g.serveRaw(otherAddr+":443", func(w *wire) { w.send("bye").closeWrite(); received <- checksum(w) })

	conn := g.connected("shop.example:443")
	must(io.Copy(conn, noise(size)))
	conn.closeWrite()
	conn.expect(t, checksum(noise(size)))

	conn = g.connected("other.example:443")
	conn.expect(t, "bye")
	_ = conn.expectEnd(t)
	must(io.Copy(conn, noise(size)))
	conn.closeWrite()
	if got := <-received; got != checksum(noise(size)) {
		t.Errorf("the origin got %s", got)
	}
	g.awaitNoConnections()
}

func TestAResetIsPassedOn(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", func(w *wire) { _, _ = w.in.ReadByte(); _ = w.Conn.(*net.TCPConn).SetLinger(0) })
	if g.connected("shop.example:443").send("x").expectEnd(t) == nil {
		t.Error("a reset arrived as an orderly end")
	}
	g.awaitNoConnections()
}

func TestAServerThatSpeaksFirstGainsNothing(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", func(w *wire) { echo(w.send("220 hello\r\n")) })
	for _, open := range []func() *wire{
		func() *wire { return g.connected("shop.example:443") },
		func() *wire { return g.redirected(goodAddr + ":443") },
	} {
		honest, hostile := open(), open()
		honest.expect(t, "220 hello\r\n")
		honest.send("EHLO a\r\n").expect(t, "EHLO a\r\n")
		hostile.expect(t, "220 hello\r\n")
		_ = hostile.send(helloFor("listed.example")).expectEnd(t)
	}
}

func TestIdleConnectionsTimeOut(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", echo)
	g.serveRaw(otherAddr+":443", func(w *wire) { echo(w); <-t.Context().Done() })
	uploading := make(chan struct{})
	g.mux.HandleFunc("/upload", func(_ http.ResponseWriter, r *http.Request) {
		must(r.Body.Read(make([]byte, 1)))
		close(uploading)
		_, _ = io.ReadAll(r.Body)
	})
	idle, busy, halfClosed := g.connected("shop.example:443"), g.connected("shop.example:443"), g.connected("other.example:443")
	for _, conn := range []*wire{idle, busy, halfClosed} {
		conn.send("x").expect(t, "x")
	}
	halfClosed.closeWrite()
	stalled := g.open(explicit).send("PUT http://shop.example/upload HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nx")
	<-uploading

	now := time.Now()
	testkit.Eventually(t, "the stalled connections to end", func() bool {
		g.sweep(now)
		g.sweep(now.Add(stallTimeout + time.Minute))
		return g.clients.count() == 2
	})
	_, _ = halfClosed.expectEnd(t), stalled.expectEnd(t)
	busy.send("y").expect(t, "y")
	g.sweep(now.Add(time.Hour + time.Minute))
	_ = idle.expectEnd(t)
	busy.send("z").expect(t, "z")
}

func TestANewBlockEndsOpenTunnels(t *testing.T) {
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", echo)
	doomed, spared := g.connected("shop.example:443"), g.connected("news.example:443")
	doomed.send("x").expect(t, "x")
	g.load(g.config("block: [shop.example]", ""))
	g.sweep(time.Now())
	_ = doomed.expectEnd(t)
	spared.send("x").expect(t, "x")
}

func TestIdleTunnelsAreSmall(t *testing.T) {
	const count, budget = 200, 64 << 10
	g := newRig(t, "")
	g.serveRaw(goodAddr+":443", func(w *wire) { _, _ = io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{w}, make([]byte, 512)) })
	hello, before := helloFor("shop.example"), liveHeap()
	for range count {
		g.connected("shop.example:443").send(hello).expect(t, hello)
	}
	// This counts the test's own two ends as well.
	if each := (liveHeap() - before) / count; each > budget {
		t.Errorf("a tunnel takes %d bytes", each)
	}
}

func TestSpeakingFirstHidesNoURL(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	for port, opening := range map[string]string{"80": "GET /phish HTTP/1.1\r\nHost: forms.example\r\n\r\n", "443": helloFor("forms.example")} {
		g.serveRaw(goodAddr+":"+port, func(w *wire) { echo(w.send("H")) })
		conn := g.redirected(goodAddr + ":" + port)
		conn.expect(t, "H")
		_ = conn.send(opening).expectEnd(t)
	}
}

func TestANewBlockEndsWebSocketsAndStreams(t *testing.T) {
	for _, head := range []string{"101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket", "200 OK\r\nTransfer-Encoding: chunked"} {
		g := newRig(t, "")
		g.serveRaw(goodAddr+":80", func(w *wire) { w.request(); w.send("HTTP/1.1 " + head + "\r\n\r\n").request() })
		conn := g.open(explicit).send("GET http://shop.example/ HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		for must(conn.in.ReadString('\n')) != "\r\n" {
			g.sweep(time.Now())
		}
		if g.clients.count() != 1 {
			t.Fatal("the sweep ended what nothing blocks")
		}
		g.load(g.config("block: [shop.example]", ""))
		g.sweep(time.Now())
		_ = conn.expectEnd(t)
	}
}
