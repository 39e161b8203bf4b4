package e2e

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"phishguard/internal/testkit"
	"phishguard/internal/testkit/browser"
)

// The machines of a LAN that lives in one network namespace.
const (
	gatewayAddress   = "192.168.1.1"
	forwarderAddress = "192.168.1.2"
	laptopAddress    = "192.168.1.20"
)

// hostilePage tries to read and to frame the page that could lift its warning.
const hostilePage = `<body><script>
const target = "http://` + gatewayAddress + `/stopped?url=http://` + lookalike + `/";
const frame = document.body.appendChild(document.createElement("iframe"));
const framed = new Promise(done => { frame.onload = done; frame.src = target; });
const attempts = [target, "http://phishguard.internal/", "/stopped?url=http://` + lookalike + `/"].map(url =>
  fetch(url, {headers: {Accept: "text/html"}}).then(r => r.text()).catch(() => ""));
Promise.all([...attempts, framed]).then(texts => {
  document.body.append(texts.join().includes("token") || frame.contentDocument ? "result: stolen" : "result: nothing");
});
</script>`

// startLAN serves on the standard ports, with an origin for every name. It
// returns nil outside the namespace.
func startLAN(t *testing.T) *testkit.Daemon {
	testkit.Binary(t)
	if !testkit.Isolate(t) {
		return nil
	}
	for _, command := range []string{
		"link add lan type veth peer name peer", "link set lan up", "link set peer up",
		"addr add " + laptopAddress + "/32 dev lan", "addr add " + forwarderAddress + "/32 dev lan",
		// These answer here without being the machine's own, which the proxy would refuse.
		"route add local " + gatewayAddress + " dev lo src " + laptopAddress, "route add local " + siteAddress + " dev lo src " + laptopAddress,
	} {
		testkit.Run(t, "ip", strings.Fields(command)...)
	}
	for port, start := range map[string]func(*httptest.Server){"80": (*httptest.Server).Start, "443": (*httptest.Server).StartTLS} {
		listener, err := net.Listen("tcp", siteAddress+":"+port)
		if err != nil {
			t.Fatal(err)
		}
		origin := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(serveSite)}}
		start(origin)
		t.Cleanup(origin.Close)
	}
	dir := t.TempDir()
	testkit.WriteFile(t, dir, "phish.txt", "bad.example\n")
	return testkit.StartDaemon(t, testkit.WriteFile(t, dir, "phishguard.yaml", fmt.Sprintf(`state_dir: state
dns: {listen: ["%[1]s:53"], upstreams: ["%[2]s"]}
proxy: {listen: ["%[1]s:3128"]}
pages: {listen: ["%[1]s:80"]}
lists: [{name: phish, source: phish.txt, category: phishing}]
policies: [{name: default, block_at: off}]
`, gatewayAddress, testkit.NewResolver(t, "*.example 300 A "+siteAddress).Addr)))
}

func serveSite(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	if r.URL.Path == "/hostile" {
		fmt.Fprint(w, hostilePage)
		return
	}
	fmt.Fprintf(w, "<p>The real site, at %s", r.URL.RequestURI())
}

func pressContinue(b *browser.Browser) {
	b.Click(".continue summary")
	b.Click(".continue button")
}

func TestBrowserThroughTheProxy(t *testing.T) {
	if startLAN(t) == nil {
		return
	}
	b := browser.Start(t, "proxy-pac-url=http://"+gatewayAddress+"/proxy.pac", "window-size=1100,800")
	b.Open("http://bad.example/")
	expectTexts(t, b.AwaitText("This site was blocked"), "bad.example", "Listed as phishing in phish")
	b.Screenshot("block")

	b.Open("http://" + lookalike + "/signin?from=mail")
	expectTexts(t, b.AwaitText("This site may be a fake"), "look like paypal.com")
	b.Screenshot("warning")
	b.Click(".continue a")
	b.AwaitText("on this device only")
	b.Click(".continue button")
	b.AwaitText("The real site, at /signin?from=mail")
}

func TestBrowserWithDNSAlone(t *testing.T) {
	daemon := startLAN(t)
	if daemon == nil {
		return
	}
	testkit.UseResolver(t, gatewayAddress)
	b := browser.Start(t, "ignore-certificate-errors") // the origin's is its own
	browser.Get(b, chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile))
	b.Open("http://shop.example/hostile")
	b.AwaitText("result: nothing")

	if conn, err := tls.Dial("tcp", gatewayAddress+":443", &tls.Config{ServerName: lookalike, InsecureSkipVerify: true}); err == nil {
		conn.Close()
		t.Error("the page address did not refuse TLS")
	}
	b.Open("http://" + lookalike + "/signin?from=mail")
	b.AwaitText("This site may be a fake")
	if location := browser.Get(b, chromedp.Location()); !strings.HasPrefix(location, "http://"+gatewayAddress+"/") {
		t.Errorf("the warning is shown at %s", location)
	}
	if width := browser.Get(b, chromedp.Evaluate[int]("document.documentElement.scrollWidth")); width > 360 {
		t.Errorf("the page is %d pixels wide on a phone", width)
	}
	b.Screenshot("warning-phone")

	// The browser still holds the page address, so these two are relayed.
	pressContinue(b)
	b.AwaitText("The real site, at /signin?from=mail")
	b.Open("https://" + lookalike + "/secure")
	b.AwaitText("The real site, at /secure")
	expectTexts(t, testkit.Run(t, "curl", "-sSk", "--resolve", lookalike+":443:"+gatewayAddress, "https://"+lookalike+"/relayed"), "at /relayed")
	daemon.AwaitLine("action", "continue", "client", laptopAddress)
}

func TestBrowserBehindAForwarder(t *testing.T) {
	daemon := startLAN(t)
	if daemon == nil {
		return
	}
	forwarder := exec.Command(testkit.Program(t, "dnsmasq"), "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--no-resolv", "--no-hosts",
		"--bind-interfaces", "--listen-address="+forwarderAddress, "--server="+gatewayAddress+"@"+forwarderAddress)
	if err := forwarder.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = forwarder.Process.Kill(); _ = forwarder.Wait() })
	dig := func(name string) string {
		output, _ := exec.Command(testkit.Program(t, "dig"), "+short", "+time=1", "@"+forwarderAddress, name).Output()
		return strings.TrimSpace(string(output))
	}
	testkit.Eventually(t, "dnsmasq", func() bool { return dig("shop.example") == siteAddress })
	// A client that loads no images is recognised too.
	dig("app." + lookalike)
	expectTexts(t, testkit.Run(t, "curl", "-sSL", "-H", "Accept: text/html", "--resolve", "app."+lookalike+":80:"+gatewayAddress, "http://app."+lookalike),
		"all devices behind it")
	testkit.UseResolver(t, forwarderAddress)
	b := browser.Start(t, "window-size=900,900")

	b.Open("http://" + lookalike + "/signin")
	b.AwaitText("This site may be a fake")
	b.Click(".continue summary")
	b.AwaitText("all devices behind it")
	b.Screenshot("warning-shared")
	b.Click(".continue button")
	b.AwaitText("The real site, at /signin")
	daemon.AwaitLine("action", "warn", "client", forwarderAddress)

	// As a mail client or HTTPS would: a look-up, and then no page to show.
	const second = "www." + lookalike
	if got := dig(second); got != gatewayAddress {
		t.Fatalf("%s is %s", second, got)
	}
	dig("bad.example")
	b.Open(home)
	expectTexts(t, b.AwaitText(second), "bad.example")
	b.Screenshot("home")
	pressContinue(b)
	b.AwaitText("The warning is lifted")
	expectTexts(t, testkit.Run(t, "dig", "+short", "-b", forwarderAddress, "@"+gatewayAddress, second), siteAddress)
}

func TestAWarningNeverPointsAtTheRoutersLogin(t *testing.T) {
	testkit.Binary(t)
	if !testkit.Isolate(t) {
		return
	}
	login, err := net.Listen("tcp", "127.0.0.1:443")
	if err != nil {
		t.Fatal(err)
	}
	o := newOffice(t)
	o.pages = "127.0.0.1:80"
	o.configure(officeLists)
	testkit.WriteFile(t, o.dir, "phishguard.yaml", strings.Replace(readFile(t, o.config), ", address: ["+pageAddress+"]", "", 1))
	o.start()
	laptop := o.device("127.0.0.1")
	laptop.expectAnswers(map[string]string{"rumoured.example": "NXDOMAIN"})
	expectTexts(t, o.adminPage("/healthz"), "another program listens on 127.0.0.1:443")

	login.Close()
	for range 2 { // the second time, the daemon itself holds the port
		o.Reload()
		laptop.expectAnswers(map[string]string{"rumoured.example": "127.0.0.1"})
	}
}
