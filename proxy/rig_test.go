package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/classifier"
	"phishguard/internal/blocklist"
	"phishguard/internal/ca"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
	"phishguard/internal/pages"
	"phishguard/internal/testkit"
	"phishguard/internal/weburl"
	"phishguard/policy"
	"phishguard/proxy/internal/origin"
)

// The rig's internet. Only goodAddr and otherAddr answer, by way of loopback.
const (
	goodAddr   = "203.0.113.10"
	otherAddr  = "203.0.113.20"
	listedAddr = "203.0.113.66"
)

// patience ends a test that waits for something that never comes.
const patience = 30 * time.Second

var rigLists = map[string]string{
	"bad":      "listed.example\n",
	"doubtful": "warned.example\n",
	"urls":     "https://forms.example/phish\nhttps://www.icloud.com/phish\n",
	"addrs":    listedAddr + "\n",
}

var rigNames = map[domain.Name][]string{
	"other.example":      {otherAddr},
	"badaddress.example": {listedAddr},
	"inside.example":     {"10.0.0.5"},
	"mixed.example":      {"10.0.0.5", goodAddr},
	"down.example":       {"203.0.113.99"},
	"missing.example":    nil,
}

// rig is a Server with the real policy and pages, in a made-up internet. No
// address that it is asked to dial is ever dialled.
type rig struct {
	*Server
	t        *testing.T
	stateDir string
	doors    [entrances]string
	site     *pages.Site
	registry *prometheus.Registry
	// publicCA signs the origins' certificates.
	publicCA *ca.Authority
	mux      *http.ServeMux

	mutex    sync.Mutex // guards the rest
	servers  map[string]string
	names    map[domain.Name][]string
	dials    []string
	lookups  []domain.Name
	aim      netip.AddrPort
	logLines bytes.Buffer
}

// newRig starts a gateway. defaultPolicy is the YAML of that policy's further keys.
func newRig(t *testing.T, defaultPolicy string) *rig {
	t.Helper()
	return newRigAmong(t, &lan.View{}, defaultPolicy)
}

func newRigAmong(t *testing.T, surroundings policy.Surroundings, defaultPolicy string) *rig {
	t.Helper()
	g := &rig{t: t, stateDir: t.TempDir(), registry: prometheus.NewRegistry(), mux: http.NewServeMux(),
		servers: map[string]string{}, names: map[domain.Name][]string{}}
	for door := range g.doors {
		g.doors[door] = testkit.FreeAddress(t)
	}
	g.publicCA = must(ca.Open(t.TempDir(), time.Now()))
	logger := slog.New(slog.NewTextHandler(g, nil))
	view := &lan.View{}
	engine, recorder := policy.NewEngine(surroundings), events.NewRecorder(logger, g.registry)
	go recorder.Run(t.Context())
	g.site = pages.New(pages.Options{Engine: engine, Events: recorder, LAN: view, Certificate: func() *x509.Certificate { return g.Certificate() }})
	g.Server = newServer(Options{Engine: engine, Events: recorder, LAN: view, Pages: g.site, Resolver: g, Log: logger, Metrics: g.registry},
		network{connect: g.connectTo, aimOf: g.aimOf, roots: poolOf(g.publicCA.Certificate)})
	g.load(g.config(defaultPolicy, ""))
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = g.Shutdown(ended)
	})
	g.mux.HandleFunc("/", describeRequest)
	g.serveWeb(goodAddr, g.mux)
	g.serveWeb(otherAddr, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the other server") }))
	return g
}

func describeRequest(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "origin %s %s%s", r.Proto, r.Host, r.RequestURI)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func poolOf(certificates ...*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		if certificate != nil {
			pool.AddCert(certificate)
		}
	}
	return pool
}

// config returns the rig's config, with further keys for the default policy and the proxy.
func (g *rig) config(policyKeys, proxyKeys string) *config.Config {
	return must(config.Parse(fmt.Sprintf(`
state_dir: %q
proxy: {listen: [%s], transparent_listen: [%s], %s}
pages: {listen: [%s], tls_listen: [%s]}
lists:
  - {name: bad, source: /bad, category: phishing}
  - {name: doubtful, source: /doubtful, action: warn}
  - {name: urls, source: /urls}
  - {name: addrs, source: /addrs}
policies:
  - {name: default, block_at: off, warn_at: off, %s}
  - {name: strict, block: [%s]}
networks: [{name: strict, clients: [127.0.0.2], policy: strict}]
`, g.stateDir, g.doors[explicit], g.doors[transparent], proxyKeys, g.doors[plainPages], g.doors[securePages], policyKeys, goodAddr)))
}

func (g *rig) load(cfg *config.Config) {
	g.t.Helper()
	model := classifier.Embedded()
	var lists []*blocklist.List
	for _, settings := range cfg.Lists {
		lists = append(lists, must(blocklist.Read(strings.NewReader(rigLists[settings.Name]), settings, model)))
	}
	g.options.Engine.Use(policy.NewSnapshot(cfg, lists, classifier.New(model, nil), func(domain.Name) bool { return false }))
	var change listen.Change
	g.site.Prepare(&change, cfg)
	if err := g.Prepare(&change, cfg); err != nil {
		g.t.Fatal(err)
	}
	change.Commit()
}

func (g *rig) Write(line []byte) (int, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.logLines.Write(line)
}

func (g *rig) logged() string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.logLines.String()
}

func (g *rig) awaitLog(text string) {
	g.t.Helper()
	testkit.Eventually(g.t, "the log to say "+text, func() bool { return strings.Contains(g.logged(), text) })
}

func (g *rig) Resolve(_ context.Context, name domain.Name) (aliases []domain.Name, addrs []netip.Addr, err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.lookups = append(g.lookups, name)
	texts, known := g.names[name]
	if !known {
		if texts, known = rigNames[name]; !known {
			texts = []string{goodAddr}
		}
	}
	for _, text := range texts {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if target, found := strings.CutPrefix(string(name), "alias-of-"); found {
		aliases = []domain.Name{domain.Name(strings.TrimSuffix(target, ".test"))}
	}
	if addrs == nil {
		err = errors.New("no such host")
	}
	return aliases, addrs, err
}

func (g *rig) point(name domain.Name, addrs ...string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.names[name] = addrs
}

func (g *rig) connectTo(ctx context.Context, address netip.AddrPort) (*net.TCPConn, error) {
	g.mutex.Lock()
	g.dials = append(g.dials, address.String())
	standIn, exists := g.servers[address.String()]
	g.mutex.Unlock()
	if !exists {
		return nil, errors.New("connection refused")
	}
	return origin.Connect(ctx, netip.MustParseAddrPort(standIn))
}

func (g *rig) aimOf(*net.TCPConn) (netip.AddrPort, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.aim, nil
}

// contacts returns what was dialled and looked up so far.
func (g *rig) contacts() (dials []string, lookups []domain.Name) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.Clone(g.dials), slices.Clone(g.lookups)
}

func (g *rig) wantDials(want ...string) {
	g.t.Helper()
	if dials, _ := g.contacts(); !slices.Equal(dials, want) {
		g.t.Errorf("dialled %v, want %v", dials, want)
	}
}

// listenAs returns a loopback listener that stands in for address.
func (g *rig) listenAs(address string) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	g.t.Cleanup(func() { listener.Close() })
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.servers[address] = listener.Addr().String()
	return listener
}

func (g *rig) originTLS() *tls.Config {
	return &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		host, now := weburl.Host{Name: domain.Name(hello.ServerName)}, time.Now()
		switch host.Name {
		case "":
			host.Addr = netip.MustParseAddr(goodAddr)
		case "wrongname.example":
			host.Name = "shop.example"
		case "expired.example":
			now = now.AddDate(0, -2, 0)
		}
		return g.publicCA.Leaf(host, now)
	}}
}

func (g *rig) serveWeb(addr string, handler http.Handler) {
	quiet := log.New(io.Discard, "", 0)
	plain, secure := &http.Server{Handler: handler, ErrorLog: quiet}, &http.Server{Handler: handler, ErrorLog: quiet, TLSConfig: g.originTLS()}
	plainListener, secureListener := g.listenAs(addr+":80"), g.listenAs(addr+":443")
	go func() { _ = plain.Serve(plainListener) }()
	go func() { _ = secure.ServeTLS(secureListener, "", "") }()
	g.t.Cleanup(func() { plain.Close(); secure.Close() })
}

// serveRaw runs script for each connection to address, and then closes it.
func (g *rig) serveRaw(address string, script func(*wire)) {
	listener := g.listenAs(address)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				script(newWire(conn))
			}()
		}
	}()
}

// metric sums the series of a counter whose labels have all the given values.
func (g *rig) metric(name string, labelValues ...string) (sum int) {
	for _, family := range must(g.registry.Gather()) {
		for _, series := range family.GetMetric() {
			matches := 0
			for _, label := range series.GetLabel() {
				if slices.Contains(labelValues, label.GetValue()) {
					matches++
				}
			}
			if family.GetName() == "phishguard_"+name && matches == len(labelValues) {
				sum += int(series.GetCounter().GetValue())
			}
		}
	}
	return sum
}

func (g *rig) awaitNoConnections() {
	g.t.Helper()
	testkit.Eventually(g.t, "the proxy to let go of its connections", func() bool { return g.clients.count() == 0 })
}

// trust is the TLS config of a device that has the gateway's CA, if there is one.
func (g *rig) trust(serverName string) *tls.Config {
	return &tls.Config{ServerName: serverName, RootCAs: poolOf(g.publicCA.Certificate, g.Certificate())}
}

// client returns an HTTP client whose traffic reaches the gateway by door.
func (g *rig) client(door entrance, http2 bool) *http.Client {
	transport := &http.Transport{TLSClientConfig: g.trust(""), ForceAttemptHTTP2: http2, DisableCompression: true, ExpectContinueTimeout: patience}
	if door == explicit {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: g.doors[explicit]})
	} else {
		transport.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			if door == transparent {
				return g.redirected(goodAddr + ":" + port).Conn, nil
			} else if port == "443" {
				return g.open(securePages).Conn, nil
			}
			return g.open(plainPages).Conn, nil
		}
	}
	g.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// reply is a whole response, or the error that came in its place.
type reply struct {
	*http.Response
	text string
	err  error
}

func readReply(resp *http.Response, err error) reply {
	if err != nil {
		return reply{Response: &http.Response{}, text: err.Error(), err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp, string(body), err}
}

// get fetches address with headers given as name, value, name, value.
func get(client *http.Client, address string, headers ...string) reply {
	req := must(http.NewRequest(http.MethodGet, address, nil))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return readReply(client.Do(req))
}

// want checks the status, which is 0 for an error, and a part of the text.
func (r reply) want(t *testing.T, status int, text string) reply {
	t.Helper()
	if r.StatusCode != status || !strings.Contains(r.text, text) || status != 0 && r.err != nil {
		t.Fatalf("got %d %.300q (%v), want %d with %q", r.StatusCode, r.text, r.err, status, text)
	}
	return r
}

func (g *rig) wasInspected(r reply) bool {
	return g.Certificate() != nil && r.TLS.PeerCertificates[0].CheckSignatureFrom(g.Certificate()) == nil
}

// wire is one end of a connection, for tests that mind each byte.
type wire struct {
	net.Conn
	in *bufio.Reader
}

func newWire(conn net.Conn) *wire {
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &wire{conn, bufio.NewReader(conn)}
}

func (g *rig) open(door entrance) *wire { return g.openFrom("127.0.0.1", door) }

func (g *rig) openFrom(source string, door entrance) *wire {
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}).Dial("tcp", g.doors[door])
	if errors.Is(err, syscall.EADDRNOTAVAIL) {
		testkit.Lacking(g.t, "the loopback address "+source)
	} else if err != nil { // a refusal can overtake the end of the dial
		var peer net.Conn
		conn, peer = net.Pipe()
		peer.Close()
	}
	g.t.Cleanup(func() { conn.Close() })
	return newWire(conn)
}

// redirected opens a connection as a firewall would have redirected it from aim.
func (g *rig) redirected(aim string) *wire {
	g.mutex.Lock()
	g.aim = netip.MustParseAddrPort(aim)
	g.mutex.Unlock()
	return g.open(transparent)
}

// connected opens a CONNECT tunnel.
func (g *rig) connected(target string) *wire {
	g.t.Helper()
	w := g.open(explicit)
	w.connect(target).want(g.t, http.StatusOK, "")
	return w
}

func (w *wire) Read(p []byte) (int, error) { return w.in.Read(p) }

func (w *wire) send(text string) *wire {
	_, _ = io.WriteString(w, text) // the test notices by what it reads
	return w
}

func (w *wire) closeWrite() { _ = w.Conn.(halfCloser).CloseWrite() }

func (w *wire) connect(target string) reply {
	w.send("CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n")
	resp, err := http.ReadResponse(w.in, nil)
	if err == nil && resp.StatusCode == http.StatusOK {
		return reply{Response: resp}
	}
	return readReply(resp, err)
}

func (w *wire) reply() reply { return readReply(http.ReadResponse(w.in, nil)) }

func (w *wire) get(target, host string) reply {
	return w.send("GET " + target + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n").reply()
}

// request reads a request's head, for a scripted origin. It returns nil at the end.
func (w *wire) request() *http.Request {
	req, _ := http.ReadRequest(w.in)
	return req
}

func (w *wire) expect(t *testing.T, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(w, got); string(got) != want {
		t.Fatalf("read %.200q (%v), want %.200q", got[:n], err, want)
	}
}

// expectEnd checks that the connection ends with no further bytes, and returns how.
func (w *wire) expectEnd(t *testing.T) error {
	t.Helper()
	rest, err := io.ReadAll(w)
	if timeout, ok := errors.AsType[net.Error](err); len(rest) > 0 || ok && timeout.Timeout() {
		t.Fatalf("read %.200q (%v), want the end", rest, err)
	}
	return err
}

// secure starts TLS. A failed handshake shows in the first reply.
func (w *wire) secure(config *tls.Config) *wire { return newWire(tls.Client(w, config)) }

func echo(w *wire) { _, _ = io.Copy(w.Conn, w.in) }
