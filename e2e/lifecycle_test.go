package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"phishguard/internal/testkit"
)

func TestReload(t *testing.T) {
	o := startOffice(t, "")
	laptop := o.device("127.0.0.1")
	laptop.expectAnswers(map[string]string{"shop.example": siteAddress, "new.example": siteAddress, "bad.example": "NXDOMAIN"})

	testkit.WriteFile(t, o.dir, "phish.txt", "new.example\n")
	o.configure(officeLists + "policies: [{name: default, block: [shop.example]}]\n")
	if !o.Reload() {
		t.Fatal("a good reload was refused")
	}
	afterReload := map[string]string{"shop.example": "NXDOMAIN", "new.example": "NXDOMAIN", "bad.example": siteAddress}
	laptop.expectAnswers(afterReload)

	taken, err := net.Listen("tcp", testkit.FreeAddress(t))
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	testkit.WriteFile(t, o.dir, "phish.txt", "bad.example\n")
	testkit.WriteFile(t, o.dir, "page.txt", "<!doctype html>\n<html><body>Not found</body></html>\n")
	good := readFile(t, o.config)
	for fault, config := range map[string]string{
		"an unknown key":     good + "polices: []\n",
		"an empty file":      "",
		"a port in use":      strings.Replace(good, o.admin, taken.Addr().String(), 1),
		"an unreadable list": strings.Replace(good, "rumours.txt", "page.txt", 1),
	} {
		testkit.WriteFile(t, o.dir, "phishguard.yaml", strings.Replace(config, "block: [shop.example]", "block: []", 1))
		if o.Reload() {
			t.Fatalf("%s was accepted", fault)
		}
		laptop.expectAnswers(afterReload)
	}
	expectTexts(t, o.adminPage("/healthz"), "the last reload failed")
}

func TestReloadMovesAListener(t *testing.T) {
	o := startOffice(t, "")
	old := o.dns
	o.dns = testkit.FreeAddress(t)
	o.configure(officeLists)
	if !o.Reload() {
		t.Fatal("the reload was refused")
	}
	o.device("127.0.0.1").expectAnswers(map[string]string{"bad.example": "NXDOMAIN"})
	if conn, err := net.Dial("tcp", old); err == nil {
		conn.Close()
		t.Error("the old address still listens")
	}
}

func TestAFeedRefreshesAndOutlivesItsServer(t *testing.T) {
	var content atomic.Value
	content.Store("first.example\n")
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content.Load()) }))
	defer feed.Close()
	o := newOffice(t)
	// By name, which only the daemon's own upstream knows.
	o.configure("lists: [{name: feed, refresh: 1s, source: " + strings.Replace(feed.URL, "127.0.0.1", "feed.web.example", 1) + "/list.txt}]\n")
	o.start()
	laptop := o.device("127.0.0.1")
	testkit.Eventually(t, "the first download", func() bool { return laptop.resolve("first.example") == "NXDOMAIN" })
	laptop.expectAnswers(map[string]string{"second.example": siteAddress})
	content.Store("first.example\nsecond.example\n")
	testkit.Eventually(t, "a refresh", func() bool { return laptop.resolve("second.example") == "NXDOMAIN" })

	content.Store("<html><body>Sign in to the hotel's network</body></html>")
	testkit.Eventually(t, "a health warning", func() bool { return strings.Contains(o.adminPage("/healthz"), "list feed:") })
	laptop.expectAnswers(map[string]string{"second.example": "NXDOMAIN"})

	feed.Close()
	o.Stop()
	if output, status := phishguard(t, "", "check", "--config", o.config, "second.example"); status != 1 {
		t.Errorf("check did not use the saved feed: %s", output)
	}
	o.start()
	laptop.expectAnswers(map[string]string{"second.example": "NXDOMAIN"})
}

func TestStopFinishesRequestsInFlight(t *testing.T) {
	o := startOffice(t, "")
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		o.Signal(os.Interrupt)
		testkit.Eventually(t, "the proxy to stop listening", func() bool {
			conn, err := net.Dial("tcp", o.proxy)
			return err != nil || conn.Close() != nil
		})
		fmt.Fprint(w, "finished")
	}))
	defer slow.Close()
	o.device("127.0.0.1").send(o.proxy, slow.URL, "").expect(t, http.StatusOK, "finished")
	if status := o.Stop(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}

func TestATakenPortEndsTheStartWithItsHolder(t *testing.T) {
	o := startOffice(t, "")
	output, status := phishguard(t, "", "serve", "--config", o.config)
	if status == 0 {
		t.Error("a second daemon started on the same ports")
	}
	expectTexts(t, output, o.dns, "choose another address")
}

// The defaults name public resolvers and feeds, so this runs with no route out.
func TestFirstRunOnDefaultsWithoutRoot(t *testing.T) {
	binary := testkit.Binary(t)
	if !testkit.Isolate(t) {
		return
	}
	const nobody = "65534"
	home := t.TempDir()
	testkit.Run(t, "install", binary, home)
	testkit.Run(t, "chown", "-R", nobody, filepath.Dir(home))
	command := exec.Command(testkit.Program(t, "setpriv"), "--reuid", nobody, "--regid", nobody, "--clear-groups", filepath.Join(home, "phishguard"), "serve")
	command.Env = []string{"HOME=" + home}
	daemon := testkit.StartCommand(t, command)

	expectTexts(t, daemon.Log(), filepath.Join(home, ".local/state/phishguard"))
	var results strings.Builder
	for line := range strings.Lines(daemon.Log()) {
		if words := strings.Fields(line); strings.HasPrefix(line, "  ") {
			results.WriteString(testkit.Run(t, words[0], words[1:]...))
		}
	}
	expectTexts(t, results.String(), "NXDOMAIN", "imitates paypal.com", "phishguard blocked")
}

func TestABrokenListFileDoesNotStopTheStart(t *testing.T) {
	o := newOffice(t)
	testkit.WriteFile(t, o.dir, "page.txt", "<!doctype html>\n<html></html>\n")
	o.configure(officeLists + "  - {name: late, source: late.txt, refresh: 1s}\n  - {name: page, source: page.txt}\n")
	o.start()
	laptop := o.device("127.0.0.1")
	laptop.expectAnswers(map[string]string{"shop.example": siteAddress, "bad.example": "NXDOMAIN"})
	expectTexts(t, o.adminPage("/healthz"), "list late: not in force", "list page: not in force")
	testkit.WriteFile(t, o.dir, "late.txt", "shop.example\n")
	testkit.Eventually(t, "the file to be read", func() bool { return laptop.resolve("shop.example") == "NXDOMAIN" })
}

func TestReloadAsksFeedsAndKeepsTheCopyOfAnEarlierSource(t *testing.T) {
	var content atomic.Value
	content.Store("a.example\nb.example\nc.example\nd.example\n")
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/first":
			fmt.Fprint(w, content.Load())
		case "/small":
			fmt.Fprintln(w, "small.example")
		default:
			http.NotFound(w, r)
		}
	}))
	defer feed.Close()
	o := newOffice(t)
	useSource := func(path string) { o.configure("lists: [{name: feed, source: " + feed.URL + path + "}]\n") }
	laptop := o.device("127.0.0.1")
	awaitListed := func(name string) {
		t.Helper()
		testkit.Eventually(t, name+" to be listed", func() bool { return laptop.resolve(name) == "NXDOMAIN" })
	}
	useSource("/first")
	o.start()
	awaitListed("a.example")
	content.Store(content.Load().(string) + "e.example\n")
	o.Reload()
	awaitListed("e.example")

	useSource("/mistyped")
	o.Reload()
	testkit.Eventually(t, "a health warning", func() bool { return strings.Contains(o.adminPage("/healthz"), "list feed:") })
	laptop.expectAnswers(map[string]string{"a.example": "NXDOMAIN"})
	useSource("/small")
	o.Reload()
	awaitListed("small.example")
	laptop.expectAnswers(map[string]string{"a.example": siteAddress})
}
