package classifier

import (
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/domain"
)

func protect(names ...domain.Name) (entries []config.Protected) {
	for _, name := range names {
		entries = append(entries, config.Protected{Name: name})
	}
	return entries
}

// variants returns every label that is one edit or one homoglyph away.
func variants(label string) (all []string) {
	for i := range len(label) + 1 {
		before, rest := label[:i], label[i:]
		for _, letter := range "abcdefghijklmnopqrstuvwxyz0123456789-." {
			all = append(all, before+string(letter)+rest, before+string(letter)+rest[min(1, len(rest)):])
		}
		if len(rest) >= 2 {
			all = append(all, before+rest[1:], before+rest[1:2]+rest[:1]+rest[2:])
		}
	}
	for group := range strings.FieldsSeq(`a:а,α,à,ạ,ɑ b:ь,ḅ,ɓ c:с,ϲ,ç d:ԁ,cl,đ e:е,é,ė,3 h:һ i:і,ı,í,1,l k:к,κ l:1,ӏ,ł,i m:rn,м,ṃ
		n:ո,ń,ñ o:о,ο,0,ö,օ p:р,ρ r:г,ṛ s:ѕ,5,ś t:т,ţ u:υ,ս,ü w:vv,ԝ y:у,ý`) {
		letter, twins, _ := strings.Cut(group, ":")
		for twin := range strings.SplitSeq(twins, ",") {
			all = append(all, strings.Replace(label, letter, twin, 1), strings.ReplaceAll(label, letter, twin))
		}
	}
	return all
}

func TestVariantsOfAProtectedNameAreStopped(t *testing.T) {
	for _, own := range []domain.Name{"ourbank.example", "contoso.com", "zorvex.de", "kwilo.io", "north-wind-traders.co.uk", "wikimedia.org"} {
		c, parts := New(Embedded(), protect(own)), own.Split()
		tried, stopped := 0, 0
		for _, label := range variants(parts.Label) {
			name, err := domain.Parse(label + "." + string(parts.Suffix))
			if err != nil || name.Under(own) {
				continue
			}
			if tried++; c.ScoreName(name) >= warnFrom && c.ExplainName(name)[0].Imitates == own {
				stopped++
			}
		}
		t.Logf("%s: %d of %d", own, stopped, tried)
		if stopped*100 < tried*97 {
			t.Errorf("%s: only %d of %d variants are stopped", own, stopped, tried)
		}
	}
}

func TestProtect(t *testing.T) {
	c := New(Embedded(), append(protect("acme.com", "apple.com", "ups.com", "xn--mllerbru-6za7u.de"),
		config.Protected{Name: "www.ourbank.example", Also: []domain.Name{"ourbank-cards.example"}}))
	for imitated, names := range map[domain.Name]string{
		"ourbank.example": `ourbank.test ourbank-news.example myourbankapp.example ourbank.garden.example ourbank.weebly.com
			ourbamk-login.example 0urbank.sharepoint.com ourbank-hr.okta.com оurbаnk.example ourbank.example.garden.test`,
		"acme.com":              "acrne.com acme.example acme-login.example acmepayroll.example acme.com.garden.example acme.pages.dev",
		"apple.com":             "app1e.example apple-support.example",
		"xn--mllerbru-6za7u.de": "mullerbrau.de",
		"": `ourbank.example login.ourbank.example www.ourbank-cards.example ourbank.sharepoint.com acme.sharepoint.com
			acme-my.sharepoint.com acme.okta.com acme-com.mail.protection.outlook.com
			groups.example pineapple.example apple-orchard.example apply.example acne.example startups.example`,
	} {
		for name := range strings.FieldsSeq(names) {
			score, reasons := judge(t, c, name)
			if score >= warnFrom != (imitated != "") || imitated != "" && reasons[0].Imitates != imitated {
				t.Errorf("%s scores %v: %v", name, score, reasons)
			}
		}
	}
}
