package classifier

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

const warnFrom = 1 - 0.001

func parseURL(t testing.TB, text string) *weburl.URL {
	t.Helper()
	u, err := weburl.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return &u
}

// judge scores and explains a name or, if the text has a slash, a URL.
func judge(t testing.TB, c *Classifier, text string) (float64, []Reason) {
	t.Helper()
	u := parseURL(t, text)
	if strings.Contains(text, "/") {
		return c.ScoreURL(u), c.ExplainURL(u)
	}
	return c.ScoreName(u.Name), c.ExplainName(u.Name)
}

func TestHonestInputsPass(t *testing.T) {
	c := New(Embedded(), nil)
	for text := range strings.FieldsSeq(`shop.example origin.test www.partner.example groups.example pineapple.example
		login.riverside-dental.example sso.harbourbooks.de riversidepottery.xyz harbourbooks.webflow.io anna-bakes.pages.dev
		d3k81ch9hvuctc.cloudfront.net pub-3f9a0c1d5e7b4a2c8d6e0f1a2b3c4d5e.r2.dev k2x9q7w4zp.execute-api.eu-west-1.amazonaws.com
		https://annabakes.github.io/ bücherstube.de 北京大学.cn http://origin.test/ http://origin.test/page?id=1 http://203.0.113.5/ http://203.0.113.5/index.html
		https://riverside-dental.example/wp-login.php https://harbourbooks.de/customer/account/login?return=/cart
		https://bit.ly/3xK9pQz https://docs.google.com/forms/d/e/1FAIpQLSdk2Zr8xq0uT7mB3nYwV5cHj9LpE4aGs6oRfXi1NtUvWyKbMA/viewform`) {
		if score, reasons := judge(t, c, text); score >= warnFrom {
			t.Errorf("%s scores %v: %v", text, score, reasons)
		}
	}
}

func TestPhishingIsStoppedWithItsReason(t *testing.T) {
	c := New(Embedded(), nil)
	for text, want := range map[string]string{
		"paypa1-login.example":                       "imitates paypal.com",
		"pаypal.com":                                 "imitates paypal.com",
		"rnicrosoft.example":                         "imitates microsoft.com",
		"netflix-billing.example":                    "imitates netflix.com",
		"paypal.com.garden.example":                  "imitates paypal.com",
		"coinbsae-support.example":                   "imitates coinbase.com",
		"restore-wallet-sync.pages.dev":              "a page on a free host that asks for a wallet",
		"http://paypa1-login.example/":               "imitates paypal.com",
		"https://annabakes.github.io/netflix-login/": "the rest of its address resembles",
	} {
		if score, reasons := judge(t, c, text); score < warnFrom || !strings.Contains(fmt.Sprint(reasons), want) {
			t.Errorf("%s scores %v: %v", text, score, reasons)
		}
	}
	if got := c.ExplainName("paypa1-login.example")[0]; got != (Reason{"imitates paypal.com", "paypal.com"}) {
		t.Errorf("the first reason is %+v", got)
	}
}

func TestWellKnown(t *testing.T) {
	c := New(Embedded(), nil)
	for name, want := range map[domain.Name]bool{
		"google.com": true, "paypal-login.google.com": true, "weebly.com": true, "www.weebly.com": true,
		"acme-com.mail.protection.outlook.com": true,
		"never-seen.weebly.com":                false, "www.never-seen.pages.dev": false, "never-seen.z13.web.core.windows.net": false,
		"never-seen.sharepoint.com": false, "google.com.example": false, "com": false, "": false,
	} {
		if c.WellKnown(name) != want || Embedded().WellKnown(name) != want || want && c.ScoreName(name) != 0 {
			t.Errorf("%q: well known %v, score %v", name, c.WellKnown(name), c.ScoreName(name))
		}
	}
	if !c.HostsUserContent("docs.google.com") || c.HostsUserContent("mail.google.com") {
		t.Error("only some of a well-known site's hosts serve strangers' content")
	}
	for _, text := range []string{"https://www.paypal.com/signin/verify.php", "http://192.168.1.1/paypal/login.php"} {
		if score := c.ScoreURL(parseURL(t, text)); score != 0 {
			t.Errorf("%s scores %v", text, score)
		}
	}
}

func TestEssential(t *testing.T) {
	for name, want := range map[domain.Name][2]bool{
		"www.google.com":        {true, true},
		"co.uk":                 {false, true},
		"weeblysite.com":        {false, true},
		"ipfs.dweb.link":        {false, true},
		"never-seen.pages.dev":  {false, false},
		"never-seen.google.com": {false, false},
		"ec2-203-0-113-5.compute-1.amazonaws.com": {false, false},
	} {
		if got := [2]bool{Embedded().Essential(name, false), Embedded().Essential(name, true)}; got != want {
			t.Errorf("%s alone and with subdomains: got %v, want %v", name, got, want)
		}
	}
}

func TestLoad(t *testing.T) {
	const maxShippedSize = 10_000_000
	if len(embedded) > maxShippedSize {
		t.Errorf("the model has %d bytes", len(embedded))
	}
	path := filepath.Join(t.TempDir(), "copy.model")
	for size, wantError := range map[int]string{len(embedded): "<nil>", len(embedded) - 1: "damaged", 0: "not a phishguard model"} {
		if err := os.WriteFile(path, embedded[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		model, err := Load(path)
		if !strings.Contains(fmt.Sprint(err), wantError) || err == nil && !model.Trained().Equal(Embedded().Trained()) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
}

func TestDisguisesNeverLowerAURLsScore(t *testing.T) {
	c := New(Embedded(), nil)
	rapid.Check(t, func(r *rapid.T) {
		host := rapid.StringMatching(`(login\.|paypal\.)?[a-z0-9]{3,12}\.(com|top|pages\.dev)`).Draw(r, "host")
		path := rapid.StringMatching(`(/(signin|verify|wp-admin|[a-z0-9]{1,9})){0,9}(\?[a-z]{1,5}=[a-z0-9]{1,9})?`).Draw(r, "path")
		plain := "http://" + host + path
		score := c.ScoreURL(parseURL(t, plain))
		if name := c.ScoreName(domain.Name(host)); score < name {
			r.Fatalf("the URL scores %v and its name %v", score, name)
		}
		tails := []string{"/", "?", "#"}
		if strings.Contains(path, "?") {
			tails = []string{"&", "#"}
		}
		for _, tail := range tails {
			if padded := c.ScoreURL(parseURL(t, plain+tail+strings.Repeat("news/garden-tips-for-spring/", 200))); padded < score {
				r.Fatalf("a tail after %q lowered %v to %v", tail, score, padded)
			}
		}
		escaped := strings.NewReplacer("i", "%69", "n", "%256e").Replace(path)
		for _, disguised := range []string{strings.ToUpper(plain), "https://www." + host + escaped} {
			if got := c.ScoreURL(parseURL(t, disguised)); got != score {
				r.Fatalf("%s scores %v, not %v", disguised, got, score)
			}
		}
	})
}

func TestAnyNameHasAScoreAndAReason(t *testing.T) {
	c := New(Embedded(), protect("ourbank.example"))
	label := rapid.StringMatching(`(xn--)?([a-z0-9_-]{0,63}|(\\[0-9]{3}){1,63}|(a-){31}|paypal|ourbank|www|com|pages\.dev)`)
	rapid.Check(t, func(t *rapid.T) {
		name := domain.Name(strings.Join(rapid.SliceOfN(label, 0, 40).Draw(t, "labels"), "."))
		u := &weburl.URL{Host: weburl.Host{Name: name}, Path: "/" + rapid.String().Draw(t, "path"), Query: "?" + rapid.String().Draw(t, "query")}
		for _, score := range []float64{c.ScoreName(name), c.ScoreURL(u)} {
			if !(score >= 0 && score <= 1) {
				t.Fatalf("the score is %v", score)
			}
		}
		if len(c.ExplainName(name)) == 0 || len(c.ExplainURL(u)) == 0 {
			t.Fatal("there is no reason")
		}
	})
}

func TestScoringDoesNotAllocate(t *testing.T) {
	c := New(Embedded(), protect("ourbank.example"))
	for _, text := range []string{"https://a.b.paypa1-login.example/x/Y.php?z=a@b", "pаypаl.com", "ourbank.okta.com", "bit.ly/x", "203.0.113.5/x"} {
		u := parseURL(t, text)
		if count := testing.AllocsPerRun(10, func() { c.ScoreName(u.Name); c.ScoreURL(u) }); count != 0 {
			t.Errorf("%s: %v allocations", text, count)
		}
	}
}
