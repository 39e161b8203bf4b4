package weburl_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"phishguard/internal/weburl"
)

func TestParse(t *testing.T) {
	for input, want := range map[string]string{
		"HTTPS://Bad.Example.:443":               "https://bad.example/",
		"bad.example:8080/a":                     "http://bad.example:8080/a",
		"//bad.example/a":                        "http://bad.example/a",
		"http://bank.example@bad.example/":       "http://bad.example/",
		`http://bad.example\@bank.example/`:      "http://bad.example/@bank.example/",
		"http://bad.example?@bank.example":       "http://bad.example/?@bank.example",
		"http://bad.example#@bank.example":       "http://bad.example/",
		"http://b%61d.example/%254cogin?q=%41":   "http://bad.example/Login?q=A",
		"http://bad.example/a/%2e%2e/b//c/./d/.": "http://bad.example/b/c/d/",
		"http://bad.example/a%2fb/../c":          "http://bad.example/c",
		"http://bad.example/a%2fb/%2E%2e/c":      "http://bad.example/c",
		"http://bad.example/a%3Fb":               "http://bad.example/a%3Fb",
		"http://bad.example/a%5cb":               "http://bad.example/a/b",
		"http://0xcb.0.0161.5/":                  "http://203.0.113.5/",
		"http://[::ffff:203.0.113.5]/":           "http://203.0.113.5/",
		"http://[2001:DB8:0::1]:81/":             "http://[2001:db8::1]:81/",
		"http://bücher.example/ü":                "http://xn--bcher-kva.example/%C3%BC",
	} {
		if got, err := weburl.Parse(input); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", input, got.String(), err, want)
		}
	}
	for _, input := range []string{
		"", "/", "://", "http://", "mailto:a@b.example", "ftp://a.example/", "javascript:alert(1)", "http://a.example:70000/",
		"http://1.2.3.4.5/", "http://256.1.1.1/", "http://[::1/", "http://a b/", "http://a.example/" + strings.Repeat("a", weburl.MaxLength),
	} {
		if got, err := weburl.Parse(input); !errors.Is(err, weburl.ErrInvalid) {
			t.Errorf("Parse(%.40q) = %.40q, %v; want a refusal", input, got.String(), err)
		}
	}
}

func TestWithoutQuery(t *testing.T) {
	url, _ := weburl.Parse("https://name:secret@bad.example/login?email=a@b.example#c@d.example")
	if got := url.WithoutQuery(); got != "https://bad.example/login" || !url.HasUser {
		t.Errorf("got %q, HasUser %v", got, url.HasUser)
	}
}

func TestCanonicalURLsCostNoAllocation(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		url, _ := weburl.Parse("https://www.shop.example/a/b/c.html?x=1")
		for range url.Expressions() {
			continue
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func checkStable(t *testing.T, input string) {
	first, err := weburl.Parse(input)
	if err != nil {
		return
	}
	first.HasUser = false
	if second, err := weburl.Parse(first.String()); err != nil || second != first {
		t.Errorf("%q gives %q, which gives %q, %v", input, first.String(), second.String(), err)
	}
}

func TestCanonicalFormIsStable(t *testing.T) {
	pieces := []string{"/", `\`, ".", "..", "%2e", "%2f", "%5c", "%3f", "%25", "%", "2", "5", "?", "#", "@", ":", "a", "ü", " ", "\t", "0x"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var input strings.Builder
		input.WriteString([]string{"http://", "https://a.example", "a.example/"}[random.IntN(3)])
		for range random.IntN(10) {
			input.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkStable(t, input.String())
	}
}

func TestEscapingChangesNothing(t *testing.T) {
	const target = "secure/Login.php"
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		escaped := target
		for range 1 + random.IntN(3) {
			var next strings.Builder
			for _, b := range []byte(escaped) {
				if random.IntN(3) == 0 {
					fmt.Fprintf(&next, "%%%02x", b)
				} else {
					next.WriteByte(b)
				}
			}
			escaped = next.String()
		}
		if url, err := weburl.Parse("http://bad.example/" + escaped); err != nil || url.Path != "/"+target {
			t.Fatalf("%q gives %q, %v", escaped, url.Path, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("https://user@bücher.example:8443/a/../%2541?b#c")
	f.Add("http://0x7f.1/")
	f.Fuzz(checkStable)
}
