package domain_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"phishguard/internal/domain"
	"phishguard/internal/testkit"
)

func TestParse(t *testing.T) {
	longest := strings.Repeat(strings.Repeat("a", 63)+".", 3) + strings.Repeat("a", 61)
	for input, want := range map[string]domain.Name{
		"Example.COM.":     "example.com",
		"_x_.example":      "_x_.example",
		"-edge-.example":   "-edge-.example",
		"Bücher.example":   "xn--bcher-kva.example",
		"_sip.bücher.test": "_sip.xn--bcher-kva.test",
		"ｅｘａｍｐｌｅ。ｃｏｍ":      "example.com",
		"faß.example":      "xn--fa-hia.example",
		"printer":          "printer",
		longest + ".":      domain.Name(longest),
	} {
		if got, err := domain.Parse(input); got != want || err != nil {
			t.Errorf("Parse(%q) = %q, %v; want %q", input, got, err, want)
		}
	}
	for _, input := range []string{
		"", ".", "a..b", ".a", "a..", "a b.example", "*.example", "a/b", "a@b", "a\x00b", "\xff.example",
		longest + "a", strings.Repeat("a", 64) + ".example", strings.Repeat("ü", 1<<20),
	} {
		if got, err := domain.Parse(input); !errors.Is(err, domain.ErrInvalid) {
			t.Errorf("Parse(%.40q) = %q, %v; want a refusal", input, got, err)
		}
	}
}

func TestUnderRespectsLabels(t *testing.T) {
	for name, want := range map[domain.Name]bool{"bank.example": true, "a.bank.example": true, "mybank.example": false, "example": false} {
		if got := name.Under("bank.example"); got != want {
			t.Errorf("%s under bank.example = %v", name, got)
		}
	}
}

func TestSuffixes(t *testing.T) {
	got := slices.Collect(domain.Name("a.b.example").Suffixes())
	if want := []domain.Name{"a.b.example", "b.example", "example"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSplit(t *testing.T) {
	for name, want := range map[domain.Name]domain.Parts{
		"www.example.co.uk":   {Sub: "www", Label: "example", Suffix: "co.uk", Site: "example.co.uk"},
		"a.b.shop.weebly.com": {Sub: "a.b", Label: "shop", Suffix: "weebly.com", Site: "shop.weebly.com", Platform: true},
		"x.pages.dev":         {Label: "x", Suffix: "pages.dev", Site: "x.pages.dev", Platform: true},
		"pages.dev":           {Suffix: "pages.dev", Platform: true},
		"shop.example":        {Label: "shop", Suffix: "example", Site: "shop.example"},
		"com":                 {Suffix: "com"},
		"":                    {},
	} {
		if got := name.Split(); got != want {
			t.Errorf("Split(%q) = %+v, want %+v", name, got, want)
		}
	}
}

func TestCanonicalNamesCostNoAllocation(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		name, _ := domain.Parse("login.shop.weebly.com")
		name.Split()
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestPublicSuffixVectors(t *testing.T) {
	for _, vector := range testkit.Vectors[struct{ Input, Expected string }](t, "psl-tests.json") {
		name, _ := domain.Parse(vector.Input)
		want, _ := domain.Parse(vector.Expected)
		if got := name.Split().Site; got != want {
			t.Errorf("the site of %q is %q, want %q", vector.Input, got, want)
		}
	}
}

// newerThanTables holds characters that Unicode 16 first let into names. The
// IDNA library refuses them, so their names have to be given in xn-- form.
const newerThanTables = "\u180e\u206b\u04c0\U0002f868\u2183"

func TestIDNAVectors(t *testing.T) {
	for _, vector := range testkit.Vectors[struct{ Input, Output string }](t, "toascii.json") {
		got, err := domain.ToASCII(vector.Input)
		switch {
		case vector.Output == "":
			if name, err := domain.Parse(vector.Input); err == nil {
				t.Errorf("Parse(%+q) = %q, want a refusal", vector.Input, name)
			}
		case err != nil && strings.ContainsAny(vector.Input, newerThanTables):
		case got != vector.Output:
			t.Errorf("ToASCII(%+q) = %q, %v; want %q", vector.Input, got, err, vector.Output)
		}
	}
}

func TestIsRegistrySuffix(t *testing.T) {
	for name, want := range map[domain.Name]bool{
		"com": true, "co.uk": true, "ck": true, "co.ck": true, "www.ck": false, "example.com": false, "pages.dev": false, "printer": false,
	} {
		if got := name.IsRegistrySuffix(); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
