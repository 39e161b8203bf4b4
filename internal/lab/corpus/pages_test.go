package corpus

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"phishguard/internal/testkit"
)

func TestReadPages(t *testing.T) {
	const table = "url,label,html\nhttps://a.example/,benign,\"<p class=\"\"a\"\">\n\"\n,phish,<b>\n"
	const rows = "https://a.example/ false <p class=\"a\">\n|<nil> true <b>|"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)
	for text, want := range map[string]string{
		table: rows,
		wide:  rows,
		"\ufeffOur pages\r\n\r\n" + strings.NewReplacer(",", ";", "\n", "\r\n", "url", "URL", "benign", "Benign").Replace(table) + ";;\r\n": rows,
		strings.ReplaceAll(table, "\n", "\r"): rows,
		strings.ReplaceAll(table, ",", "\t"):  rows,
		`{"url": "https://a.example/", "label": 0, "html": "<p class=\"a\">\n"}` + "\n\n" + `{"label": "phish", "html": "<b>"}`: rows,

		"url,label\na.example,phish\n":           "needs a header line",
		"url,label,html\na.example,maybe,<p>\n":  `row 1: the label "maybe"`,
		"url,label,html\n,benign,<p>\n":          "row 1: \"\": not a valid",
		"url,label,html\na.example,phish,a, b\n": "line 2 has more columns",
		`{"url": `:                               "after byte",
	} {
		got := ""
		if err := ReadPages(testkit.WriteFile(t, t.TempDir(), "pages", text), func(page Page) {
			got += fmt.Sprint(page.URL, " ", page.Phish, " ", page.HTML, "|")
		}); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
