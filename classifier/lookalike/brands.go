package lookalike

import (
	_ "embed"
	"slices"
	"strings"

	"phishguard/internal/domain"
)

//go:embed brands.txt
var brandsFile string

// Brand is a name that others imitate.
type Brand struct {
	// Name is what is imitated, such as "paypal".
	Name string
	// Domains are the owner's sites. Reasons name the first.
	Domains []domain.Name
	// Ordinary is whether the name is also a word, a surname or the like, which
	// honest sites have their own reasons to use.
	Ordinary bool
	// Protected is whether the admin named it.
	Protected bool

	letters, shape []byte // the name without hyphens, as read and as it looks
	ending         []byte // the first domain's suffix, without dots
}

// Famous returns the most imitated brands.
func Famous() []Brand {
	var brands []Brand
	for line := range strings.Lines(brandsFile) {
		entry, _, _ := strings.Cut(line, "#")
		for group := range strings.SplitSeq(entry, ";") {
			brands = appendBrands(brands, strings.Fields(group))
		}
	}
	return brands
}

// appendBrands reads one owner's entry, which brands.txt describes.
func appendBrands(brands []Brand, fields []string) []Brand {
	var domains []domain.Name
	var names []string
	for _, field := range fields {
		if alias, found := strings.CutPrefix(field, "+"); found {
			names = append(names, alias)
			continue
		}
		if len(domains) == 0 {
			label, _, _ := strings.Cut(field, ".")
			names = append(names, label)
		}
		domains = append(domains, domain.Name(strings.TrimPrefix(field, "~")))
	}
	for _, marked := range names {
		name, ordinary := strings.CutPrefix(marked, "~")
		brands = append(brands, Brand{Name: name, Domains: domains, Ordinary: ordinary})
	}
	return brands
}

// distinctive reports whether an honest site is unlikely to hold the name by chance.
func (b *Brand) distinctive() bool { return !b.Ordinary && len(b.letters) >= minDistinctive }

// IsBusinessTenant reports whether a name is on a platform that names each
// tenant after the company that pays for it. Others of the kind, such as
// mail.protection.outlook.com, are under well-known sites and are never judged.
func IsBusinessTenant(parts domain.Parts) bool {
	switch parts.Suffix {
	case "sharepoint.com", "okta.com":
		return true
	}
	return false
}

// tenantEndings are what SharePoint and Okta add to a tenant's name.
var tenantEndings = []string{"", "-my", "-admin", "-files", "-myfiles"}

// Owns reports whether a name is on one of the brand's sites, or is its
// exact-name tenant on a business platform.
func (b *Brand) Owns(parts domain.Parts) bool {
	if slices.Contains(b.Domains, parts.Site) {
		return true
	}
	if !IsBusinessTenant(parts) {
		return false
	}
	return slices.ContainsFunc(b.Domains, func(site domain.Name) bool {
		label, _, _ := strings.Cut(string(site), ".")
		ending, found := strings.CutPrefix(parts.Label, label)
		return found && slices.Contains(tenantEndings, ending)
	})
}
