package blocklist

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

func TestTheStrictestListWins(t *testing.T) {
	const text = "a.example\n203.0.113.1\nhttp://b.example/x"
	var lists []*List
	for _, settings := range []config.List{
		{Name: "warn", Action: config.ListWarn},
		{Name: "warn, phishing", Action: config.ListWarn, Category: config.CategoryPhishing},
		{Name: "block"},
		{Name: "block, phishing", Category: config.CategoryPhishing},
	} {
		lists = append(lists, mustRead(t, text, settings))
		g := groupOf(lists...)
		for _, match := range []Match{g.MatchName("a.example"), g.MatchAddr(netip.MustParseAddr("203.0.113.1")), g.MatchURL(mustURL(t, "b.example/x"))} {
			if match.List == nil || match.List.Name != settings.Name {
				t.Errorf("got %+v, want the list %q", match.List, settings.Name)
			}
		}
	}
}

func TestAnExceptionHoldsOnlyInItsList(t *testing.T) {
	excepting := mustRead(t, "||a.example^\n@@||ok.a.example^$important", phishing)
	other := mustRead(t, "a.example", config.List{})
	if match := groupOf(excepting, other).MatchName("ok.a.example"); match.List != other {
		t.Errorf("got %+v", match)
	}
}

func TestAMatchNamesItsEntry(t *testing.T) {
	g := groupOf(mustRead(t, "a.example\nb.a.example\n||c*d.example^", config.List{}))
	for name, want := range map[domain.Name]domain.Name{"a.example": "a.example", "x.y.a.example": "a.example", "x.b.a.example": "b.a.example", "cxd.example": ""} {
		if match := g.MatchName(name); match.List == nil || match.Entry != want {
			t.Errorf("%s: got entry %q, want %q", name, match.Entry, want)
		}
	}
}

func TestTheZeroGroupMatchesNothing(t *testing.T) {
	checkVerdicts(t, &Group{}, "", "a.example 203.0.113.1 a.example/x")
}

func TestHasURLsOn(t *testing.T) {
	g := groupOf(mustRead(t, "http://a.example/x\nhttp://203.0.113.1/x\n||b.example/x\nc.example\n@@||d.example/x", config.List{}))
	for host, want := range map[string]bool{
		"a.example": true, "www.a.example": false, "203.0.113.1": true, "203.0.113.2": false, "www.b.example": true, "c.example": false, "d.example": false,
	} {
		if got := g.HasURLsOn(mustURL(t, host).Host); got != want {
			t.Errorf("%s: got %v", host, got)
		}
	}
}

func TestPrefixes(t *testing.T) {
	list := mustRead(t, "203.0.113.9/24\na.example\n@@||203.0.113.7^\n2001:db8::/32", config.List{})
	if got, want := fmt.Sprint(slices.Collect(list.Prefixes())), "[203.0.113.0/24 203.0.113.7/32 2001:db8::/32]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMatchingAllocatesNothing(t *testing.T) {
	g := groupOf(mustRead(t, "a.example\n||c*d.example^\n||e.example^$denyallow=x.e.example\n203.0.113.0/24\n2001:db8::/32\nhttp://b.example/x?id=1\n||b.example/y/\nhttp://192.0.2.1/x", phishing))
	deep := domain.Name(strings.Repeat("a.", maxLabels-1) + "a")
	named, numeric := mustURL(t, "b.example/x?id=1&to=a@b.example"), mustURL(t, "192.0.2.1/x")
	allocations := testing.AllocsPerRun(100, func() {
		for _, name := range []domain.Name{"x.a.example", "cxd.example", "x.e.example", "other.example", deep} {
			g.MatchName(name)
		}
		g.MatchAddr(netip.MustParseAddr("203.0.113.1"))
		g.MatchAddr(netip.MustParseAddr("2001:db9::1"))
		g.MatchURL(named)
		g.MatchURL(numeric)
		g.HasURLsOn(named.Host)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func numbered(line string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, line+"\n", i)
	}
	return text.String()
}

func TestPatternLimits(t *testing.T) {
	for _, c := range []struct {
		name, text    string
		kept, skipped int
	}{
		{"regular expressions", numbered(`/^ad%d[a-z]\./`, maxRegexps+5), maxRegexps, 5},
		{"wildcards", numbered(`||ad%d-*.example^`, maxPatterns+5), maxPatterns, 5},
		{"expressions with no fixed text", numbered(`/^[0-9]{5}[a-z]{%d}$/`, 40), 32, 8},
		{"expressions with the same fixed text", numbered(`/^[0-9]{5}[a-z]{%d}\.com$/`, 40), 32, 8},
		{"large expressions together", numbered(`/ad%03d[a-z]{893}/`, 120), 111, 9},
		{"large expressions", "/ab+c/\n/(ab[a-z]{30}){33}/\n/" + strings.Repeat("a", maxPatternBytes+1) + "/", 1, 2},
	} {
		if list := mustRead(t, c.text, config.List{}); list.Entries != c.kept || list.Skipped != (Skipped{format.OverLimit: c.skipped}) {
			t.Errorf("%s: kept %d, skipped %q", c.name, list.Entries, list.Skipped)
		}
	}
}
