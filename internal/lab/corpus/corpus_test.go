package corpus

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"phishguard/internal/domain"
)

func readText(t *testing.T, content string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "labels.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	rows, err := ReadLabelled(path)
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&text, "%s %v;", row.Text(), row.Phish)
	}
	return text.String(), err
}

func TestLabelsAsPeopleSaveThem(t *testing.T) {
	const clean = "url,label\n\"https://a.example/x?y=1,2\",phish\nb.example,benign\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean":          clean,
		"no header":      strings.TrimPrefix(clean, "url,label\n"),
		"Windows":        "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac":        strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":         wide,
		"title":          "Reported in March, by the help desk\n\n" + clean + ",\n",
		"unquoted":       strings.ReplaceAll(clean, `"`, ""),
		"semicolons":     "sep=;\nURL;Label\nhttps://a.example/x?y=1,2;Phishing\n;\nB.example ; LEGITIMATE\n",
		"tabs":           "https://a.example/x?y=1,2\t1\nb.example\t0",
		"spaces":         "# ours\nhttps://a.example/x?y=1,2   phish\nb.example benign\n",
		"label first":    "phish,\"https://a.example/x?y=1,2\"\nbenign,b.example\n",
		"more columns":   "id,name,label,url\n1,Ann,phish,\"https://a.example/x?y=1,2\"\n2,Bo,benign,b.example\n",
		"joined exports": strings.Replace(clean, "b.example", "url,label\nb.example", 1),
	} {
		if got, err := readText(t, content); err != nil || got != "https://a.example/x?y=1,2 true;b.example false;" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBadLabelsAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"":                                   "has no rows",
		"a.example\nb.example\n":             "labels.csv",
		"a.example\nb.example,phish\n":       ":1: a row needs",
		"a.example,maybe\nb.example,phish\n": `:1: the label "maybe"`,
		"a.example,phish\nb.example\n":       ":2: a row needs",
		"url;label\na.example;-1\n":          `:2: the label "-1"`,
		"a.example,phish\nb..example,phish":  `:2: "b..example"`,
	} {
		if _, err := readText(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestSplitByTimeSharesNoSite(t *testing.T) {
	var set Set
	for i := range 3000 {
		row, _ := ParseRow(fmt.Sprintf("host%d.site%d.example", i, i%700))
		row.Phish, row.Month = i%700 < 350, fmt.Sprintf("2025-%02d", 1+i*7%12)
		set.Hosts = append(set.Hosts, row)
	}
	earlier, later := set.SplitByTime("2025-04", nil)
	trained := map[domain.Name]bool{}
	for _, row := range earlier.Hosts {
		if trained[row.Site] = true; row.Phish && row.Month >= "2025-04" {
			t.Fatalf("%s from %s is trained on", row.Name, row.Month)
		}
	}
	counts := map[bool]int{}
	for _, row := range later.Hosts {
		if counts[row.Phish]++; trained[row.Site] {
			t.Fatalf("%s is on both sides", row.Site)
		}
	}
	if counts[true] == 0 || counts[false] == 0 {
		t.Fatalf("held out %v", counts)
	}
}
