package proxy

import (
	"crypto/ecdh"
	"crypto/tls"
	"net/http"
	"net/netip"
	"testing"

	"golang.org/x/crypto/cryptobyte"

	"phishguard/internal/testkit"
)

func TestTheNameThatWasJudgedIsTheNameThatIsDialled(t *testing.T) {
	for _, policyKeys := range []string{"", "allow: [shop.example]", "inspect_https: true"} {
		g := newRig(t, policyKeys)
		for _, aim := range []string{otherAddr, listedAddr} {
			g.redirected(aim+":443").secure(g.trust("shop.example")).get("/", "shop.example").want(t, http.StatusOK, "origin")
			g.redirected(aim+":80").get("/", "shop.example:25").want(t, http.StatusOK, "origin")
		}
		dials, _ := g.contacts()
		for _, dialled := range dials {
			if dialled != goodAddr+":80" && dialled != goodAddr+":443" {
				t.Errorf("with %q, %s was dialled", policyKeys, dialled)
			}
		}
	}
}

func TestTheClientsChoiceAmongANamesAddressesStands(t *testing.T) {
	g := newRig(t, "")
	g.point("shop.example", goodAddr, otherAddr)
	g.redirected(otherAddr+":443").secure(g.trust("shop.example")).get("/", "shop.example").want(t, http.StatusOK, "the other server")
}

func TestANameThatDoesNotResolveLendsNothing(t *testing.T) {
	g := newRig(t, "allow: [missing.example]")
	g.redirected(otherAddr+":80").get("/", "missing.example").want(t, http.StatusOK, "the other server")
	g.redirected(otherAddr+":443").secure(g.trust("missing.example")).get("/", "x").want(t, http.StatusOK, "the other server")
	g.redirected(listedAddr+":80").get("/", "missing.example").want(t, http.StatusForbidden, "listed in addrs")
	g.redirected(listedAddr+":443").secure(g.trust("missing.example")).get("/", "x").want(t, 0, "access denied")
	g.redirected("10.0.0.5:80").get("/", "missing.example").want(t, http.StatusForbidden, "allow_destinations")
	g.wantDials(otherAddr+":80", otherAddr+":443")
}

func TestWithoutANameTheOriginalDestinationIsJudged(t *testing.T) {
	g := newRig(t, "")
	g.redirected(otherAddr+":80").send("GET / HTTP/1.0\r\n\r\n").reply().want(t, http.StatusOK, "the other server")
	g.redirected(goodAddr+":443").secure(g.trust(goodAddr)).get("/", "x").want(t, http.StatusOK, "origin")
	g.redirected(listedAddr+":443").secure(g.trust(listedAddr)).get("/", "x").want(t, 0, "access denied")
	_ = g.redirected(listedAddr + ":443").send("\x00binary").expectEnd(t)
	_ = g.redirected("10.0.0.5:443").send("\x00binary").expectEnd(t)
	g.wantDials(otherAddr+":80", goodAddr+":443")
}

func TestAStoppedServerNameIsRefusedAtOnce(t *testing.T) {
	g := newRig(t, "")
	g.redirected(goodAddr+":443").secure(g.trust("listed.example")).get("/", "x").want(t, 0, "access denied")
	g.awaitLog("host=listed.example")
	g.wantDials()
}

func TestOtherProtocolsStillWork(t *testing.T) {
	for name, first := range map[string]string{
		"SSH":                   "SSH-2.0-client\r\n",
		"one byte":              "\x00",
		"a word in capitals":    "PING",
		"another proxy":         "CONNECT host.example:443 HTTP/1.1\r\n\r\n",
		"RTSP":                  "OPTIONS * RTSP/1.0\r\n",
		"HTTP/2 without TLS":    "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
		"a first byte like TLS": "\x16\x00",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newRig(t, "inspect_https: true")
			g.serveRaw("[2001:db8::1]:80", echo)
			g.serveRaw(goodAddr+":443", echo)
			g.redirected("[2001:db8::1]:80").send(first).expect(t, first)
			g.connected("shop.example:443").send(first).expect(t, first)
		})
	}
}

// Browsers open connections ahead of need, and leave them silent.
func TestARequestAfterASilenceIsStillJudged(t *testing.T) {
	g := newRig(t, "")
	conn := g.redirected(goodAddr + ":80")
	testkit.Eventually(t, "the origin to get its turn", func() bool { dials, _ := g.contacts(); return len(dials) > 0 })
	conn.get("/phish", "forms.example").want(t, http.StatusForbidden, "listed")
	conn.get("/survey", "forms.example").want(t, http.StatusOK, "origin")
}

func TestARequestThatNetHTTPRefusesIsNotTunnelled(t *testing.T) {
	g := newRig(t, "")
	g.redirected(goodAddr+":80").get("/%zz", "listed.example").want(t, http.StatusBadRequest, "")
	g.redirected(goodAddr+":80").get("/", "listed.example").want(t, http.StatusForbidden, "")
	g.wantDials()
}

// echConfig returns a config list with a key that no server has, as browsers
// make up for their dummy extension.
func echConfig(outerName string) []byte {
	var list cryptobyte.Builder
	list.AddUint16LengthPrefixed(func(b *cryptobyte.Builder) {
		b.AddUint16(0xfe0d)
		b.AddUint16LengthPrefixed(func(b *cryptobyte.Builder) {
			b.AddBytes([]byte{1, 0, 0x20, 0, 32}) // the id, X25519, the key's length
			b.AddBytes(must(ecdh.X25519().GenerateKey(nil)).PublicKey().Bytes())
			b.AddBytes([]byte{0, 4, 0, 1, 0, 1, 32}) // one cipher suite, the longest name
			b.AddUint8LengthPrefixed(func(b *cryptobyte.Builder) { b.AddBytes([]byte(outerName)) })
			b.AddUint16(0)
		})
	})
	return list.BytesOrPanic()
}

func TestAHelloWithECHIsJudgedByItsOuterName(t *testing.T) {
	for _, policyKeys := range []string{"", "inspect_https: true, trusts_ca: true"} {
		g := newRig(t, policyKeys)
		withECH := func(outerName string) *tls.Config {
			config := g.trust("hidden.example")
			config.EncryptedClientHelloConfigList = echConfig(outerName)
			return config
		}
		// That error comes only after a whole handshake with a valid certificate for the outer name.
		g.redirected(goodAddr+":443").secure(withECH("shop.example")).get("/", "x").want(t, 0, "server rejected ECH")
		g.connected("shop.example:443").secure(withECH("shop.example")).get("/", "x").want(t, 0, "server rejected ECH")
		if policyKeys == "" {
			g.redirected(goodAddr+":443").secure(withECH("listed.example")).get("/", "x").want(t, 0, "access denied")
		}
	}
}

func TestLoopsEnd(t *testing.T) {
	g := newRig(t, "")
	g.load(g.config("", "allow_destinations: [127.0.0.0/8]"))
	_ = g.redirected(g.doors[transparent]).send("GET / HTTP/1.1\r\nHost: shop.example\r\n\r\n").expectEnd(t)
	g.wantDials()

	// A firewall that redirects the gateway's own connections as well.
	g.mutex.Lock()
	g.servers[goodAddr+":80"], g.aim = g.doors[transparent], netip.MustParseAddrPort(goodAddr+":80")
	g.mutex.Unlock()
	g.redirected(goodAddr+":80").get("/", "shop.example").want(t, http.StatusBadGateway, "")
	g.wantDials(goodAddr + ":80")
	if got := g.metric("proxy_failures_total", "loop"); got != 2 {
		t.Errorf("%d loops were counted", got)
	}
}

func TestAnAddressAsTheHostLeadsNowhereElse(t *testing.T) {
	g := newRig(t, "")
	conn := g.redirected(otherAddr + ":80")
	for _, host := range []string{goodAddr, "192.168.5.5", "localhost"} {
		conn.get("/", host).want(t, http.StatusOK, "the other server")
	}
	conn.get("/", listedAddr).want(t, http.StatusForbidden, "listed")
	g.redirected(listedAddr+":80").get("/", goodAddr).want(t, http.StatusForbidden, "listed")
}
