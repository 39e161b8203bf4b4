package blocklist

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// These are the faults that users of other filters report.
func TestPitfalls(t *testing.T) {
	runCases(t, []listCase{
		{
			name: "trailing comments", text: "a.example # note\n||b.example^ #note\nc.example#note\n0.0.0.0 d.example #e.example\n",
			stopped: "a.example b.example c.example d.example", passed: "e.example note",
		},
		{
			name: "a hash in a URL is no comment", text: "https://a.example/x#top\nhttps://b.example/a%23b\nhttps://c.example/p # note\n",
			stopped: "a.example/x b.example/a%23b c.example/p", passed: "a.example b.example/a",
		},
		{
			name:    "hosts lines",
			text:    "127.0.0.1 localhost\n::1 ip6-localhost ip6-loopback\nfe80::1%lo0 localhost\n255.255.255.255 broadcasthost\n0.0.0.0 0.0.0.0\n0.0.0.0 a.example b.example\n203.0.113.9\tc.example\n:: d.example\n",
			stopped: "a.example b.example c.example d.example", passed: "localhost broadcasthost www.a.example 203.0.113.9 255.255.255.255",
		},
		{
			name:    "a rule is never widened",
			text:    "news.example##.banner\nnews.example,b.example#?#p:has(a)\n||c.example^$third-party\n||d.example^$dnstype=AAAA\n||e.example^$important,client=tv\n||f.example/ads/*\n||bad.example^",
			stopped: "bad.example", passed: "news.example b.example c.example d.example e.example f.example f.example/",
			skipped: Skipped{format.Cosmetic: 2, format.Unsupported: 4},
		},
		{
			name: "lines that would block everything", text: "://\n/\n*\n||\n||*^\n.\n*.\n|\n^\nhttp://\n/.*/\n/./\n||*.*^\n0.0.0.0/0\n::/0\nbad.example",
			stopped: "bad.example", passed: "good.com a.b.example 8.8.8.8 2001:db8::1",
			skipped: Skipped{format.Malformed: 10, format.TooBroad: 5},
		},
		{
			name: "public suffixes", text: "com\nco.uk\nlaw.pro\nin-addr.arpa\n公司.香港\n*.zip\n||top^\n||*.mov^\n/\\.xyz$/\naddress=/net/\n0.0.0.0 org\nbad.example",
			stopped: "bad.example", passed: "a.com a.co.uk a.zip a.top a.mov a.xyz a.net org", skipped: Skipped{format.Suffix: 11},
		},
		{
			name: "public suffixes, allowed", text: "site\nco.uk\n*.zip\n||*.mov^\n/\\.xyz$/\n*\n/.*/", settings: config.List{AllowSuffixes: true},
			stopped: "a.site a.co.uk a.zip a.mov a.xyz", passed: "a.com a.uk", skipped: Skipped{format.Malformed: 1, format.TooBroad: 1},
		},
		{
			name: "essential sites in a phishing list", settings: phishing,
			text:    "sites.google.com\ngithub.com\npages.dev\n||google.com^\nhttps://github.com/\nbad.pages.dev\nbad.google.com\nfamous.example\n||git*.com^\n/\\.pages\\.dev$/",
			stopped: "bad.pages.dev bad.google.com famous.example gitlure.com", passed: "sites.google.com github.com github.com/ good.pages.dev", setAside: 4,
		},
		{
			name: "essential sites in an ordinary list", text: "sites.google.com\ngithub.com\npages.dev",
			stopped: "sites.google.com github.com good.pages.dev",
		},
		{
			name: "a form on a famous host", text: "https://docs.google.com/forms/d/e/X", settings: phishing,
			stopped: "https://docs.google.com/forms/d/e/X", passed: "docs.google.com https://docs.google.com/forms/d/e/Y https://docs.google.com/",
		},
		{
			name: "odd names", text: "bank.example@bad.example\nbücher.example\n_x_.example\nhttp://bank.example@worse.example/",
			stopped: "bad.example xn--bcher-kva.example _x_.example worse.example", passed: "bank.example",
		},
		{
			name: "private ranges", text: "10.0.0.0/8\n192.168.0.0/16\n127.0.0.0/8\n169.254.0.0/16\n100.64.0.0/10\nfd00::/16\n192.0.0.0/8\n203.0.113.0/24",
			stopped: "203.0.113.7 ::ffff:203.0.113.7 192.0.2.1", passed: "10.1.2.3 192.168.1.1 ::ffff:192.168.1.1 127.0.0.1 169.254.1.1 100.64.0.1 fd00::1",
		},
	})
}

func TestSetAsideNamesAreReported(t *testing.T) {
	list := mustRead(t, "github.com CNAME .\n*.github.com CNAME .\nbad.example\npages.dev\n", phishing)
	if want := []domain.Name{"github.com", "pages.dev"}; list.SetAside != 2 || !slices.Equal(list.SetAsideNames, want) {
		t.Errorf("set aside %d: %v, want %v", list.SetAside, list.SetAsideNames, want)
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return packed.String()
}

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
}

func lineEnds(end string) func(string) string {
	return func(text string) string { return strings.ReplaceAll(text, "\n", end) }
}

// samples list a.example and b.example in every format.
var samples = map[string]string{
	"domains":  "a.example\nb.example\n",
	"dotted":   "a.example.\nb.example.\n",
	"hosts":    "0.0.0.0 a.example\n127.0.0.1 b.example.\n",
	"wildcard": "*.a.example\n.b.example\n",
	"adblock":  "[Adblock Plus 2.0]\n! Title\n||a.example^\n||b.example.^$important\n",
	"dnsmasq":  "address=/a.example/0.0.0.0\nlocal=/b.example/\n",
	"unbound":  "server:\nlocal-zone: \"a.example.\" always_nxdomain\nlocal-data: \"b.example. IN A 0.0.0.0\"\n",
	"rpz":      "$TTL 60\n@ IN SOA localhost. root.localhost. (\n1 ; serial\n1h 1h\n1h 1h )\n  IN NS localhost.\na.example CNAME .\nb.example 60 IN CNAME .\n",
	"urls":     "http://a.example/\nhttps://b.example\n",
	"csv":      "id,url,target\n1,http://a.example/,c.example\n2,\"http://b.example/\",\"C, Inc.\"\n",
	"bare csv": "1;a.example;2026-01-02\n2;b.example;2026-01-02\n",
	"json":     "[\n{\"url\": \"http://a.example/\", \"details\": [{\"url\": \"http://c.example/\"}]},\n\"b.example\"]\n",
}

func TestEveryFormatAsPeopleSaveIt(t *testing.T) {
	spellings := map[string]func(string) string{
		"clean": strings.Clone, "capitals": strings.ToUpper, "no last line break": strings.TrimSpace, "gzip": gzipped,
		"CRLF": lineEnds("\r\n"), "CR": lineEnds("\r"), "spaces": lineEnds(" \t\n  "), "empty rows": lineEnds("\n\n\n"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"BOM": func(text string) string { return "\ufeff" + text },
	}
	for formatName, text := range samples {
		for spelling, respell := range spellings {
			t.Run(formatName+"/"+spelling, func(t *testing.T) {
				list, err := Read(iotest.OneByteReader(strings.NewReader(respell(text))), config.List{}, fakeSites{})
				if err != nil {
					t.Fatal(err)
				}
				if list.Entries != 2 || list.Skipped.Total() != 0 {
					t.Errorf("%d entries, skipped %q", list.Entries, list.Skipped)
				}
				checkVerdicts(t, groupOf(list), "a.example b.example", "c.example localhost")
			})
		}
	}
}

func TestUnusableFilesNameTheCause(t *testing.T) {
	packed := gzipped(strings.Repeat("a.example\n", 1000))
	for _, c := range []struct{ text, cause string }{
		{"\n<!DOCTYPE html>\n<p>\nbad.example\n", "web page"},
		{"PK\x03\x04\x14\x00\x00", "not text"},
		{"Too many requests\nTry again later\n", "2 not a name"},
		{"news.example##.banner", "1 cosmetic"},
		{`{"error": "no key"}`, "JSON object"},
		{`[{"url": "http://a.example/"}, {"url": "ht`, "cut off"},
		{`[{"url": "http://a.example/"}`, "cut off"},
		{`["a.example"] ["b.example"]`, "more follows"},
		{`["` + strings.Repeat("a", 3<<20) + `"]`, "larger than 1 MiB"},
		{packed[:len(packed)-10], "unexpected EOF"},
	} {
		if _, err := Read(strings.NewReader(c.text), config.List{}, fakeSites{}); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.40q: got %v, want an error with %q", c.text, err, c.cause)
		}
	}
}

func TestEmptyFilesAreFine(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "# nothing yet\n\n! still nothing\n", "127.0.0.1 localhost\n", "id,url\n", "[]"} {
		if list := mustRead(t, text, config.List{}); list.Entries != 0 || list.Skipped.Total() != 0 {
			t.Errorf("%q: %d entries, skipped %q", text, list.Entries, list.Skipped)
		}
	}
}
