package proxy

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	"phishguard/internal/ca"
	"phishguard/internal/testkit"
	"phishguard/internal/testkit/browser"
)

// trustFile returns a file with the public CA and, if there is one, the gateway's.
func (g *rig) trustFile() string {
	own, _ := os.ReadFile(filepath.Join(g.stateDir, ca.CertificateFile))
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.publicCA.Certificate.Raw})
	return testkit.WriteFile(g.t, g.t.TempDir(), "trusted.pem", string(own)+string(public))
}

// curl returns all that curl prints, whether it succeeds or not.
func curl(t *testing.T, arguments ...string) string {
	output, _ := exec.Command(testkit.Program(t, "curl"), append([]string{"-q", "-sS", "-m", "30", "--noproxy", ""}, arguments...)...).CombinedOutput()
	return string(output)
}

func TestCurl(t *testing.T) {
	upload := testkit.WriteFile(t, t.TempDir(), "upload", strings.Repeat("x", 3<<20)) // large enough for Expect
	sum := checksum(strings.NewReader(strings.Repeat("x", 3<<20)))
	for policyKeys, stopped := range map[string]string{"": "403", "inspect_https: true": "listed as phishing"} {
		g := newRig(t, policyKeys)
		g.mux.HandleFunc("/sum", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, checksum(r.Body)) })
		common := []string{"-x", g.doors[explicit], "--cacert", g.trustFile()}
		for arguments, want := range map[string]string{
			"http://shop.example/a":                                "origin HTTP/1.1 shop.example/a",
			"-0 http://shop.example/a":                             "origin HTTP/1.1 shop.example/a",
			"https://shop.example/a":                               "origin HTTP/2.0 shop.example/a",
			"--http1.1 https://shop.example/a":                     "origin HTTP/1.1 shop.example/a",
			"--tls-max 1.2 https://shop.example/a":                 "shop.example/a",
			"-T " + upload + " http://shop.example/sum":            sum,
			"-T " + upload + " https://shop.example/sum":           sum,
			"--http1.1 -T " + upload + " https://shop.example/sum": sum,
			"http://listed.example/":                               "listed as phishing",
			"https://listed.example/":                              stopped,
		} {
			if got := curl(t, append(common, strings.Fields(arguments)...)...); !strings.Contains(got, want) {
				t.Errorf("with %q, curl %s printed %q", policyKeys, arguments, got)
			}
		}
	}
}

func TestGitOverHTTPS(t *testing.T) {
	program := testkit.Program(t, "git")
	for _, policyKeys := range []string{"", "inspect_https: true"} {
		g, dir := newRig(t, policyKeys), t.TempDir()
		environment := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_SSL_CAINFO=" + g.trustFile(), "PATH=" + os.Getenv("PATH")}
		git := func(arguments ...string) {
			t.Helper()
			command := exec.Command(program, append([]string{"-c", "http.proxy=" + g.doors[explicit], "-c", "user.name=test", "-c", "user.email=test@example.org"}, arguments...)...)
			command.Dir, command.Env = dir, environment
			if output, err := command.CombinedOutput(); err != nil {
				t.Fatalf("git %v: %v\n%s", arguments, err, output)
			}
		}
		backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"}}
		g.mux.HandleFunc("/served.git/", func(w http.ResponseWriter, r *http.Request) {
			r.TransferEncoding = nil // the backend reads to the end, but package cgi refuses chunks
			backend.ServeHTTP(w, r)
		})
		git("init", "--bare", "--initial-branch=main", "served.git")
		git("clone", "https://code.example/served.git", "first")
		content := new(strings.Builder)
		must(io.Copy(content, noise(3<<20))) // past git's buffer, so the push is chunked
		testkit.WriteFile(t, filepath.Join(dir, "first"), "large", content.String())
		git("-C", "first", "add", "large")
		git("-C", "first", "commit", "-m", "Add a file")
		git("-C", "first", "push", "origin", "HEAD:main")
		git("clone", "https://code.example/served.git", "second")
		if string(must(os.ReadFile(filepath.Join(dir, "second", "large")))) != content.String() {
			t.Error("the file came back changed")
		}
		if inspected := g.metric("proxy_forwarded_total", "https") > 0; inspected != (policyKeys != "") {
			t.Errorf("with %q, inspected is %v", policyKeys, inspected)
		}
	}
}

// appPage uses what proxies tend to break.
const appPage = `<!doctype html><body><script>
const say = text => document.body.append(text + ";")
const socket = new WebSocket("wss://shop.example/socket")
const echoed = new Promise(done => { socket.onopen = () => socket.send("echoed"); socket.onmessage = e => done(e.data) })
const event = new Promise(done => new EventSource("/events").onmessage = e => done(e.data))
const posted = fetch("/sum", {method: "POST", body: new Uint8Array(1 << 20)}).then(r => r.text()).then(t => t.split(" ")[0])
Promise.all([echoed, event, posted, performance.getEntriesByType("navigation")[0].nextHopProtocol]).then(all => all.forEach(say))
</script>`

func TestChromium(t *testing.T) {
	g, home := newRig(t, "inspect_https: true, inspect_except: [bank.example]"), t.TempDir()
	g.mux.Handle("/socket", websocket.Handler(func(conn *websocket.Conn) { echo(newWire(conn)) }))
	g.mux.HandleFunc("/app", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, appPage) })
	g.mux.HandleFunc("/sum", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, checksum(r.Body)) })
	g.mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: event\n\n")
		flush(w)
		<-r.Context().Done()
	})
	// The CAs are installed as a user would, so Chromium checks the certificates in full.
	store := filepath.Join(home, ".pki", "nssdb")
	if err := os.MkdirAll(store, 0o700); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, "certutil", "-d", "sql:"+store, "-N", "--empty-password")
	for name, der := range map[string][]byte{"gateway": g.Certificate().Raw, "public": g.publicCA.Certificate.Raw} {
		testkit.Run(t, "certutil", "-d", "sql:"+store, "-A", "-t", "C,,", "-n", name, "-i", testkit.WriteFile(t, home, name, string(der)))
	}
	t.Setenv("HOME", home)
	b := browser.Start(t, "proxy-server="+g.doors[explicit], "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")

	b.Open("https://shop.example/app")
	b.AwaitText("echoed;event;1048576;h2;")
	b.Open("https://bank.example/") // a tunnel, whose ClientHello has a dummy ECH extension
	b.AwaitText("origin HTTP/2.0 bank.example/")
	for name, page := range map[string][2]string{
		"https-block":       {"https://forms.example/phish", "in urls"},
		"https-warning":     {"https://warned.example/", "in doubtful"},
		"https-certificate": {"https://expired.example/", "could not prove who it is"},
	} {
		b.Open(page[0])
		b.AwaitText(page[1])
		b.Screenshot(name)
	}
}
