package train

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"

	"phishguard/classifier/features"
	"phishguard/classifier/lookalike"
	"phishguard/classifier/modelfile"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/weburl"
)

// forge makes up the honest traffic that the corpus lacks. There, free hosts,
// cheap suffixes and sign-in pages are nearly all phishing; in an office they are not.
type forge struct {
	writer
	sites, tenants deck[domain.Parts] // honest, and not popular
	suffixes       deck[domain.Name]  // as phishing uses them
	services       deck[string]       // subdomains that many honest sites have
	pages          deck[*corpus.Row]
	accountPages   deck[*corpus.Row]
	sharedPages    deck[*corpus.Row]
}

func newForge(rows *decks, file *modelfile.File, random *rand.Rand) *forge {
	f := &forge{writer: newWriter(file, random)}
	suffixes, honestUses, phishUses := map[domain.Name]float64{}, map[string]float64{}, map[string]float64{}
	for i, row := range rows.phishHosts.items {
		parts := features.Split(row.Name)
		suffixes[parts.Suffix] += rows.phishHosts.weights[i]
		phishUses[parts.Sub] += rows.phishHosts.weights[i]
	}
	for i, row := range rows.honestHosts.items {
		parts := features.Split(row.Name)
		honestUses[parts.Sub]++
		switch {
		case file.Known.Has(row.Site, modelfile.PopularSite):
		case parts.Platform:
			f.tenants.add(parts, rows.honestHosts.weights[i])
		default:
			f.sites.add(parts, rows.honestHosts.weights[i])
		}
	}
	// The powers under 1 give rare suffixes and labels more than their share.
	f.suffixes = deckOf(suffixes, func(_ domain.Name, weight float64) float64 { return math.Pow(weight, 0.6) })
	brands := lookalike.NewMatcher(file.Glyphs, file.Words, lookalike.Famous())
	f.services = deckOf(honestUses, func(sub string, uses float64) float64 {
		const minUses = 4
		if sub == "" || uses < minUses || brands.Find(domain.Parts{Label: sub}).Kind != lookalike.None {
			return 0
		}
		return math.Pow(uses+min(phishUses[sub], 10*uses), 0.75)
	})
	for i, row := range rows.honestURLs.items {
		if !row.HasPath() {
			continue
		}
		f.pages.add(row, rows.honestURLs.weights[i])
		if row.Slice == "account" {
			f.accountPages.add(row, 1)
		}
	}
	for _, row := range rows.phishURLs.items {
		if features.IsShared(row.Name) {
			f.sharedPages.add(row, 1)
		}
	}
	return f
}

// onAbusedSuffix moves an honest label to a suffix that phishing favours.
func (f *forge) onAbusedSuffix() weburl.URL {
	label := f.sites.deal(f.random).Label
	switch {
	case f.chance(0.2):
		label = f.tenants.deal(f.random).Label
	case f.chance(0.1):
		label = f.fill(f.pick(projectNames))
	}
	return named(label + "." + string(f.suffixes.deal(f.random)))
}

// site returns an honest site, now and then on an abused suffix.
func (f *forge) site() weburl.URL {
	if f.chance(0.08) {
		return f.onAbusedSuffix()
	}
	return named(string(f.sites.deal(f.random).Site))
}

// withServiceLabel puts a label such as "login" before an honest site.
func (f *forge) withServiceLabel() weburl.URL {
	service := f.services.deal(f.random)
	if f.chance(0.3) || service == "" {
		service = f.fill(f.pick(serviceLabels))
	}
	return named(service + "." + string(f.site().Name))
}

func (f *forge) cloudName() weburl.URL { return named(f.fill(f.pick(cloudNames))) }

// host returns any sort of honest host.
func (f *forge) host() weburl.URL {
	switch {
	case f.chance(0.02):
		return weburl.URL{Host: weburl.Host{Addr: netip.IPv4Unspecified()}} // all addresses look alike
	case f.chance(0.2):
		return f.withServiceLabel()
	}
	return f.site()
}

// signInPage puts a page for signing in, paying or the like on an honest host.
func (f *forge) signInPage() weburl.URL {
	u := f.host()
	if page := f.accountPages.deal(f.random); page != nil && f.chance(0.15) {
		u.Path, u.Query = page.Path, page.Query
	} else {
		u.Path, u.Query = weburl.CanonicalTarget(f.signInTarget())
	}
	return u
}

// movedPage puts an honest path on another honest host.
func (f *forge) movedPage() weburl.URL {
	u := f.host()
	switch {
	case f.chance(0.15):
		u = f.cloudName()
	case f.chance(0.4):
		u = f.onAbusedSuffix()
	}
	if page := f.pages.deal(f.random); page != nil && f.chance(0.8) {
		u.Path, u.Query = page.Path, page.Query
	} else {
		u.Path, u.Query = weburl.CanonicalTarget(f.fill(f.pick(everydayPaths)))
	}
	return u
}

// sharedPage makes the honest twin of a phishing link on a host such as
// docs.google.com, so that only words that the phisher chose can tell them apart.
func (f *forge) sharedPage() weburl.URL {
	page := f.sharedPages.deal(f.random)
	if page == nil {
		return f.movedPage()
	}
	u := page.URL
	segments := strings.Split(u.Path, "/")
	for i, segment := range segments {
		switch {
		case len(segment) <= 2 || strings.Contains(sharedHostWords, " "+segment+" "):
		case strings.ToLower(segment) != segment || len(segment) > 30 || f.chance(0.3):
			segments[i] = f.scramble(segment)
		default:
			segments[i] = f.sites.deal(f.random).Label
		}
	}
	u.Path = strings.Join(segments, "/")
	return u
}
