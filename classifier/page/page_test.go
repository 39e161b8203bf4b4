package page

import (
	"encoding/base64"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"phishguard/classifier"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

const (
	// blandScore is that of an address of which nothing can be said.
	blandScore      = 0.3
	warning, block  = 0.999, 0.9999
	bland           = "quietharbor.example"
	signInForm      = `<form action="next.php" method="post"><input name="user"><input type="password" name="pw"></form>`
	utf8ContentType = "text/html; charset=utf-8"
)

var judge = NewJudge(Embedded(), classifier.New(classifier.Embedded(), []config.Protected{
	{Name: "tarnwickmutual.example", Also: []domain.Name{"tm-online.example"}},
}))

func factsOf(html string) *Facts { return Scan(strings.NewReader(html), utf8ContentType) }

// signIn returns the sign-in page of a company whose own links start with home.
func signIn(name, home, extra string) string {
	return fmt.Sprintf(`<!doctype html><title>Sign in - %[1]s</title><link rel="icon" href="%[2]s/favicon.ico">
		<a href="%[2]s/"><img class="logo" src="%[2]s/logo.png" alt="%[1]s"></a>%[3]s%[4]s<a href="%[2]s/forgot">Forgot it?</a>
		<a href="%[2]s/privacy">Privacy</a><p>&copy; 2026 %[1]s, Inc. All rights reserved.</p>`, name, home, signInForm, extra)
}

var copiedPage = signIn("Larkfield Bank", "https://www.larkfieldbank.example", "")

func TestKitsAreWarnedOfAndTheRealSiteIsNamed(t *testing.T) {
	for _, kit := range []struct{ name, host, html, site string }{
		{"a plain copy", bland, copiedPage, "larkfieldbank.example"},
		{"on an address", "", copiedPage, "larkfieldbank.example"},
		{"on the same name", "larkfieldbank.xyz", copiedPage, "larkfieldbank.example"},
		{"on the same name under a vendor's suffix", "larkfieldbank.app", copiedPage, "larkfieldbank.example"},
		{"on the name with a lure", "larkfieldbank-verify.com", copiedPage, "larkfieldbank.example"},
		{"under the whole name", "larkfieldbank.example.quietharbor.com", copiedPage, "larkfieldbank.example"},
		{"as a tenant of the same name", "larkfieldbank.pages.dev", copiedPage, "larkfieldbank.example"},
		{"with its host in the title", bland, strings.Replace(copiedPage, "<title>", "<title>Quiet Harbor | ", 1), "larkfieldbank.example"},
		{"after a drawing that is not closed as HTML", bland, "<svg><style/></svg>" + copiedPage, "larkfieldbank.example"},
		{"after a drawing that closes itself", bland, "<svg/><style>/*<!--*/</style>" + copiedPage, "larkfieldbank.example"},
		{"beside Exchange's form", bland, signIn("Microsoft", "", `<form action="/owa/auth"></form>`), "microsoft.com"},
		{"beside Exchange's password", bland, signIn("Microsoft", "", `<form action="/owa/auth"><input type=password></form>`), "microsoft.com"},
		{"with Exchange's path in a query", bland, strings.Replace(signIn("Microsoft", "", ""), "next.php", "next.php?/owa/auth", 1), "microsoft.com"},
		{"of another site in Exchange's form", bland, strings.Replace(signIn("PayPal", "", ""), "next.php", "/owa/auth", 1), "paypal.com"},
		{"after deep nesting", bland, strings.Repeat("<div><b>", 100_000) + copiedPage, "larkfieldbank.example"},
		{"with a text field", bland, strings.Replace(copiedPage, `type="password"`, `placeholder="Password"`, 1), "larkfieldbank.example"},
		{"with only relative links", bland, signIn("PayPal", "", ""), "paypal.com"},
		{"of a brand in its host", "paypal.com.help.example", signIn("PayPal", "", ""), "paypal.com"},
		{"of a protected site", bland, signIn("Tarnwick Mutual", "", ""), "tarnwickmutual.example"},
		{"with lookalike letters", bland, signIn("Pаy\u200bPаl", "", ""), "paypal.com"},
		{"with only a title", bland, "<title>Sign in to your Microsoft account</title>" + signInForm, "microsoft.com"},
		{"under a product's name", bland, "<title>Office 365</title>" + signInForm, "microsoft.com"},
		{"in Japanese", bland, "<title>えきねっとログイン</title>" + signInForm, "eki-net.com"},
		{"with the brand's CDN", bland, `<title>Log in to your PayPal account</title>
			<img src="https://www.paypalobjects.com/logo.png" alt="PayPal">` + signInForm, "paypal.com"},
		{"asking for a card", bland, strings.Replace(signIn("DHL", "", ""), signInForm, `<input autocomplete="cc-number">`, 1), "dhl.com"},
		{"asking for a phrase", bland, "<title>MetaMask</title><label>Enter your recovery phrase</label><textarea></textarea>", "metamask.io"},
		{"written by a script", bland, `<script>document.write(unescape("` + url.PathEscape(copiedPage) + `"))</script>`, "larkfieldbank.example"},
		{"in base64", bland, `<script>document.write(atob('` + base64.StdEncoding.EncodeToString([]byte(copiedPage)) + `'))</script>`, "larkfieldbank.example"},
	} {
		finding := judge.Weigh(factsOf(kit.html), domain.Name(kit.host))
		if score := finding.Raise(blandScore); score < warning || score >= block {
			t.Errorf("%s scores %v", kit.name, score)
		} else if main := finding.Reasons[0]; string(main.Imitates) != kit.site || !strings.Contains(main.Text, kit.site) {
			t.Errorf("%s: the reason is %v", kit.name, main)
		}
	}
}

func TestKitsWithNoIdentityAreWarnedOfByWhatTheyDo(t *testing.T) {
	for reason, html := range map[string]string{
		"chat bot":        `<title>Mail</title><script>fetch("https://api.telegram.org/bot1:x/sendMessage")</script>` + signInForm,
		"mail address":    `<title>Mail</title><form action="MAILTO:a@drop.example"><input type=PASSWORD></form>`,
		"recovery phrase": `<title>Restore wallet</title>` + strings.Repeat(`<input name="word[]">`, 12),
	} {
		finding := judge.Weigh(factsOf(html), bland)
		if score := finding.Raise(blandScore); score < warning || !strings.Contains(fmt.Sprint(finding.Reasons), reason) {
			t.Errorf("%s: it scores %v with %v", reason, score, finding)
		}
	}
}

func TestHonestPagesPass(t *testing.T) {
	const buttons = `<a href="https://accounts.google.com/o/oauth2/auth"><img src="https://www.gstatic.com/g-logo.png" alt="Google logo">
		Sign in with Google</a><a href="https://www.facebook.com/login.php">Continue with Facebook</a>
		<a href="https://login.microsoftonline.com/authorize">Microsoft</a><a href="https://appleid.apple.com/auth">Apple</a>`
	const vendor = `<script src="https://cdn.portalsmith.example/a.js"></script><link rel=stylesheet href="https://cdn.portalsmith.example/a.css">
		Powered by <a href="https://portalsmith.example/">Portalsmith</a> <a href="https://portalsmith.example/terms">Terms</a>`
	for _, honest := range []struct{ name, host, html string }{
		{"at its own address", "www.larkfieldbank.example", copiedPage},
		{"with relative links", "larkfieldbank.example", signIn("Larkfield Bank", "", "")},
		{"with buttons", "larkfieldbank.example", signIn("Larkfield Bank", "", buttons)},
		{"with buttons and no name", bland, "<title>Sign in with Google</title>" + buttons + signInForm},
		{"with single sign-on", "larkfieldbank.example", strings.Replace(signIn("Larkfield Bank", "", ""), "next.php", "https://id.signon.example/login", 1)},
		{"at its sign-on provider", "larkfieldbank.signon.example", copiedPage},
		{"at a business platform", "larkfieldbank.okta.com", copiedPage},
		{"at its shop's platform", "larkfield-bank.myshopify.com", copiedPage},
		{"at its help desk", "larkfield.zendesk.com", copiedPage},
		{"at a vendor under a new suffix", "larkfieldbank.portalsmith.app", copiedPage},
		{"with a vendor's portal", "portal.larkfieldbank.example", signIn("Larkfield Bank", "", vendor)},
		{"on the vendor's host", "app.portalsmith.example", signIn("Larkfield Bank", "https://www.larkfieldbank.example", vendor)},
		{"on its own CDN", "larkfieldbank.example", signIn("Larkfield Bank", "https://static.lfbcdn.example", "")},
		{"on a sister domain", "login.larkfieldbank.co.uk", copiedPage},
		{"on a longer domain", "larkfieldbankonline.com", copiedPage},
		{"on the owner's other domain", "tm-online.example", signIn("Tarnwick Mutual", "https://tarnwickmutual.example", "")},
		{"running software", "code." + bland, signIn("GitLab", "", `<a href="https://about.gitlab.com/">About</a>`)},
		{"running Exchange", "mail." + bland, `<title>Outlook</title><form action="/owa/auth.owa"><input type=password></form>© Microsoft`},
		{"running SharePoint", bland, `<title>SharePoint</title><form action="/_forms/default.aspx?a"><input type=password></form>© Microsoft`},
		{"running Outlook Web App", bland, strings.Replace(signIn("Outlook", "https://office.com", ""), "next.php", "/OWA/auth.owa", 1)},
		{"selling a brand", "larkfield.example", signIn("Apple and PayPal gift cards | Larkfield", "", "")},
		{"a hosted checkout", "pay.tillpoint.example", `<title>Larkfield Books</title><a href="https://larkfieldbooks.example/">Back</a><input name="cardnumber">`},
		{"a bare form", bland, signInForm},
		{"a brand's name with nothing asked", bland, strings.Replace(signIn("PayPal", "https://paypal.com", ""), signInForm, "", 1)},
		{"an article on wallets", bland, `<title>MetaMask</title>Never share a seed phrase.<textarea name="comment"></textarea>`},
	} {
		finding := judge.Weigh(factsOf(honest.html), domain.Name(honest.host))
		if score := finding.Raise(0.9); score >= warning {
			t.Errorf("%s scores %v: %v", honest.name, score, finding.Reasons)
		}
	}
}

func TestWhatAFieldAsksFor(t *testing.T) {
	const wallet, caution = "<h1>Import your wallet</h1>", "<p>We will never ask for your recovery phrase.</p>"
	grid := func(field string) string { return strings.Repeat(field, 15) }
	for html, want := range map[string]secrets{
		wallet + grid(`<input name=qty_seeds_1>`):                            0,
		wallet + grid(`<input aria-label="Quantity for Sword 1">`):           0,
		wallet + grid(`<input type=number name=seed_1>`):                     0,
		"<title>Word search maker</title>" + grid(`<input name=word0>`):      0,
		`<a href=/funds>Your wallet</a><textarea name=private_key>`:          0,
		`<title>Flashcards</title><input name=mnemonic>`:                     0,
		`<input placeholder="Secret phrase"><input name=seedWord>`:           0,
		caution + `<textarea name=description>`:                              0,
		caution + `<textarea name=paraphrase>`:                               0,
		`<label>Do not send your seed phrase</label><textarea>`:              0,
		`<textarea placeholder="Don't include your recovery phrase">`:        0,
		`<label>I lost my seed phrase<input type=radio></label><textarea>`:   0,
		`<textarea name=cv_cover>`:                                           0,
		wallet + grid(`<input name=word0>`):                                  recoveryPhrase,
		grid(`<input id=srpWord1>`) + wallet:                                 recoveryPhrase,
		wallet + `<input name=privateKey>`:                                   recoveryPhrase,
		`<title>Larkfield Wallet</title><input name=mnemonic>`:               recoveryPhrase,
		`<input name=wallet_mnemonic>`:                                       recoveryPhrase,
		`<input name=seed_phrase>`:                                           recoveryPhrase,
		`<p>Enter your recovery phrase</p><textarea placeholder=Phrase>`:     recoveryPhrase,
		`<label for=a>Secret Recovery Phrase</label><textarea id=a>`:         recoveryPhrase,
		`<input type=number name=card_number><input type=number name=ccCVV>`: card,
	} {
		if got := factsOf(html).asks; got != want {
			t.Errorf("%.90s asks for %03b, want %03b", html, got, want)
		}
	}
}

func TestSignalsOfHowAPageIsBuilt(t *testing.T) {
	for _, test := range []struct {
		signal Signal
		html   string
		want   float64
	}{
		{ForeignLinks, `<a href="//other.example"></a><a href="https://www.` + bland + `"></a><a href=a></a><a href=#></a>`, 0.25},
		{EmptyLinks, `<a href=""></a><a href="JavaScript:;"></a><a href=#></a><a href=a></a><a name=b></a>`, 0.75},
		{ForeignResources, `<img src=//other.example/a><script src=a.js></script><img src="data:,">`, 0.5},
		{ForeignIcon, `<link rel="Shortcut Icon" href=//other.example/a>`, 1},
		{ForeignForm, `<form action=//other.example><input type=password>`, 1},
		{ForeignForm, `<form action=//other.example><input type=email></form><input type=password>`, 0},
		{EmptyForm, `<form action=about:blank><input type=password>`, 1},
		{BotForm, `<form action=https://discord.com/api/webhooks/1><input type=password>`, 1},
		{NoRightClick, `<body oncontextmenu="return false">`, 1},
		{NoRightClick, `<script>addEventListener("contextmenu", e => e.preventDefault())</script>`, 1},
		{NoTitle, `<title> </title>`, 1},
		{HiddenFrame, `<iframe src=a style="display: none"></iframe>`, 1},
		{HiddenFrame, `<iframe src=a width=100></iframe>`, 0},
		{MetaRefresh, `<meta http-equiv=Refresh content=5>`, 1},
		{MislabelledLink, `<a href=//other.example>https://bank.example/</a>`, 1},
		{MislabelledLink, `<a href=//www.bank.example>bank.example</a>`, 0},
		{ObfuscatedScript, `<script>` + strings.Repeat("_0x1f(", 60) + `</script>`, 1},
	} {
		if got := factsOf(test.html).Build(bland)[test.signal]; got != test.want {
			t.Errorf("%s is %v in %s, want %v", test.signal, got, test.html, test.want)
		}
	}
}

func TestEvidenceOnlyEverRaisesAScore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		score := rapid.Float64Range(0, 1).Draw(t, "score")
		weak := &Finding{evidence: rapid.Float64Range(0, 60).Draw(t, "evidence"), model: Embedded()}
		strong := &Finding{evidence: weak.evidence + 1, model: Embedded()}
		if got := weak.Raise(score); got < score || got > strong.Raise(score) || got > weak.Raise((1+score)/2) || got > 1 {
			t.Fatalf("raised to %v", got)
		}
	})
}

// The sites are drawn as the model supposes: any address, with any of its honest pages.
func TestTheScoreStaysABudget(t *testing.T) {
	const addresses = 20_000
	model := Embedded()
	for _, budget := range []float64{0.01, 0.001} {
		// Scores rise as an address's share falls, so each page has one turning point.
		asking := 0.0
		for _, evidence := range model.Honest {
			finding, low, high := &Finding{evidence: evidence, model: model}, 0.0, 1.0
			for high-low > 1.0/addresses/10 {
				if middle := (low + high) / 2; finding.Raise(1-middle) >= 1-budget {
					low = middle
				} else {
					high = middle
				}
			}
			asking += low / float64(len(model.Honest))
		}
		if spent := (1-askingShare)*budget + askingShare*asking; spent > 1.5*budget {
			t.Errorf("a budget of %v stops %v", budget, spent)
		}
	}
}

func TestModelFiles(t *testing.T) {
	good, err := Embedded().Encode()
	if err != nil {
		t.Fatal(err)
	}
	for want, text := range map[string]string{
		"":                     string(good),
		"damaged":              string(good[:len(good)/2]),
		"version 2":            strings.Replace(string(good), `"version": 1`, `"version": 2`, 1),
		"weight for any_claim": strings.Replace(string(good), "any_claim", "other", 1),
		"no calibration":       strings.Replace(string(good), `"honest"`, `"other"`, 1),
	} {
		path := filepath.Join(t.TempDir(), "model")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		model, err := Load(path)
		if want == "" && (err != nil || model.Weights != Embedded().Weights) || want != "" && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add([]byte(copiedPage), "")
	f.Add([]byte(`<script>document.write(unescape('%3Cinput type=password%3E and enough to count %'))</script><a href=mailto:a@b.cd>x.yz</a>`), "identity")
	for _, encoding := range encodings {
		f.Add(compress(encoding, []byte(copiedPage)), encoding)
	}
	f.Fuzz(func(t *testing.T, body []byte, encoding string) {
		stream := NewStream("text/html", encoding)
		stream.Add(body[:len(body)/2])
		stream.Add(body[len(body)/2:])
		stream.Close()
		if score := judge.Weigh(stream.Facts(), bland).Raise(blandScore); math.IsNaN(score) || score < blandScore || score > 1 || stream.Scanned() > len(body) {
			t.Fatalf("it scores %v after %d bytes", score, stream.Scanned())
		}
	})
}
