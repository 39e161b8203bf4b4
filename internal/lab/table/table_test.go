package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// read returns a file's column "size" and its labels, as text.
func read(t *testing.T, content string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	table, err := Read(path, "class")
	if err != nil {
		return "", err
	}
	size, _ := table.Find("size")
	class, _ := table.Find("class")
	numbers, err := table.Numbers(size)
	words := []string{fmt.Sprint(numbers)}
	for _, row := range table.Rows {
		words = append(words, row.Cell(class))
	}
	return strings.Join(words, " "), err
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	const clean = "size,class\n1234.5,bad\n-0.25,it's\n,bad\n"
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	fmt.Fprint(writer, clean)
	writer.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, content := range map[string]string{
		"clean":          clean,
		"gzip":           zipped.String(),
		"UTF-16":         wide,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac":        strings.ReplaceAll(clean, "\n", "\r"),
		"title":          "Sites, by class\n,,\n\n SIZE , Class ,\n1234.5,bad,\n,,\n-0.25 , it's\nN/A,bad",
		"German":         "sep=;\nsize;class\n1.234,5;bad\n-0,25;it's\n;bad\n",
		"formatted":      "\"size\",\"class\"\n\"1,234.50\",bad\n−25%,it's\n?,bad\n",
		"joined":         "size,class\n1.2345E+03,bad\nsize,class\n(0.25),it's\n,bad\n",
		"ARFF":           "% note\n@RELATION x\n@attribute 'size' real\n@ATTRIBUTE\tclass {bad,'it\\'s'}\n@data\n1234.5, bad\n% note\n-0.25,'it\\'s'\n?,\"bad\"\n",
		"sparse in ARFF": "@relation x\n@attribute size real\n@attribute class { bad, \"it's\"}\n@data\n{0 1234.5}\n{0 -0.25, 1 \"it's\"}\n{0 ?}\n",
	} {
		if got, err := read(t, content); err != nil || got != "[1234.5 -0.25 NaN] bad it's bad" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                                  "is empty",
		"PK\x03\x04\x00":                    "workbook",
		"\x1f\x8b\x08":                      "cannot read",
		"size,class\n":                      "no rows",
		"size;kind\n1;a\n":                  `no column "class"; its header seems to be: "size, kind"`,
		"size,class,Class\n1,a,a\n":         "two columns",
		"size,class\n1,a\n1,5,b\n":          ":3: the row has 3 cells",
		"size,class\n1,a\n2,a\n#DIV/0!,b":   `:4: "#DIV/0!" in column "size" is no number`,
		"size,class\n1,a\n2,a\n1e99,b\n":    "is no number",
		"size;class\n1;a\n1.234;b\n":        `:3: "1.234" in column "size" may have decimals or thousands`,
		"size,class\n1,a\n\"1,234\",b\n":    "may have decimals or thousands",
		"size;class\n0.5;a\n0,5;b\n":        "use one mark",
		"size,class\nbig,a\nsmall,b\n7,a\n": "holds text",
		"@relation x\n@attribute class real\n@data\n{5 1}": "the row has 2 cells",
	} {
		if _, err := read(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestSameValue(t *testing.T) {
	for pair, want := range map[[2]string]bool{{"1", "1.0"}: true, {"1", "1,00"}: true, {"TRUE", "1"}: true, {"Phish", "phish"}: true,
		{"-1", "−1"}: true, {"1", "-1"}: false, {"a", "b"}: false} {
		if SameValue(pair[0], pair[1]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}
