package proxy

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/config"
	"phishguard/internal/testkit"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

const (
	kitHost = "quietharbor.example"
	kitPage = `<title>Log in to your PayPal account</title><a href="https://www.paypal.com/forgot">Forgot?</a>
		<img alt="PayPal logo" src="https://www.paypalobjects.com/a.png"><form action="next"><input type="password"></form>`
	kitReason = "in the name of paypal.com"
)

var navigation = []string{"Accept", "text/html"}

// newScoringRig returns a rig whose default policy warns by the score.
func newScoringRig(t *testing.T, policyKeys string, change func(*config.Config)) *rig {
	g := newRig(t, policyKeys)
	cfg := g.config(policyKeys, "")
	for i := range cfg.Policies {
		cfg.Policies[i].WarnAt, cfg.Policies[i].Block = 0.001, nil
	}
	if change != nil {
		change(cfg)
	}
	g.load(cfg)
	return g
}

func (g *rig) servePage(path, body string, headers ...string) {
	g.mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		_, _ = io.WriteString(w, body)
	})
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text)
	writer.Close()
	return packed.String()
}

func TestAKitGetsAWarningThatAContinueLifts(t *testing.T) {
	g := newScoringRig(t, "inspect_https: true", nil)
	g.servePage("/kit", gzipped(kitPage), "Content-Encoding", "gzip")
	want := func(status int, text string) {
		for _, door := range []entrance{explicit, transparent} {
			get(g.client(door, false), "http://"+kitHost+"/kit", navigation...).want(t, status, text)
			for _, http2 := range []bool{false, true} {
				get(g.client(door, http2), "https://"+kitHost+"/kit", navigation...).want(t, status, text)
			}
		}
	}
	want(http.StatusForbidden, kitReason)
	g.continueTo(kitHost)
	want(http.StatusOK, gzipped(kitPage))
	testkit.Eventually(t, "the scans to end", func() bool {
		g.scans.mutex.Lock()
		defer g.scans.mutex.Unlock()
		return len(g.scans.running) == 0
	})
}

func TestTheOriginsCertificateIsWeighed(t *testing.T) {
	g := newScoringRig(t, "inspect_https: true", nil)
	g.servePage("/kit", kitPage)
	// The CA dates its certificates two days back.
	fresh := must(g.publicCA.Leaf(weburl.Host{Name: kitHost}, time.Now().Add(24*time.Hour)))
	server := &http.Server{Handler: g.mux, TLSConfig: &tls.Config{Certificates: []tls.Certificate{*fresh}}}
	listener := g.listenAs(goodAddr + ":443")
	go func() { _ = server.ServeTLS(listener, "", "") }()
	defer server.Close()
	for _, http2 := range []bool{false, true} {
		get(g.client(explicit, http2), "https://"+kitHost+"/kit", navigation...).want(t, http.StatusForbidden, "certificate is under two days old")
	}
}

func TestWhatIsNotScanned(t *testing.T) {
	for name, test := range map[string]struct {
		policyKeys, address string
		headers             []string
		change              func(*config.Config)
	}{
		"a well-known site": {"", "http://www.wikipedia.org/kit", navigation, nil},
		"an allowed site":   {"allow: [" + kitHost + "]", "http://" + kitHost + "/kit", navigation, nil},
		"a frame":           {"", "http://" + kitHost + "/kit", []string{"Accept", "text/html", "Sec-Fetch-Dest", "iframe"}, nil},
		"plain text":        {"", "http://" + kitHost + "/text", navigation, nil},
		"with pages off":    {"", "http://" + kitHost + "/kit", navigation, func(cfg *config.Config) { cfg.Evidence.Pages = false }},
	} {
		t.Run(name, func(t *testing.T) {
			g := newScoringRig(t, test.policyKeys, test.change)
			g.servePage("/kit", kitPage)
			g.servePage("/text", kitPage, "Content-Type", "text/plain")
			get(g.client(explicit, false), test.address, test.headers...).want(t, http.StatusOK, kitPage)
			if count := g.metric("proxy_pages_total"); count != 0 {
				t.Errorf("%d pages were scanned", count)
			}
		})
	}
}

func TestUserContentOnAWellKnownHostIsScanned(t *testing.T) {
	g := newScoringRig(t, "", nil)
	g.servePage("/kit", kitPage)
	get(g.client(explicit, false), "http://storage.googleapis.com/kit", navigation...).want(t, http.StatusForbidden, kitReason)
}

func TestMonitorModeLogsAKitAndDeliversIt(t *testing.T) {
	g := newScoringRig(t, "mode: monitor", nil)
	g.servePage("/kit", kitPage)
	get(g.client(explicit, false), "http://"+kitHost+"/kit", navigation...).want(t, http.StatusOK, kitPage)
	g.awaitLog(kitReason)
}

func TestASlowKitIsCutOffAndItsDevicesNextRequestStopped(t *testing.T) {
	g := newScoringRig(t, "", nil)
	const start = "<html><p>Loading<br>"
	delivered := make(chan struct{})
	g.mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, start)
		w.(http.Flusher).Flush()
		<-delivered
		_, _ = io.WriteString(w, kitPage)
	})
	client := g.client(explicit, false)
	req := must(http.NewRequest(http.MethodGet, "http://"+kitHost+"/slow", nil))
	req.Header.Set("Accept", "text/html")
	resp := must(client.Do(req)) //nolint:bodyclose // it is closed below
	defer resp.Body.Close()
	must(io.ReadFull(resp.Body, make([]byte, len(start))))
	close(delivered)
	if rest, err := io.ReadAll(resp.Body); err == nil || strings.Contains(string(rest), `"password"`) {
		t.Fatalf("the rest was %q (%v)", rest, err)
	}

	get(client, "http://"+kitHost+"/favicon.ico").want(t, http.StatusForbidden, kitReason)
	get(client, "http://"+kitHost+"/next", navigation...).want(t, http.StatusForbidden, kitReason)
	g.open(explicit).connect(kitHost+":443").want(t, http.StatusForbidden, "")
	get(client, "http://shop.example/").want(t, http.StatusOK, "origin")
	g.openFrom("127.0.0.2", explicit).get("http://"+kitHost+"/", kitHost).want(t, http.StatusOK, "origin")
	g.scans.sweep(time.Now().Add(lateStopSpan))
	get(client, "http://"+kitHost+"/").want(t, http.StatusOK, "origin")
}

func TestEachWayOnIsJudgedAndOnlyItsDestinationBlamed(t *testing.T) {
	g := newScoringRig(t, "", nil)
	const warned = "http://warned.example/a?b=c"
	wrapped := "http://www.google.com/url?q=" + url.QueryEscape(warned)
	g.mux.HandleFunc("/to", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("u"), http.StatusFound) })
	g.mux.Handle("/short", http.RedirectHandler(warned, http.StatusMovedPermanently))
	g.mux.Handle("/twice", http.RedirectHandler(wrapped, http.StatusFound))
	g.servePage("/header", "a", "Refresh", "0;url="+warned)
	g.servePage("/meta", `<meta http-equiv="refresh" content="0; URL='`+warned+`'">`)
	client := g.client(explicit, false)
	ways := []string{"http://bit.ly/short", "http://bit.ly/twice", "http://shop.example/header", "http://shop.example/meta", wrapped}
	for _, way := range ways {
		if r := get(client, way, navigation...).want(t, http.StatusForbidden, url.QueryEscape(warned)); strings.Contains(r.text, "bit.ly") {
			t.Errorf("the shortener is named: %s", r.text)
		}
	}
	get(client, "http://www.wikipedia.org/to?u=//listed.example").want(t, http.StatusForbidden, "listed.example")
	get(client, "http://www.wikipedia.org/to?u=//shop.example").want(t, http.StatusFound, "")
	if _, lookups := g.contacts(); strings.Contains(fmt.Sprint(lookups), "ed.example") || strings.Contains(fmt.Sprint(lookups), "google") {
		t.Errorf("it looked up %v", lookups)
	}
	g.continueTo("warned.example")
	for _, way := range ways {
		if r := get(client, way, navigation...); r.err != nil || r.StatusCode == http.StatusForbidden {
			t.Errorf("after a continue, %s gives %d (%v)", way, r.StatusCode, r.err)
		}
	}
}

func TestAPageIsNotOfferedADictionary(t *testing.T) {
	g := newScoringRig(t, "", nil)
	g.mux.HandleFunc("/offer", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "[%s|%s]", r.Header.Get("Accept-Encoding"), r.Header.Get("Available-Dictionary"))
	})
	get(g.client(explicit, false), "http://shop.example/offer", "Accept", "text/html", "Accept-Encoding", "gzip, br, dcb, dcz",
		"Available-Dictionary", ":a:").want(t, http.StatusOK, "[gzip, br|]")
}

func TestAKitBehindStalledPagesIsScanned(t *testing.T) {
	g := newScoringRig(t, "inspect_https: true", nil)
	g.servePage("/kit", kitPage)
	g.mux.HandleFunc("/hang", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "<html>")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ends := make(chan error, maxScansPerDevice)
	for i := range maxScansPerDevice {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, []string{"http", "https"}[i%2]+"://"+kitHost+"/hang", nil))
		req.Header.Set("Accept", "text/html")
		client := g.client(explicit, true)
		go func() {
			resp, err := client.Do(req)
			if err == nil {
				_, err = io.ReadAll(resp.Body)
				resp.Body.Close()
			}
			ends <- err
		}()
	}
	testkit.Eventually(t, "the scans to begin", func() bool { return g.metric("proxy_pages_total") == maxScansPerDevice })
	get(g.client(explicit, false), "http://"+kitHost+"/kit", navigation...).want(t, http.StatusForbidden, kitReason)
	if err := <-ends; err == nil {
		t.Error("the page that made room ended as if it were whole")
	}
}

func TestAServiceWorkersNavigationIsScanned(t *testing.T) {
	g := newScoringRig(t, "", nil)
	g.servePage("/kit", kitPage)
	get(g.client(explicit, false), "http://"+kitHost+"/kit", "Sec-Fetch-Dest", "empty", "Sec-Fetch-Mode", "navigate").want(t, http.StatusForbidden, kitReason)
}

func TestOnlyStalledScansMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scans := newScans(prometheus.NewRegistry())
		// start begins a page that brings pace bytes a second, and returns its scan or nil.
		start := func(device byte, pace int) *scan {
			body, origin := io.Pipe()
			started := scans.begin(policy.Client{Addr: netip.AddrFrom4([4]byte{10, 0, 0, device})}, body)
			if started != nil {
				go func() { _, _ = io.Copy(io.Discard, started) }()
				go func() {
					defer origin.Close()
					for range 60 {
						_, _ = origin.Write(make([]byte, pace))
						time.Sleep(time.Second)
					}
				}()
			}
			return started
		}
		oldest, older, own := start(0, 1), start(0, 0), start(1, 1)
		for i := range maxScans - 3 {
			start(byte(2+i/maxScansPerDevice), stallBytes)
		}
		if start(2, stallBytes) != nil {
			t.Error("a device went past its bound")
		}
		for i, displaced := range []*scan{own, oldest, older} {
			if start(1, stallBytes) == nil || slices.Contains(scans.running, displaced) || len(scans.running) != maxScans {
				t.Errorf("page %d did not take the place of the right scan", i)
			}
		}
		if start(1, stallBytes) != nil {
			t.Error("a page that is arriving was cut off")
		}
		time.Sleep(time.Hour)
	})
}

func TestLateStopsAreBounded(t *testing.T) {
	scans := newScans(prometheus.NewRegistry())
	for i := range maxLateStops + 10 {
		scans.remember(&policy.Request{Host: must(weburl.Parse(fmt.Sprint("a", i, ".example"))).Host})
	}
	if len(scans.late) != maxLateStops {
		t.Errorf("%d late stops", len(scans.late))
	}
}
