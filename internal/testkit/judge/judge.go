// Package judge gives tests a real engine on a small config. It is apart from
// testkit so that the packages that the engine imports can use that.
package judge

import (
	"net/netip"
	"strings"
	"testing"

	"phishguard/classifier"
	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/lan"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// Bench is an engine with two lists: "ads" has ads.example, and "phish" has bad.example.
type Bench struct {
	Engine *policy.Engine
	Config *config.Config
	Lists  []*blocklist.List
	t      testing.TB
}

// New returns a bench whose state folder is a fresh one, with more settings as YAML.
func New(t testing.TB, settings string) *Bench {
	t.Helper()
	cfg, err := config.Parse("lists: [{name: ads, source: ads.txt}, {name: phish, source: phish.txt, category: phishing}]\n" + settings)
	if err != nil {
		t.Fatal(err)
	}
	cfg.StateDir = t.TempDir()
	cfg.CacheDir = cfg.StateDir
	b := &Bench{Engine: policy.NewEngine(&lan.View{}), Config: cfg, t: t}
	b.SetPhishing("bad.example")
	return b
}

// SetPhishing replaces the entries of the list "phish".
func (b *Bench) SetPhishing(entries ...string) {
	b.t.Helper()
	b.Lists = nil
	for i, text := range []string{"ads.example", strings.Join(entries, "\n")} {
		list, err := blocklist.Read(strings.NewReader(text+"\n"), b.Config.Lists[i], classifier.Embedded())
		if err != nil {
			b.t.Fatal(err)
		}
		b.Lists = append(b.Lists, list)
	}
	isLocal := func(name domain.Name) bool { return name.Under("lan") }
	b.Engine.Use(policy.NewSnapshot(b.Config, b.Lists, classifier.New(classifier.Embedded(), nil), isLocal))
}

// Request returns the look-up of a name or an address by the client at an address.
func Request(client, host string) *policy.Request {
	parsed, _ := weburl.ParseHost(host)
	return &policy.Request{Client: policy.Client{Addr: netip.MustParseAddr(client)}, Host: parsed}
}

// Action returns what happens to that look-up.
func (b *Bench) Action(client, host string) string {
	return b.Engine.Decide(Request(client, host)).Action.String()
}
