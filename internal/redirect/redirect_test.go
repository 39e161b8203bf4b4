package redirect

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func mustParse(t interface{ Fatal(...any) }, text string) Link {
	link, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return link
}

func TestResolveReadsAsABrowserDoes(t *testing.T) {
	base := mustParse(t, "https://short.example/a/b?c=d")
	for reference, want := range map[string]string{
		"http://bad.example":                 "http://bad.example/",
		"\x00 HTTPS://Bad.Example:443/X?y#z": "https://bad.example/X?y",
		"//bad.example/x":                    "https://bad.example/x",
		`/\bad.example`:                      "https://bad.example/",
		"///bad.example":                     "https://bad.example/",
		"http:bad.example":                   "http://bad.example/",
		"ht\ttps://bank.example@bad.example": "https://bad.example/",
		`https://bad.example\@bank.example`:  "https://bad.example/@bank.example",
		"https://0xcb.0.113.9?x":             "https://203.0.113.9/?x",
		"https:next":                         "https://short.example/a/next",
		"next?to=http://x.example/":          "https://short.example/a/next?to=http://x.example/",
		"/100%":                              "https://short.example/100%",
		"?e":                                 "https://short.example/a/b?e",
		"#top":                               "https://short.example/a/b?c=d",
		"mailto:a@bad.example":               "",
		"app://callback":                     "",
		"http://":                            "",
	} {
		if got, found := base.Resolve(reference); got.Text != want || found != (want != "") {
			t.Errorf("%q leads to %q (%v), want %q", reference, got.Text, found, want)
		}
	}
}

func TestARequestLineIsWellFormed(t *testing.T) {
	for path, want := range map[string]string{
		"/a b?c=d e": "/a%20b?c=d%20e", "/a\x01b?\x7f&é": "/a%01b?%7F&%C3%A9", "/100%?a=%zz": "/100%25?a=%zz", "/a%2Fb?c=%20": "/a%2Fb?c=%20",
	} {
		if target, err := mustParse(t, "http://a.example"+path).Request(); err != nil || target.RequestURI() != want {
			t.Errorf("%q is requested as %v (%v), want %s", path, target, err, want)
		}
	}
}

func TestInRefresh(t *testing.T) {
	for content, want := range map[string]string{
		"0;url=/a": "/a", " 1.5 , URL = '/a b'x": "/a b", `0; "/a`: "/a", "0 /a?url=b": "/a?url=b", "0;2.html": "2.html",
		"30": "", "url=/a": "", "": "",
	} {
		if got := InRefresh(content); got != want {
			t.Errorf("%q leads to %q, want %q", content, got, want)
		}
	}
}

func TestInHeader(t *testing.T) {
	header := http.Header{"Location": {"/moved"}, "Refresh": {"0;url=/later"}}
	for status, want := range map[int]string{301: "/moved", 308: "/moved", 201: "/later", 304: "/later"} {
		if got := InHeader(status, header); got != want {
			t.Errorf("status %d leads to %q, want %q", status, got, want)
		}
	}
}

func TestUnwrapped(t *testing.T) {
	const inner = "https://bad.example/a-b?c=d&e=f"
	escaped := url.QueryEscape(inner)
	safeLink := "https://eur01.safelinks.protection.outlook.com/?url=" + escaped + "&data=05"
	for wrapped, want := range map[string]string{
		safeLink: inner,
		"https://www.google.co.uk/url?sa=t&q=&url=" + url.QueryEscape(safeLink):                   inner,
		"https://www.google.com/amp/s/bad.example/x":                                              "https://bad.example/x",
		"https://l.facebook.com/l.php?u=" + escaped + "&h=x":                                      inner,
		"https://www.youtube.com/redirect?q=bad.example":                                          "http://bad.example/",
		"https://urldefense.proofpoint.com/v2/url?u=https-3A__bad.example_a-2Db-3Fc-3Dd-26e-3Df":  inner,
		"https://urldefense.com/v3/__" + inner + "__;!!x$":                                        inner,
		"https://www.bing.com/ck/a?!&&u=a1" + base64.RawURLEncoding.EncodeToString([]byte(inner)): inner,
		"https://r.search.yahoo.com/_ylt=x/RV=2/RU=" + escaped + "/RK=2":                          inner,

		"https://www.google.com/url?q=my+invoice&url=" + escaped:       inner,
		"https://www.google.com/url?q=searched.example&url=" + escaped: inner,
		"https://www.google.com/url?url=none&q=none&q=" + escaped:      inner,
		"https://www.google.com/url?%71=" + escaped:                    inner,
		"https://www.google.com/url?q=" + escaped + "%zz":              inner + "%zz",
		"https://www.google.com/amp/bad.example/x?y":                   "http://bad.example/x?y",
		"https://google.co.uk/url?q=" + escaped:                        inner,
		"https://maps.google.de/url?q=" + escaped:                      inner,

		"https://google.pages.dev/url?q=" + escaped:            "",
		"https://notgoogle.de/url?q=" + escaped:                "",
		"https://www.google.com/search?q=" + escaped:           "",
		"https://www.google.com/url?q=kittens":                 "",
		"https://www.google.com/url?q=javascript:alert(1)":     "",
		"https://www.google.bad.example/url?q=" + escaped:      "",
		"https://shop.example/login?url=" + escaped:            "",
		"https://notfacebook.com/l.php?u=https://good.example": "",
	} {
		chain, got := mustParse(t, wrapped).Unwrapped(), ""
		if len(chain) > 1 {
			got = chain[len(chain)-1].Text
		}
		if got != want {
			t.Errorf("%s holds %q, want %q", wrapped, got, want)
		}
	}
}

func TestWrappingsAreBounded(t *testing.T) {
	text := "https://bad.example/"
	for range 100 {
		text = "https://www.google.com/url?q=" + url.QueryEscape(text)
	}
	if chain := mustParse(t, text).Unwrapped(); len(chain) != maxWrappings+1 {
		t.Errorf("unwrapped %d links", len(chain))
	}
}

func TestTheHostJudgedIsTheHostRequested(t *testing.T) {
	base := mustParse(t, "http://short.example/a")
	pieces := rapid.SampledFrom([]string{"http:", "https:", "/", `\`, "@", "a.example", "b.example", ":", "81", "?", "#", "\t", ".", "%2f"})
	rapid.Check(t, func(t *rapid.T) {
		link, found := base.Resolve(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""))
		if target, err := link.Request(); found && err == nil && target.Hostname() != link.Host.String() {
			t.Fatalf("judged %s, but would request %s", link.Host, target)
		}
	})
}
