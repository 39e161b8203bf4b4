package lookalike

import (
	"testing"

	"phishguard/classifier/lexicon"
	"phishguard/internal/domain"
)

func TestFind(t *testing.T) {
	words := make(lexicon.Lexicon, 1024)
	words.Add("finance", 3)
	matcher := NewMatcher(Glyphs{}.Append('а', 'a'), words, Famous())
	for _, test := range []struct {
		name, brand string
		kind        Kind
		close       bool
	}{
		{"paypa1-login.example", "paypal", Homoglyph, true},
		{"pаypаl.example", "paypal", Homoglyph, true},
		{"rnicrosoft.example", "microsoft", Homoglyph, true},
		{"paypal.com.account.example", "paypal", WholeDomain, true},
		{"paypal.example", "paypal", OtherSuffix, false},
		{"paypal.garden.example", "paypal", Word, false},
		{"secure-paypal.example", "paypal", Word, true},
		{"bank-of-america-verify.example", "bankofamerica", Word, true},
		{"micorsoft.example", "microsoft", Typo, true},
		{"paypall.example", "paypal", Typo, true},
		{"citicbank.example", "citibank", Typo, false},
		{"arnazon.example", "amazon", Homoglyph, true},
		{"paypallogin.example", "paypal", Inside, true},
		{"mypaypalshop.example", "paypal", Inside, false},
		{"login.mypaypalshop.example", "paypal", Inside, false},
		{"applesupport.example", "apple", Inside, false},
		{name: "pineapple.example"},
		{name: "groups.example"},
		{name: "purchase.example"},
		{name: "finance.example"},
		{name: "www.paypal.de"},
		{name: "paypal-my.sharepoint.com"},
	} {
		name, err := domain.Parse(test.name)
		if err != nil {
			t.Fatal(err)
		}
		match, brand := matcher.Find(name.Split()), ""
		if match.Brand != nil {
			brand = match.Brand.Name
		}
		if brand != test.brand || match.Kind != test.kind || match.Close != test.close {
			t.Errorf("%s: got %q, kind %d, close %v", test.name, brand, match.Kind, match.Close)
		}
	}
}

func TestFamousBrandsAreWellFormed(t *testing.T) {
	seen := map[string]bool{}
	for _, brand := range Famous() {
		if seen[brand.Name] {
			t.Errorf("%s is listed twice", brand.Name)
		}
		seen[brand.Name] = true
		for _, site := range brand.Domains {
			if parsed, err := domain.Parse(string(site)); err != nil || parsed != site || site.Split().Sub != "" {
				t.Errorf("%s: %q is not a site", brand.Name, site)
			}
		}
	}
	if len(seen) < 300 {
		t.Errorf("only %d brands were read", len(seen))
	}
}
