package proxy

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"phishguard/internal/ca"
	"phishguard/internal/domain"
	"phishguard/internal/testkit"
)

func TestWhatIsInspected(t *testing.T) {
	g := newRig(t, "inspect_https: true, inspect_except: [bank.example, forms.example], allow: [partner.example]")
	for _, door := range []entrance{explicit, transparent} {
		for host, want := range map[string]bool{
			"shop.example":     true,
			goodAddr:           true,
			"docs.google.com":  true, // well known, with user content
			"forms.example":    true, // excepted, but a list has a URL on it
			"www.icloud.com":   true, // pinned, likewise
			"www.bank.example": false,
			"partner.example":  false,
			"www.paypal.com":   false,
			"chat.signal.org":  false,
			"api.threema.ch":   false,
		} {
			got := get(g.client(door, true), "https://"+host+"/").want(t, http.StatusOK, "origin HTTP/2.0")
			if g.wasInspected(got) != want || got.ProtoMajor != 2 {
				t.Errorf("%s by door %d: inspected is %v, over %s", host, door, !want, got.Proto)
			}
		}
	}
}

func TestAnExemptNameDoesNotCoverAnotherAddress(t *testing.T) {
	g := newRig(t, "inspect_https: true, inspect_except: [bank.example, missing.example]")
	for _, test := range []struct {
		conn *wire
		name string
		want bool
	}{
		{g.connected(goodAddr + ":443"), "bank.example", false},
		{g.connected(otherAddr + ":443"), "bank.example", true},
		{g.connected("shop.example:443"), "bank.example", true},
		{g.redirected(otherAddr + ":443"), "missing.example", true},
	} {
		secured := tls.Client(test.conn, g.trust(test.name))
		if err := secured.Handshake(); err != nil {
			t.Fatal(err)
		}
		state := secured.ConnectionState()
		if g.wasInspected(reply{Response: &http.Response{TLS: &state}}) != test.want {
			t.Errorf("%s to %s: inspected is %v", test.name, test.conn.LocalAddr(), !test.want)
		}
	}
}

func TestEveryRequestIsJudgedWhateverTunnelItCameIn(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	for _, conn := range []*wire{g.connected("shop.example:443").secure(g.trust("shop.example")), g.connected("shop.example:443")} {
		conn.get("/", "listed.example").want(t, http.StatusForbidden, "listed")
		conn.get("https://forms.example/phish", "shop.example").want(t, http.StatusForbidden, "listed")
		conn.get("/", "inside.example").want(t, http.StatusForbidden, "allow_destinations")
		conn.connect("listed.example:443").want(t, http.StatusBadRequest, "")
	}
	g.connected("shop.example:443").secure(g.trust("shop.example")).get("http://other.example:25/", "x").want(t, http.StatusOK, "the other server")
	dials, _ := g.contacts()
	if dials[len(dials)-1] != otherAddr+":443" {
		t.Errorf("dialled %v, want the tunnel's port", dials)
	}
}

func TestABadOriginCertificateGetsAPage(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	client := g.client(explicit, true)
	get(client, "https://wrongname.example/", "Accept", "text/html").want(t, http.StatusBadGateway, "could not prove who it is")
	get(client, "https://expired.example/").want(t, http.StatusBadGateway, "expired")
	g.serveRaw(otherAddr+":443", func(w *wire) {
		own := must(ca.Open(t.TempDir(), time.Now()))
		_ = tls.Server(w, (&rig{publicCA: own}).originTLS()).Handshake()
	})
	get(client, "https://other.example/").want(t, http.StatusBadGateway, "unknown authority")
}

func TestOneHTTP2ConnectionServesAPagesRequests(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	client := g.client(explicit, true)
	get(client, "https://forms.example/phish").want(t, http.StatusForbidden, "")
	var requests sync.WaitGroup
	for i := range 30 {
		requests.Go(func() {
			if got := get(client, fmt.Sprint("https://forms.example/", i)); got.text != fmt.Sprint("origin HTTP/2.0 forms.example/", i) {
				t.Errorf("got %q", got.text)
			}
		})
	}
	requests.Wait()
	g.wantDials(goodAddr + ":443")
}

func TestAnOriginWithoutHTTP2(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	g.serveRaw(goodAddr+":443", func(w *wire) {
		for secured := newWire(tls.Server(w, g.originTLS())); ; {
			req := secured.request()
			if req == nil {
				return
			}
			secured.send("HTTP/1.1 200 OK\r\nKeep-Alive: 1\r\nContent-Length: 40\r\n\r\n" + fmt.Sprintf("%40s", checksum(req.Body)))
		}
	})
	client := g.client(explicit, true)
	get(client, "https://shop.example/").want(t, http.StatusOK, checksum(noise(0)))
	readReply(client.Post("https://shop.example/", "", noise(1<<20))).want(t, http.StatusOK, checksum(noise(1<<20)))
}

func TestTLSThatCarriesNoHTTPStillWorks(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	g.serveRaw(goodAddr+":443", func(w *wire) { echo(newWire(tls.Server(w, g.originTLS()))) })
	declared := &tls.Config{ServerName: "shop.example", RootCAs: poolOf(g.publicCA.Certificate), NextProtos: []string{"mqtt"}}
	g.connected("shop.example:443").secure(declared).send("\x10connect").expect(t, "\x10connect")
	g.connected("shop.example:443").secure(g.trust("shop.example")).send("\x10connect").expect(t, "\x10connect")
	_ = g.connected("listed.example:443").secure(g.trust("listed.example")).send("\x10connect").expectEnd(t)
	_ = g.connected("wrongname.example:443").secure(g.trust("wrongname.example")).send("\x10connect").expectEnd(t)
}

func TestARefusedCertificateIsReportedAndChangesNothing(t *testing.T) {
	g := newRig(t, "inspect_https: true")
	for range 5 {
		untrusting := &tls.Config{ServerName: "shop.example", RootCAs: poolOf(g.publicCA.Certificate)}
		g.connected("shop.example:443").secure(untrusting).get("/", "shop.example").want(t, 0, "unknown authority")
	}
	testkit.Eventually(t, "five refusals", func() bool { return g.metric("proxy_certificate_refusals_total") == 5 })
	g.awaitLog("inspect_except")
	if problems := g.Problems(); strings.Count(g.logged(), "refused") != 1 || len(problems) != 1 || !strings.Contains(problems[0], "127.0.0.1 refused") {
		t.Errorf("problems %q, and the log says:\n%s", problems, g.logged())
	}
	if g.sweep(time.Now().Add(2 * problemAge)); len(g.Problems()) > 0 {
		t.Errorf("an old refusal stays a problem: %q", g.Problems())
	}
}

func TestPagesInsideHTTPSWithoutInspection(t *testing.T) {
	g := newRig(t, "trusts_ca: true")
	for _, door := range []entrance{explicit, transparent} {
		client := g.client(door, true)
		get(client, "https://listed.example/", "Accept", "text/html").want(t, http.StatusForbidden, "<html")
		get(client, "https://phishguard.internal/ca.crt").want(t, http.StatusOK, "")
		if g.wasInspected(get(client, "https://forms.example/phish").want(t, http.StatusOK, "origin")) {
			t.Error("an allowed host was inspected")
		}
	}
	client := g.client(explicit, false)
	get(client, "https://warned.example/").want(t, http.StatusForbidden, "To continue")
	g.continueTo("warned.example")
	if g.wasInspected(get(client, "https://warned.example/").want(t, http.StatusOK, "origin")) {
		t.Error("the connection that showed the warning went on to carry the site")
	}
}

func TestADamagedCAIsReportedAndTheNetworkStaysUp(t *testing.T) {
	g := newRig(t, "")
	if made, _ := os.ReadDir(g.stateDir); len(made) > 0 {
		t.Fatalf("no policy needs a CA, yet there is %v", made)
	}
	must(ca.Open(g.stateDir, time.Now()))
	whole := must(os.ReadFile(filepath.Join(g.stateDir, ca.CertificateFile)))
	testkit.WriteFile(t, g.stateDir, ca.CertificateFile, string(whole[:100]))
	g.load(g.config("inspect_https: true", ""))
	get(g.client(explicit, true), "https://shop.example/").want(t, http.StatusOK, "origin")
	g.open(explicit).connect("listed.example:443").want(t, http.StatusForbidden, "listed")
	if problems := g.Problems(); g.Certificate() != nil || len(problems) != 1 || !strings.Contains(problems[0], "from a backup") {
		t.Fatalf("the problems are %q", problems)
	}

	testkit.WriteFile(t, g.stateDir, ca.CertificateFile, string(whole))
	g.sweep(time.Now())
	if !g.wasInspected(get(g.client(explicit, true), "https://shop.example/").want(t, http.StatusOK, "origin")) || len(g.Problems()) > 0 {
		t.Errorf("the restored CA is not in use: %q", g.Problems())
	}
}

func TestPinnedNamesAreCanonical(t *testing.T) {
	for name := range pinned {
		if parsed, err := domain.Parse(string(name)); err != nil || parsed != name || name.Split().Site == "" {
			t.Errorf("%q is not a site's name", name)
		}
	}
}
