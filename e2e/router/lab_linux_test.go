package router

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"phishguard/internal/testkit"
	"phishguard/internal/testkit/netlab"
)

const (
	laptop, camera, guest    = netlab.Laptop, netlab.Camera, netlab.Guest
	router, internet, branch = netlab.Router, netlab.Internet, netlab.Branch

	pageAddress = "198.19.255.254"
	// What curl and dig show when a connection is refused, and dig for a blocked name.
	refused, blocked = "refused", "NXDOMAIN"
	blockPage        = "403"
	// withECH is an HTTPS record with the keys alpn=h2 and ech.
	withECH = "00010000010003026832000500040002abcd"
)

// family is the lab's addresses in IPv4 or IPv6.
type family struct{ site, resolver, listed, doh, branch, lanRouter, guestRouter, wanRouter string }

var families = []family{
	{netlab.Site4, netlab.Resolver4, netlab.Listed4, netlab.DoH4, netlab.Branch4, "192.168.1.1", "192.168.20.1", "192.168.0.2"},
	{netlab.Site6, netlab.Resolver6, netlab.Listed6, netlab.DoH6, netlab.Branch6, "2001:db8:1::1", "2001:db8:20::1", "2001:db8:f::2"},
}

// lab is a router on which dnsmasq has port 53 and an admin page has 80 and
// 443. On its internet every name leads to one site.
type lab struct {
	*testkit.Daemon
	t           *testing.T
	dir, config string
	// feed is what the internet serves at /feed.
	feed atomic.Pointer[string]
}

// newLab returns nil outside the namespace, where the test has nothing left to do.
func newLab(t *testing.T) *lab {
	t.Helper()
	for _, program := range []string{"curl", "dig", "dnsmasq", "nft", "nsenter", "setpriv"} {
		testkit.Program(t, program)
	}
	t.Parallel()
	if testkit.Binary(t); !testkit.Isolate(t) {
		return nil
	}
	l := &lab{t: t, dir: t.TempDir()}
	l.must(netlab.Build())
	testkit.UseResolver(t, "192.168.1.1")
	testkit.WriteFile(t, l.dir, "phish.txt", "bad.example\n"+netlab.Listed4+"\n"+netlab.Listed6+"\n")
	testkit.WriteFile(t, l.dir, "rumours.txt", "rumoured.example\n")
	for _, host := range []netlab.Host{router, camera, internet, branch} {
		l.serve(host)
	}
	l.background(internet.Dnsmasq("--address=/#/"+netlab.Site4, "--address=/#/"+netlab.Site6, "--local=/#/", "--local-ttl=60",
		"--address=/branch.example/"+netlab.Branch4, "--address=/branch.example/"+netlab.Branch6,
		"--address=/internal/", "--dns-rr=secret.example,65,"+withECH))
	l.background(router.Dnsmasq("--server="+netlab.Resolver4, "--cache-size=0", "--local=/lan/", "--host-record=nas.lan,nas,192.168.1.5"))
	testkit.Eventually(t, "the resolvers", func() bool { return l.dig(laptop, "192.168.1.1", "bad.example") == netlab.Site4 })
	return l
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) background(command *exec.Cmd) {
	l.must(command.Start())
	l.t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
}

// serve makes a host answer with its name, on the web's ports and some others.
func (l *lab) serve(host netlab.Host) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if feed := l.feed.Load(); r.URL.Path == "/feed" && feed != nil {
			fmt.Fprint(w, *feed)
			return
		}
		fmt.Fprint(w, host)
	})
	for _, port := range []string{"80", "443", "853", "8000"} {
		listener, err := host.Listen(":" + port)
		l.must(err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
		if port == "443" {
			server.StartTLS()
		} else {
			server.Start()
		}
		l.t.Cleanup(func() { _ = server.Config.Close() })
	}
}

const lists = `
lists:
  - {name: phish, source: phish.txt, category: phishing}
  - {name: rumours, source: rumours.txt, category: phishing, action: warn}
`

const interceptLANs = "intercept: {interfaces: [br-lan, br-guest]}\n"

// configure writes the mock upstream and the lists, and then settings.
func (l *lab) configure(settings string) {
	l.write("dns: {upstreams: [" + netlab.Resolver4 + "]}" + lists + settings)
}

func (l *lab) write(settings string) {
	l.config = testkit.WriteFile(l.t, l.dir, "phishguard.yaml", "state_dir: state\n"+settings)
}

// capabilities returns those of the systemd unit, as setpriv takes them.
func (l *lab) capabilities() string {
	unit, err := os.ReadFile(filepath.Join(testkit.Root(), "systemd", "phishguard.service"))
	l.must(err)
	granted := regexp.MustCompile(`CapabilityBoundingSet=(.*)`).FindSubmatch(unit)[1]
	return "-all" + strings.ToLower(strings.ReplaceAll(" "+string(granted), " CAP_", ",+"))
}

func (l *lab) serveCommand() *exec.Cmd {
	return router.Command("setpriv", "--bounding-set="+l.capabilities(), testkit.Binary(l.t), "serve", "--config", l.config)
}

func (l *lab) start(settings string) {
	l.configure(settings)
	l.restart()
}

func (l *lab) restart() { l.Daemon = testkit.StartCommand(l.t, l.serveCommand()) }

func (l *lab) reload(settings string) {
	l.t.Helper()
	if l.configure(settings); !l.Reload() {
		l.t.Fatal("the reload was refused")
	}
}

// run returns what a program printed, and its exit status.
func (l *lab) run(host netlab.Host, arguments ...string) (output string, status int) {
	command := host.Command(arguments...)
	printed, _ := command.CombinedOutput()
	return string(printed), command.ProcessState.ExitCode()
}

func (l *lab) phishguard(arguments ...string) (output string, status int) {
	return l.run(router, append([]string{testkit.Binary(l.t), "--config", l.config}, arguments...)...)
}

func (l *lab) nft(arguments ...string) string {
	l.t.Helper()
	output, status := l.run(router, append([]string{"nft"}, arguments...)...)
	if status != 0 {
		l.t.Fatalf("nft %s: %s", arguments, output)
	}
	return output
}

var (
	digAnswer = regexp.MustCompile(`(?m)^[^;\s]+\s+\d+\s+IN\s+(?:A|AAAA|PTR|HTTPS)\s+(.*)$`)
	digStatus = regexp.MustCompile(`status: (\w+)`)
)

// dig returns the answer, or else the reply's code, refused or "silence".
func (l *lab) dig(host netlab.Host, server string, arguments ...string) string {
	output, _ := l.run(host, append([]string{"dig", "+tries=1", "+time=4", "@" + server}, arguments...)...)
	for _, pattern := range []*regexp.Regexp{digAnswer, digStatus} {
		if found := pattern.FindStringSubmatch(output); found != nil {
			return found[1]
		}
	}
	if strings.Contains(output, "connection refused") {
		return refused
	}
	return "silence"
}

// curl fetches url from address, and returns the body, or else the status or how it failed.
func (l *lab) curl(host netlab.Host, address, url string, arguments ...string) string {
	if address != "" {
		arguments = append(arguments, "--connect-to", "::"+net.JoinHostPort(address, ""))
	}
	output, status := l.run(host, append([]string{"curl", "-sk", "--noproxy", "*", "--max-time", "15", "-w", " %{http_code}", url}, arguments...)...)
	if body, isFine := strings.CutSuffix(output, " 200"); isFine {
		return body
	} else if status == 0 {
		return output[len(output)-3:]
	}
	return map[int]string{6: "unknown name", 7: refused, 28: "silence", 35: "no handshake", 55: refused, 56: refused}[status]
}

func (l *lab) expect(got string, want any, what ...any) {
	l.t.Helper()
	if got != fmt.Sprint(want) {
		l.t.Errorf("%v: got %q, want %q", what, got, want)
	}
}

func (l *lab) expectText(text string, wanted ...string) {
	l.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			l.t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

// expectFiltered checks DNS and the web from a host, in both families.
func (l *lab) expectFiltered(host netlab.Host, filtered bool) {
	l.t.Helper()
	answer, page := netlab.Site4, string(internet)
	if filtered {
		answer, page = blocked, blockPage
	}
	for _, f := range families {
		l.expect(l.dig(host, f.resolver, "bad.example"), answer, host, "asks", f.resolver)
		l.expect(l.curl(host, f.site, "http://bad.example/"), page, host, "fetches from", f.site)
		l.expect(l.curl(host, f.site, "https://shop.example/"), internet, host, "shops at", f.site)
	}
}

func (l *lab) awaitFiltered(host netlab.Host) {
	l.t.Helper()
	testkit.Eventually(l.t, "filtering", func() bool { return l.dig(host, netlab.Resolver4, "bad.example") == blocked })
}

// dial opens a socket on a host.
func (l *lab) dial(host netlab.Host, network, address, port string) (conn net.Conn) {
	l.t.Helper()
	l.must(host.Do(func() (err error) {
		conn, err = net.Dial(network, net.JoinHostPort(address, port))
		return err
	}))
	l.t.Cleanup(func() { conn.Close() })
	return conn
}
