package e2e

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"phishguard/internal/testkit"
)

// kill ends the daemon without warning, and waits until it has gone.
func (o *office) kill() {
	o.Signal(os.Kill)
	o.Stop()
}

func TestOverridesFromTheShell(t *testing.T) {
	o := startOffice(t, `
devices: [{name: Front desk, clients: [127.0.0.21]}]
policies: [{name: default, locked_block: [casino.example]}]`)
	desk, other := o.device("127.0.0.21"), o.device("127.0.0.22")
	expectTexts(t, o.shell(0, "allow", "bad.example", "--for", "1h", "--device", "front desk", "--note", "an invoice"), "allow bad.example for device 127.0.0.21 until")
	expectTexts(t, o.shell(0, "block", "News.example", "--json"), `"target":"news.example"`)
	o.kill()
	o.shell(1, "check", "news.example")
	expectTexts(t, o.shell(2, "status"), "cannot reach the daemon")
	o.start()
	desk.expectAnswers(map[string]string{"bad.example": siteAddress, "www.news.example": "NXDOMAIN"})
	other.expectAnswers(map[string]string{"bad.example": "NXDOMAIN", "alias.example": "NXDOMAIN"})
	expectTexts(t, o.shell(0, "why", "news.example"), "blocked for everyone by the override news.example")
	expectTexts(t, o.shell(0, "why", "alias.example"), "leads to bad.example")
	expectTexts(t, o.shell(0, "overrides", "export"), "block:\n      - news.example", "# Left out: allow bad.example")
	expectTexts(t, o.shell(0, "lists"), "rumours", "ok")

	for message, arguments := range map[string][]string{
		"locked_block": {"allow", "www.casino.example"}, "write one of default": {"allow", "a.example", "--policy", "nobody"},
		"no device has that name": {"pause", "--device", "attic"}, "device is not valid": {"allow", "a.example", "--device", ""},
		"with its unit": {"allow", "a.example", "--for", "60"}, "no such override": {"overrides", "remove", "a.example"},
	} {
		expectTexts(t, o.shell(2, arguments...), message)
	}
	o.api(http.MethodPost, "/overrides", `{"action":"allow","target":"bad.example","devcie":"127.0.0.21"}`).expect(t, http.StatusBadRequest)

	expectTexts(t, o.shell(0, "block", "198.51.100.7"), "in DNS and on the web only")

	o.shell(0, "pause")
	other.expectAnswers(map[string]string{"bad.example": siteAddress, lookalike: siteAddress, "casino.example": "NXDOMAIN"})
	o.AwaitLine("host", lookalike, "mode", "paused")
	expectTexts(t, o.shell(0, "status"), "pause for everyone until")
	o.shell(0, "resume")
	o.shell(0, "overrides", "remove", "news.example")
	other.expectAnswers(map[string]string{"bad.example": "NXDOMAIN", "news.example": siteAddress})
	o.awaitAPI("/audit", "(an invoice)", "removed: block news.example for everyone", "token at 127.0.0.1")

	o.shell(0, "allow", "bad.example", "--for", "1s")
	testkit.Eventually(t, "the override to expire", func() bool { return other.resolve("bad.example") == "NXDOMAIN" })
}

func TestLogFromTheShell(t *testing.T) {
	o := newOffice(t)
	testkit.WriteFile(t, o.dir, "ads.txt", "ads.example\n")
	o.configure(officeLists + "  - {name: ads, source: ads.txt}\n")
	o.start()
	d := o.device("127.0.0.1")
	d.expectAnswers(map[string]string{"ads.example": "NXDOMAIN", "private-interest.example": siteAddress, "xn--bcher-kva.bad.example": "NXDOMAIN"})
	d.send(o.proxy, "http://bad.web.example/page?victim=secret-name", "")
	o.Stop()
	_ = filepath.WalkDir(filepath.Join(o.dir, "state"), func(path string, file fs.DirEntry, _ error) error {
		if !file.IsDir() && (strings.Contains(readFile(t, path), "private-interest") || strings.Contains(readFile(t, path), "secret-name")) {
			t.Errorf("%s has an allowed name or a query string", path)
		}
		return nil
	})
	o.start()
	for arguments, want := range map[string]int{
		"log": 3, "log --json": 3, "log --threats": 2, "log -n 1": 1, "log bücher.bad.example": 1, "log https://ADS.example/x": 1,
		"log --export csv": 4, "log --export jsonl --device 127.0.0.2": 0, "log --since 1h --action block": 3,
	} {
		if got := o.shell(0, strings.Fields(arguments)...); strings.Count(got, "\n") != want {
			t.Errorf("%s printed, where %d lines are right:\n%s", arguments, want, got)
		}
	}
	expectTexts(t, o.api(http.MethodGet, "/activity", "").body, `"stopped":1`)
	o.configure(officeLists + "  - {name: ads, source: ads.txt}\nlog: {mask_clients: true}")
	o.Reload()
	expectTexts(t, o.shell(2, "log", "--device", "127.0.0.1"), "log.mask_clients is on")

	follow := exec.CommandContext(t.Context(), testkit.Binary(t), "log", "--follow", "-n", "1", "--config", o.config)
	output, err := follow.StdoutPipe()
	if err != nil || follow.Start() != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = follow.Wait() })
	lines := bufio.NewScanner(output)
	lines.Scan()
	d.resolve("later.ads.example")
	lines.Scan()
	expectTexts(t, lines.Text(), "block", "127.0.0.0/24", "later.ads.example", "listed in ads")
}

// receiver is a webhook that keeps what it gets.
type receiver struct {
	*httptest.Server
	mutex sync.Mutex
	got   string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.got += string(body) + "\n"
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) await(t *testing.T, text string) (got string) {
	t.Helper()
	testkit.Eventually(t, "an alert with "+text, func() bool {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		got = r.got
		return strings.Contains(got, text)
	})
	return got
}

func TestIncidentsReportsAndTheirAlerts(t *testing.T) {
	hook := newReceiver(t)
	feed := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(feed.Close)
	o := startOffice(t, fmt.Sprintf("  - {name: gone, source: %q, refresh: 1s}\nalerts: [%q]\n", feed.URL, hook.URL)+`
policies: [{name: guest}]
networks: [{clients: [127.0.0.23], policy: guest}]`)
	prefetcher, clicker, guest := o.device("127.0.0.21"), o.device("127.0.0.22"), o.device("127.0.0.23")
	prefetcher.resolve("garden.web.example")
	clicker.send(o.proxy, o.urlOf("garden.web.example", "/"), "").expect(t, http.StatusOK)
	guest.resolve("garden.web.example")
	testkit.WriteFile(t, o.dir, "phish.txt", "bad.example\ngarden.web.example\n")
	o.Reload()
	for _, text := range []string{o.shell(0, "incidents"), o.shell(0, "visits", "http://garden.web.example/x"), hook.await(t, `"kind":"incident"`)} {
		if expectTexts(t, text, "looked up, and was not warned", "connected, and was not warned"); strings.Contains(text, "127.0.0.23") {
			t.Errorf("a guest's visit is in:\n%s", text)
		}
	}

	for range 3 {
		clicker.resolve("bad.example")
	}
	foreign := clicker.navigate(o.proxy, "http://bad.example/").expect(t, http.StatusForbidden, "&amp;report")
	if strings.Contains(foreign.body, "token") {
		t.Errorf("a page on a foreign origin has a token:\n%s", foreign.body)
	}
	clicker.send(o.pages, "http://phishguard.internal/report", "token=made-up", "Origin: http://phishguard.internal").expect(t, http.StatusForbidden)
	clicker.report("http://bad.example/", "my%0Abank").expect(t, http.StatusOK, "your report is sent")
	o.awaitAPI("/reports", `"comment":"my bank"`)
	clicker.expectAnswers(map[string]string{"bad.example": "NXDOMAIN"})
	clicker.continuePast("rumoured.example")
	hook.await(t, `"kind":"report"`)
	hook.await(t, `"kind":"continue"`)
	if got := hook.await(t, `"kind":"stale_list"`); strings.Count(got, "Blocked a threat: bad[.]example") != 1 {
		t.Errorf("one threat did not give one alert:\n%s", got)
	}
}

// continuePast lifts a warning as a person would.
func (d device) continuePast(name string) {
	d.t.Helper()
	const home = "http://phishguard.internal"
	shown := d.navigate(d.pages, home+"/stopped?url=http://"+name+"/")
	token := tokenField.FindStringSubmatch(shown.expect(d.t, http.StatusOK, `action="/continue"`).body)[1]
	d.send(d.pages, home+"/continue", "token="+token, "Origin: "+home).expect(d.t, http.StatusSeeOther)
}

func TestThresholdPreview(t *testing.T) {
	o := startOffice(t, "policies: [{name: default, block_at: off}]")
	o.device("127.0.0.1").expectAnswers(map[string]string{lookalike: pageAddress, "garden.example": siteAddress, "rumoured.example": pageAddress})
	o.api(http.MethodGet, "/preview?warn_at=off", "").expect(t, http.StatusOK, `"hosts":3`, `"warned_now":2,"warned_then":1`, `"host":"`+lookalike)
	o.api(http.MethodGet, "/preview?warn_at=0.001", "").expect(t, http.StatusOK, `"changes":[]`)
}

func TestConfigHashFollowsMeaning(t *testing.T) {
	o := startOffice(t, "")
	hashes := func(settings string) (whole, rules any) {
		o.configure(officeLists + settings)
		o.Reload()
		status := decoded[map[string]any](t, o.shell(0, "status", "--json"))
		expectTexts(t, o.adminPage("/metrics"), fmt.Sprintf("phishguard_config_info{hash=%q,rules=%q", status["config_hash"], status["rules_hash"]))
		return status["config_hash"], status["rules_hash"]
	}
	whole, rules := hashes("")
	for settings, want := range map[string][2]bool{
		"# a comment": {true, true}, "log: {max_age: 1d}": {false, true}, "policies: [{name: default, block: [a.example/b]}]": {false, false},
	} {
		if w, r := hashes(settings); [2]bool{w == whole, r == rules} != want {
			t.Errorf("%s: the hashes went from %s and %s to %s and %s", settings, whole, rules, w, r)
		}
	}
}
