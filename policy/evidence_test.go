package policy_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"phishguard/classifier/page"
	"phishguard/internal/domain"
	"phishguard/internal/redirect"
	"phishguard/policy"
)

const (
	day     = 24 * time.Hour
	newList = "  - {name: fresh, source: fresh.txt, category: new-domains}\n"
	kitPage = `<title>Log in to your PayPal account</title><a href="https://www.paypal.com/forgot">Forgot?</a><input type="password">`
)

// registry knows some sites' ages, and notes which it is asked about.
type registry struct {
	created map[domain.Name]time.Time
	asked   []domain.Name
}

func (r *registry) Created(site domain.Name) time.Time { return r.created[site] }
func (r *registry) Ask(site domain.Name)               { r.asked = append(r.asked, site) }

func engineWith(t *testing.T, settings string, ages *registry) *policy.Engine {
	snapshot, engine := newSnapshot(t, settings), policy.NewEngine(privateLAN{})
	snapshot.UseEvidence(page.Embedded(), ages)
	engine.Use(snapshot)
	return engine
}

func explain(engine *policy.Engine, req *policy.Request) policy.Explanation {
	return engine.Decide(req).Explain(req)
}

func withResponse(engine *policy.Engine, req *policy.Request, html string, certificate *x509.Certificate) *policy.Request {
	req.Seen = engine.PolicyFor(req.Client).Weigh(req, page.Scan(strings.NewReader(html), "text/html"), certificate)
	return req
}

func TestANewHostRaisesTheScoreAndSaysWhy(t *testing.T) {
	ago := func(age time.Duration) time.Time { return time.Now().Add(-age) }
	plain := newEngine(t, "")
	engine := engineWith(t, newList+"evidence: {rdap: true}", &registry{created: map[domain.Name]time.Time{
		"week.example": ago(7 * day), "hour.example": ago(time.Hour), "season.example": ago(60 * day), "old.example": ago(400 * day),
		"future.example": ago(-day), "tenant.pages.dev": ago(day), "pages.dev": ago(day), "google.com": ago(day),
	}})
	fresh := &x509.Certificate{NotBefore: ago(time.Hour), NotAfter: ago(-89 * day)}
	for _, test := range []struct {
		input       string
		certificate *x509.Certificate
		factor      float64
		reason      string
	}{
		{"www.fresh.example", nil, 30, "fresh.example is newly registered, according to fresh"},
		{"https://fresh.example/a", fresh, 30, "fresh.example is newly registered, according to fresh"},
		{"a.week.example", nil, 30, "week.example was registered 7 days ago"},
		{"hour.example", nil, 30, "hour.example was registered in the last two days"},
		{"season.example", nil, 5, "season.example was registered 60 days ago"},
		{"https://unheard.example/", fresh, 2, "its certificate is under two days old and names no organisation"},
		{"https://unheard.example/", &x509.Certificate{NotBefore: ago(3 * day), NotAfter: ago(-87 * day)}, 1, ""},
		{"https://unheard.example/", &x509.Certificate{NotBefore: ago(time.Hour), NotAfter: ago(-190 * day)}, 1, ""},
		{"https://unheard.example/", &x509.Certificate{NotBefore: fresh.NotBefore, NotAfter: fresh.NotAfter, Subject: pkix.Name{Organization: []string{"A"}}}, 1, ""},
		{"old.example", nil, 1, ""},
		{"unheard.example", nil, 1, ""},
		{"future.example", nil, 1, ""},
		{"https://tenant.pages.dev/", fresh, 1, ""},
		{"wikipedia.org", nil, 1, ""},
		{"https://docs.google.com/a", fresh, 1, ""},
		{"fresh.lan", nil, 1, ""},
	} {
		before := explain(plain, ask(t, laptop, test.input))
		after := explain(engine, withResponse(engine, ask(t, laptop, test.input), "", test.certificate))
		stated := slices.IndexFunc(after.Reasons, func(r policy.Reason) bool { return r.Kind == policy.KindHost })
		if factor := (1 - before.Score) / (1 - after.Score); math.Abs(factor-test.factor) > 0.001 ||
			(stated < 0) != (test.reason == "") || stated >= 0 && after.Reasons[stated].Text != test.reason {
			t.Errorf("%s: a factor of %v, with %v", test.input, factor, after.Reasons)
		}
	}
	req := ask(t, laptop, "www.fresh.example")
	if count := testing.AllocsPerRun(10, func() { engine.Decide(req) }); count > 0 {
		t.Errorf("a decision allocates %v times", count)
	}
}

func TestARegistryHearsOnlyOfBorderlineSitesThatResolveAndOnlyIfAllowed(t *testing.T) {
	const name = "www.quietharbor.example"
	share := 1 - explain(newEngine(t, ""), ask(t, laptop, name)).Score
	for _, test := range []struct {
		rdap   bool
		warnAt float64
		asked  []domain.Name
	}{{true, share / 20, []domain.Name{"quietharbor.example"}}, {true, share / 40, nil}, {false, share / 20, nil}} {
		ages := &registry{}
		engine := engineWith(t, fmt.Sprintf("evidence: {rdap: %v}\npolicies: [{name: default, block_at: off, warn_at: %.9f}]", test.rdap, test.warnAt), ages)
		for _, input := range []string{name, "wikipedia.org", "bad.example", "nas.lan", "quietharbor.pages.dev", "http://203.0.113.9/"} {
			engine.Decide(ask(t, laptop, input))
			engine.NoteResolved(ask(t, laptop, input+" 203.0.113.9"))
		}
		unscored := ask(t, laptop, name+" 203.0.113.9")
		unscored.Unscored = true
		if engine.Decide(unscored); !slices.Equal(ages.asked, test.asked) {
			t.Errorf("%+v: asked about %v", test, ages.asked)
		}
	}
}

func TestAPageCountsOnlyWhereTheClassifierHasASay(t *testing.T) {
	const warned = "warn the page asks for a password in the name of paypal.com, but is not on that site"
	engine := newEngine(t, "protect: [ourbank.example]\npolicies: [{name: default, allow: [partner.example], lists: []}]")
	for address, want := range map[string]string{
		"http://quietharbor.example/":      warned,
		"https://storage.googleapis.com/a": warned,
		"https://www.wikipedia.org/":       "allow",
		"https://pay.ourbank.example/":     "allow",
		"http://nas.lan/":                  "allow",
		"http://192.168.1.1/":              "allow",
		"http://partner.example/":          "allow allowed by the rule partner.example in policy default",
	} {
		req := withResponse(engine, ask(t, laptop, address), kitPage, nil).Clone()
		if got := outcome(engine, &req); got != want {
			t.Errorf("%s: %s", address, got)
		}
	}
	both := withResponse(engine, ask(t, laptop, "http://"+lookalike+"/"), kitPage, nil)
	if reasons := fmt.Sprint(explain(engine, both).Reasons); engine.Decide(both).Action != policy.Block ||
		!strings.Contains(reasons, "{page ") || !strings.Contains(reasons, "{lookalike ") {
		t.Errorf("a lookalike with a copied page: %s", reasons)
	}
}

func TestALinkIsJudgedByWhatItWraps(t *testing.T) {
	engine := newEngine(t, "policies: [{name: default, allow: [www.bing.com, duckduckgo.com], block: [vk.com]}]")
	for text, want := range map[string]string{
		"https://duckduckgo.com/l/?uddg=" + url.QueryEscape("https://bad.example/"):                            "block bad.example",
		"https://vk.com/away.php?to=https://www.wikipedia.org/":                                                "block vk.com",
		"https://linkprotect.cudasvc.com/url?a=" + url.QueryEscape("https://www.paypal.com/signin?verify=yes"): "allow www.paypal.com",
	} {
		link, err := redirect.Parse(text)
		if hop := engine.DecideLink(laptop, link); err != nil || fmt.Sprint(hop.Verdict.Action, " ", hop.Link.Host) != want {
			t.Errorf("%s: %v at %s (%v)", text, hop.Verdict.Action, hop.Link.Host, err)
		}
	}
}
