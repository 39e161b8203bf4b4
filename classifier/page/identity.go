package page

import (
	"math"
	"slices"
	"strings"

	"phishguard/classifier/features"
	"phishguard/classifier/lookalike"
	"phishguard/internal/domain"
)

// Claim is a site, other than its host's, whose page a page may claim to be.
type Claim struct {
	Site    domain.Name
	Signals Signals
}

// fewLinks is what a footer has to each of its owner's side sites.
const fewLinks = 3

// candidate is a site, with all that ties a page to it.
type candidate struct {
	references
	label string
	// brands are those that the site belongs to.
	brands  []*lookalike.Brand
	matches [placeCount]match
}

// inquiry is the search for one page's identity.
type inquiry struct {
	*directory
	facts    *Facts
	wordings [placeCount]wording
	host     domain.Parts
	own      candidate
	others   []candidate
	// total counts the references to every site that could be the identity.
	total     references
	mostLinks int
}

// Claims returns every identity that the page might be claiming, other than
// that of host, the name that served it. An address has the empty name.
func (j *Judge) Claims(facts *Facts, host domain.Name) []Claim {
	q := &inquiry{directory: j.directory(), facts: facts, host: features.Split(host)}
	for where, text := range facts.texts {
		q.wordings[where] = q.wordingOf(text, place(where))
	}
	q.own = q.candidateFor(references{site: q.host.Site})
	for _, to := range facts.sites {
		q.consider(*to)
	}
	q.considerNames()

	var shared Signals
	q.describeHost(&shared)
	var claims []Claim
	for i := range q.others {
		claims = append(claims, Claim{q.others[i].site, q.describe(&q.others[i], shared)})
	}
	return claims
}

func (q *inquiry) candidateFor(to references) candidate {
	label, _, _ := strings.Cut(string(to.site), ".")
	c := candidate{references: to, label: label, brands: q.bySite[to.site]}
	name := q.runTogether(domain.Name(label).Unicode())
	for where := range q.wordings {
		w := &q.wordings[where]
		if name != "" && !q.is(name, generic) {
			c.matches[where] = w.match(name)
		}
		for _, brand := range c.brands {
			// A brand's CDN does not go by its name.
			if (brand.Domains[0] == to.site || to.links > 0) && !q.is(brand.Name, generic) {
				c.matches[where] = max(c.matches[where], w.matchBrand(brand.Name))
			}
		}
	}
	return c
}

func (w *wording) matchBrand(name string) match {
	if strings.ContainsFunc(name, isUnspaced) && slices.ContainsFunc(w.runs, func(run string) bool { return strings.Contains(run, name) }) {
		return named
	}
	if found := w.match(name); found > hinted {
		return found
	}
	return unnamed
}

// consider takes a site as the host's own or as a possible claim, unless it is
// only something that the page uses.
func (q *inquiry) consider(to references) {
	c := q.candidateFor(to)
	isNamed := max(c.matches[inTitle], c.matches[inSiteName], c.matches[inCopyright]) > hinted
	switch {
	case to.site == q.host.Site || q.host.Site != "" && q.sameOwner(to.site, q.host):
		q.own.absorb(&c)
	case q.is(c.label, software) && to.roles&isCanonical == 0, q.host.Suffix.Under(to.site), // the host's own platform
		q.is(c.label, common) && !isNamed && to.roles&isCanonical == 0,
		to.site.Split().Platform && to.links <= fewLinks && to.roles&isCanonical == 0, // its blog or its app's link
		q.facts.traits&asksOutsideProduct == 0 && q.isProductSite(to.site),
		to.links == 0 && to.roles&(isCanonical|receivesSecrets) == 0 && slices.Max(c.matches[:inPoweredBy]) <= hinted:
		return
	default:
		q.others, q.mostLinks = append(q.others, c), max(q.mostLinks, to.links)
	}
	q.total.links, q.total.resources = q.total.links+to.links, q.total.resources+to.resources
}

func (q *inquiry) isProductSite(site domain.Name) bool {
	return slices.ContainsFunc(productSites, func(product domain.Name) bool { return q.sameOwner(product, site.Split()) })
}

func (c *candidate) absorb(other *candidate) {
	c.links, c.resources, c.roles = c.links+other.links, c.resources+other.resources, c.roles|other.roles
	for where, found := range other.matches {
		c.matches[where] = max(c.matches[where], found)
	}
}

// guessedSuffixes are tried, in order, for a name with no address in the page.
var guessedSuffixes = strings.Fields("com org net co.uk de fr co.jp jp com.br ru pl it es nl com.au ca")

// considerNames adds the brands and popular sites that the page names but does
// not refer to, as a copy with only relative links does.
func (q *inquiry) considerNames() {
	for _, w := range q.wordings[:inPoweredBy] {
		for _, run := range w.runs {
			if brand := q.byName[run]; brand != nil {
				q.considerName(brand.Domains[0])
			}
		}
		for _, name := range q.unspaced {
			if w.matchBrand(name) == named {
				q.considerName(q.byName[name].Domains[0])
			}
		}
	}
	for _, w := range q.wordings[:inHeading] {
		for _, name := range w.names {
			if len(name) < shortestPart-1 || q.byName[name] != nil {
				continue
			}
			isPopular := func(suffix string) bool { return q.WellKnown(domain.Name(name + "." + suffix)) }
			if at := slices.IndexFunc(guessedSuffixes, isPopular); at >= 0 {
				q.considerName(domain.Name(name + "." + guessedSuffixes[at]))
			}
		}
	}
}

func (q *inquiry) considerName(site domain.Name) {
	label, _, _ := strings.Cut(string(site), ".")
	isSame := func(c candidate) bool {
		return strings.ReplaceAll(c.label, "-", "") == strings.ReplaceAll(label, "-", "")
	}
	switch at := slices.IndexFunc(q.others, isSame); {
	case at < 0 && len(q.others) < maxSites:
		q.consider(references{site: site})
	case at >= 0 && site != q.host.Site && q.others[at].roles&isCanonical == 0 && q.others[at].links <= fewLinks &&
		!q.isEstablished(q.others[at].site.Split()) && !q.sameOwner(site, q.host):
		// A link to example.blog is a sign of example.com.
		q.others[at].site, q.others[at].brands = site, q.bySite[site]
	}
}

// describeHost sets the signals that speak for the page being its host's own.
func (q *inquiry) describeHost(signals *Signals) {
	own := &q.own
	signals.set(AnyClaim, true)
	// A title that shows the address was filled in by the server, for any host.
	signals.set(HostInTitle, own.matches[inTitle] > hinted && own.roles&isInTitle == 0 || own.matches[inSiteName] > hinted)
	signals.set(HostInCopyright, own.matches[inCopyright] > hinted)
	signals.set(HostInLogo, max(own.matches[inLogo], own.matches[inHeading]) > hinted)
	signals.set(HostHinted, slices.Contains(own.matches[:inHeading], hinted))
	signals.set(HostIsVendor, own.matches[inPoweredBy] > hinted)
	signals[HostLinks] = amount(own.links)
	signals.set(HostResources, own.resources > 0)
	signals.set(HostCanonical, own.roles&isCanonical != 0)
	signals.set(HostWrittenOut, own.roles&isWrittenOut != 0)
}

// amount grows from 0 to 1 as a count reaches a few dozen.
func amount(count int) float64 { return min(1, math.Log1p(float64(count))/math.Log(32)) }

var roleSignals = map[Signal]roles{
	Canonical: isCanonical, ServesIcon: servesIcon, ServesLogo: servesLogo, HomeLink: isHome, AccountLinks: hasAccountPages,
	LegalLinks: hasLegalPages, WrittenOut: isWrittenOut, AddressInTitle: isInTitle, ReceivesSecrets: receivesSecrets,
}

// describe adds to the host's signals those of one claim.
func (q *inquiry) describe(c *candidate, signals Signals) Signals {
	best := slices.Max(c.matches[:inHeading])
	isReferred := c.links+c.resources+c.mentions > 0 || c.roles != 0
	signals.set(TitleNames, max(c.matches[inTitle], c.matches[inSiteName]) == named)
	signals.set(TitleMentions, c.matches[inTitle] > hinted)
	signals.set(SiteNameMentions, c.matches[inSiteName] > hinted)
	signals.set(CopyrightNames, c.matches[inCopyright] == named)
	signals.set(CopyrightMentions, c.matches[inCopyright] > hinted)
	signals.set(LogoMentions, c.matches[inLogo] > hinted)
	signals.set(HeadingMentions, c.matches[inHeading] > hinted)
	signals.set(NameHinted, best >= hinted)
	signals[LinkShare], signals[LinkCount] = ratio(c.links, q.total.links+1), amount(c.links)
	signals.set(MostLinked, c.links > 1 && c.links == q.mostLinks && c.links > q.own.links)
	signals[ResourceShare] = ratio(c.resources, q.total.resources+1)
	signals.set(ScriptMentions, c.mentions > 0)
	for signal, role := range roleSignals {
		signals.set(signal, c.roles&role != 0)
	}
	signals.set(Brand, len(c.brands) > 0 && (c.matches[inTitle] == named || c.matches[inTitle] > hinted && !q.isOrdinary(c) ||
		min(c.matches[inCopyright], c.matches[inLogo]) > hinted))
	signals.set(NamedTwice, c.placesNaming() > 1)
	signals.set(Popular, best > hinted && q.WellKnown(c.site))
	// Shops hand their customers to hosted checkouts. The listed brands seldom do.
	signals.set(CardOnly, q.facts.asks == card && signals[Brand] == 0)
	signals.set(OnlyNamed, !isReferred)
	signals.set(OrdinaryName, !isReferred && q.isOrdinary(c))
	signals.set(CommonSite, q.is(c.label, common) && c.matches[inCopyright] <= hinted && c.matches[inTitle] != named)
	signals.set(Vendor, c.matches[inPoweredBy] > hinted)
	signals.set(Outshone, slices.ContainsFunc(q.others, func(other candidate) bool {
		return other.matches[inTitle] > max(hinted, c.matches[inTitle]) && other.links > c.links
	}))
	q.describeKinship(c, &signals)
	return signals
}

func (c *candidate) placesNaming() (count int) {
	for _, found := range c.matches[:inHeading] {
		if found > hinted {
			count++
		}
	}
	return count
}

func (q *inquiry) isOrdinary(c *candidate) bool {
	if len(c.brands) == 0 {
		return q.IsEveryday(c.label)
	}
	return !slices.ContainsFunc(c.brands, func(brand *lookalike.Brand) bool { return !brand.Ordinary })
}

// describeKinship weighs a host whose name is like the claimed site's. A
// company's second domain has such a name, and so has a kit's.
func (q *inquiry) describeKinship(c *candidate, signals *Signals) {
	theirs, ours := strings.ReplaceAll(c.label, "-", ""), strings.ReplaceAll(q.host.Label, "-", "")
	isAlike := theirs == ours || isPartOf(theirs, ours)
	isTenant := slices.ContainsFunc(wordsOf(q.host.Sub), func(word string) bool { return !q.is(word, generic) && isPartOf(word, theirs) })
	isPortal := q.is(string(q.host.Suffix), business) && (isTenant || isAlike && q.host.Platform)
	// The listed brands' own domains are known, so a likeness earns nothing.
	isCredible := len(c.brands) == 0 && (isPortal || q.isEstablished(q.host)) && !strings.Contains(q.host.Sub, string(c.site)) &&
		!slices.ContainsFunc(wordsOf(q.host.Label), func(word string) bool { return q.is(word, lure) })
	switch {
	case theirs == ours && q.isEstablished(q.host):
		signals.set(SisterSite, true)
	case isCredible && (isAlike || isTenant):
		signals.set(RelatedName, true)
	case isAlike && q.isEstablished(q.host) && len(ours) > len(theirs) && !q.is(strings.Replace(ours, theirs, "", 1), generic|lure):
		// The host has a longer name of its own, which the page may or may not use.
	case isAlike:
		// The page's name for the claimed site is no evidence for this host.
		signals.set(NameTaken, true)
		signals[HostInTitle], signals[HostInCopyright], signals[HostInLogo], signals[HostHinted] = 0, 0, 0, 0
	}
}
