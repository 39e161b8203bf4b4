package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"

	"phishguard/internal/testkit"
)

const (
	// lookalike is a name that the shipped model stops and that no list holds.
	lookalike = "paypa1-login.example"
	// siteAddress is what the mock upstream answers for most names.
	siteAddress = "203.0.113.10"
	pageAddress = "192.0.2.80"
)

// office is a daemon on loopback with a mock upstream and a mock origin.
// Names under web.example resolve to the origin.
type office struct {
	*testkit.Daemon
	t                        *testing.T
	dir, config              string
	dns, proxy, pages, admin string
	upstream                 *testkit.Resolver
	origin                   *httptest.Server
	site                     *http.ServeMux // the origin's, to which a test may add pages
	originHits               atomic.Int64
}

// newOffice prepares an office without starting its daemon.
func newOffice(t *testing.T) *office {
	o := &office{t: t, dir: t.TempDir()}
	o.dns, o.proxy, o.pages, o.admin = testkit.FreeAddress(t), testkit.FreeAddress(t), testkit.FreeAddress(t), testkit.FreeAddress(t)
	o.upstream = testkit.NewResolver(t,
		"*.example 300 A "+siteAddress, "*.web.example 300 A 127.0.0.1", "inside.example 300 A 127.0.0.9",
		"alias.example 300 CNAME bad.example.", "hosted.example 300 A 203.0.113.66")
	o.site = http.NewServeMux()
	o.site.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		o.originHits.Add(1)
		fmt.Fprint(w, "origin served ", r.URL.RequestURI())
	})
	o.origin = httptest.NewServer(o.site)
	t.Cleanup(o.origin.Close)
	testkit.WriteFile(t, o.dir, "phish.txt", "bad.example\nbad.web.example\n203.0.113.66\nhttp://forms.web.example/evil\n")
	testkit.WriteFile(t, o.dir, "rumours.txt", "rumoured.example\nrumoured.web.example\n")
	return o
}

const officeLists = `
lists:
  - {name: phish, source: phish.txt, category: phishing}
  - {name: rumours, source: rumours.txt, category: phishing, action: warn}
`

func startOffice(t *testing.T, settings string) *office {
	o := newOffice(t)
	o.configure(officeLists + settings)
	o.start()
	return o
}

func (o *office) start() { o.Daemon = testkit.StartDaemon(o.t, o.config) }

// configure writes the config file: the listeners and mocks, and then settings.
func (o *office) configure(settings string) {
	o.config = testkit.WriteFile(o.t, o.dir, "phishguard.yaml", fmt.Sprintf(`state_dir: state
dns: {listen: [%q], upstreams: [%q]}
proxy: {listen: [%q], connect_ports: [%s], allow_destinations: [127.0.0.1]}
pages: {listen: [%q], address: [%s]}
admin: {listen: [%q]}
`, o.dns, o.upstream.Addr, o.proxy, o.originPort(), o.pages, pageAddress, o.admin)+settings)
}

func (o *office) originPort() string {
	return o.origin.URL[strings.LastIndexByte(o.origin.URL, ':')+1:]
}

// urlOf returns the address of a page on the origin, under a name.
func (o *office) urlOf(name, target string) string {
	return "http://" + name + ":" + o.originPort() + target
}

// device is a client with a loopback address of its own.
type device struct {
	*office
	address net.IP
}

func (o *office) device(address string) device {
	probe, err := net.Listen("tcp", address+":0")
	if err != nil {
		testkit.Lacking(o.t, "the loopback address "+address)
	}
	probe.Close()
	return device{o, net.ParseIP(address)}
}

// query asks over "udp" or "tcp".
func (d device) query(network, name string, kind uint16) *dns.Msg {
	d.t.Helper()
	var local net.Addr = &net.UDPAddr{IP: d.address}
	if network == "tcp" {
		local = &net.TCPAddr{IP: d.address}
	}
	client := dns.Client{Net: network, Timeout: 20 * time.Second, Dialer: &net.Dialer{LocalAddr: local}}
	reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(name+".", kind).SetEdns0(1232, false), d.dns)
	if err != nil {
		d.t.Fatal(err)
	}
	return reply
}

// resolve returns a name's last address, or else the reply's code.
func (d device) resolve(name string) string {
	d.t.Helper()
	return summarise(d.query("udp", name, dns.TypeA))
}

func summarise(reply *dns.Msg) string {
	if len(reply.Answer) == 0 {
		return dns.RcodeToString[reply.Rcode]
	}
	return dns.Field(reply.Answer[len(reply.Answer)-1], 1)
}

func (d device) expectAnswers(want map[string]string) {
	d.t.Helper()
	for name, want := range want {
		if got := d.resolve(name); got != want {
			d.t.Errorf("%s asked for %s and got %s, want %s", d.address, name, got, want)
		}
	}
}

// page is a whole HTTP response.
type page struct {
	status int
	header http.Header
	body   string
}

// send sends a request to listener, whatever host its URL names. The body is
// posted as a form unless it is empty. Headers are given as "Name: value".
func (d device) send(listener, target, body string, headers ...string) page {
	d.t.Helper()
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{LocalAddr: &net.TCPAddr{IP: d.address}}).DialContext(ctx, network, listener)
	}}
	if listener == d.proxy {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: listener})
	}
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, target, strings.NewReader(body))
	if err != nil {
		d.t.Fatal(err)
	}
	if body != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		d.t.Fatal(err)
	}
	return page{response.StatusCode, response.Header, string(text)}
}

// navigate is send for a page that a person opens.
func (d device) navigate(listener, target string) page {
	d.t.Helper()
	return d.send(listener, target, "", "Accept: text/html")
}

func (o *office) adminPage(path string) string {
	o.t.Helper()
	return o.device("127.0.0.1").send(o.admin, "http://"+o.admin+path, "").expect(o.t, http.StatusOK).body
}

func (p page) expect(t *testing.T, status int, texts ...string) page {
	t.Helper()
	if p.status != status {
		t.Fatalf("status %d, want %d:\n%s", p.status, status, p.body)
	}
	expectTexts(t, p.body, texts...)
	return p
}

func expectTexts(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
