package policy_test

import (
	"net/netip"
	"strings"
	"testing"

	"phishguard/classifier"
	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// lookalike is a name that the shipped model stops and that no list holds.
const lookalike = "paypa1-login.example"

var laptop = policy.Client{Addr: netip.MustParseAddr("192.168.1.20")}

// privateLAN serves private addresses, and knows the MACs in it.
type privateLAN map[netip.Addr]config.MAC

func (privateLAN) Serves(addr netip.Addr) bool      { return addr.IsPrivate() }
func (l privateLAN) MAC(addr netip.Addr) config.MAC { return l[addr] }

// listSettings names the lists of listContents.
const listSettings = `
lists:
  - {name: ads, source: ads.txt}
  - {name: phish, source: phish.txt, category: phishing}
  - {name: rumours, source: rumours.txt, category: phishing, action: warn}
`

var listContents = map[string]string{
	"ads":     "tracker.example\nboth.example\ngoogle.com\nnas.lan\n",
	"phish":   "bad.example\nboth.example\n203.0.113.66\nhttps://forms.example/d/evil\nrumoured.bad.example\n",
	"rumours": "rumoured.example\nrumoured.bad.example\n",
	"fresh":   "fresh.example\nwikipedia.org\ntenant.pages.dev\nfresh.lan\n",
}

func newSnapshot(t testing.TB, settings string) *policy.Snapshot {
	t.Helper()
	cfg, err := config.Parse(listSettings + settings)
	if err != nil {
		t.Fatal(err)
	}
	var lists []*blocklist.List
	for _, settings := range cfg.Lists {
		list, err := blocklist.Read(strings.NewReader(listContents[settings.Name]), settings, classifier.Embedded())
		if err != nil {
			t.Fatal(err)
		}
		lists = append(lists, list)
	}
	isLocal := func(name domain.Name) bool { return name.Under("lan") }
	return policy.NewSnapshot(cfg, lists, classifier.New(classifier.Embedded(), cfg.Protect), isLocal)
}

func newEngine(t testing.TB, settings string) *policy.Engine {
	t.Helper()
	engine := policy.NewEngine(privateLAN{})
	engine.Use(newSnapshot(t, settings))
	return engine
}

// ask builds a request from a name or URL, then any aliases and addresses, all separated by spaces.
func ask(t testing.TB, client policy.Client, text string) *policy.Request {
	t.Helper()
	fields := strings.Fields(text)
	url, err := weburl.Parse(fields[0])
	if err != nil {
		t.Fatal(err)
	}
	req := &policy.Request{Client: client, Host: url.Host}
	if strings.Contains(fields[0], "/") {
		req.URL = &url
	}
	for _, hop := range fields[1:] {
		if addr, err := netip.ParseAddr(hop); err == nil {
			req.Addrs = append(req.Addrs, addr)
		} else {
			req.Aliases = append(req.Aliases, domain.Name(hop))
		}
	}
	return req
}

// outcome returns the action and the deciding reason as one line.
func outcome(engine *policy.Engine, req *policy.Request) string {
	verdict := engine.Decide(req)
	return strings.TrimSpace(verdict.Action.String() + " " + string(verdict.AppendReason(nil, req)))
}

func expectOutcomes(t *testing.T, engine *policy.Engine, client policy.Client, want map[string]string) {
	t.Helper()
	for input, want := range want {
		if got := outcome(engine, ask(t, client, input)); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}
