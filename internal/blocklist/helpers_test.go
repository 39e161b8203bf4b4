package blocklist

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// fakeSites knows a few famous hosts.
type fakeSites struct{}

var topHosts = []domain.Name{"sites.google.com", "docs.google.com", "www.google.com", "github.com", "bit.ly", "www.youtube.com"}

func (fakeSites) WellKnown(n domain.Name) bool {
	return slices.ContainsFunc([]domain.Name{"google.com", "github.com", "bit.ly", "youtube.com", "famous.example"}, n.Under)
}

func (fakeSites) Essential(n domain.Name, withSubdomains bool) bool {
	if !withSubdomains {
		return slices.Contains(topHosts, n)
	}
	return n == "pages.dev" || slices.ContainsFunc(topHosts, func(host domain.Name) bool { return host.Under(n) })
}

var phishing = config.List{Category: config.CategoryPhishing}

func mustRead(t testing.TB, text string, settings config.List) *List {
	t.Helper()
	list, err := Read(strings.NewReader(text), settings, fakeSites{})
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func groupOf(lists ...*List) *Group { return new(NewGroup(lists)) }

// stops judges a name, an address or a URL, as the policy does.
func stops(t testing.TB, g *Group, input string) bool {
	t.Helper()
	if addr, err := netip.ParseAddr(input); err == nil {
		return g.MatchAddr(addr).List != nil
	}
	if !strings.Contains(input, "/") {
		return g.MatchName(domain.Name(input)).List != nil
	}
	u := mustURL(t, input)
	if g.MatchURL(u).List != nil {
		if !g.HasURLsOn(u.Host) {
			t.Errorf("%s is listed, but its host is said to have no URL entries", input)
		}
		return true
	}
	return g.MatchName(u.Name).List != nil || g.MatchAddr(u.Addr).List != nil
}

func mustURL(t testing.TB, text string) *weburl.URL {
	t.Helper()
	u, err := weburl.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return &u
}

// listCase is a list and what it must do. Inputs are separated by spaces.
type listCase struct {
	name, text      string
	settings        config.List
	stopped, passed string
	skipped         Skipped
	setAside        int
}

func runCases(t *testing.T, cases []listCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			list := mustRead(t, c.text, c.settings)
			checkVerdicts(t, groupOf(list), c.stopped, c.passed)
			if list.Skipped != c.skipped || list.SetAside != c.setAside {
				t.Errorf("skipped %q and set aside %d, want %q and %d", list.Skipped, list.SetAside, c.skipped, c.setAside)
			}
		})
	}
}

func checkVerdicts(t *testing.T, g *Group, stopped, passed string) {
	t.Helper()
	for input := range strings.FieldsSeq(stopped) {
		if !stops(t, g, input) {
			t.Errorf("%s passes", input)
		}
	}
	for input := range strings.FieldsSeq(passed) {
		if stops(t, g, input) {
			t.Errorf("%s is stopped", input)
		}
	}
}
