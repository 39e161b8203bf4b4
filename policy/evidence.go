package policy

import (
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"phishguard/classifier/page"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

const day = 24 * time.Hour

// Each factor divides the share of honest sites that look as bad. A factor
// overspends the budget by itself times the share of honest sites that earn it,
// so each is no more than how much commoner its evidence is in phishing. Those
// for age are held to the published data by a test.
const (
	newSiteAge, newSiteFactor     = 31 * day, 30
	youngSiteAge, youngSiteFactor = 91 * day, 5
	// There is no data for this one. A free certificate is renewed every 60 days,
	// so about 1 in 30 honest ones is this fresh.
	freshCertificateAge, freshCertificateFactor = 2 * day, 2
	// freeCertificateSpan is the longest that automatic certificates are valid.
	freeCertificateSpan = 100 * day
)

// Registrations knows when sites were registered. Its methods never wait, and
// the names that they are given are lent for the call.
type Registrations interface {
	// Created returns zero for a site of which nothing is known.
	Created(site domain.Name) time.Time
	// Ask may make Created know a site later.
	Ask(site domain.Name)
}

// UseEvidence sets the page model, and the source of ages if the config allows
// one. It is called before the snapshot is in use.
func (s *Snapshot) UseEvidence(pages *page.Model, registrations Registrations) {
	s.pages = page.NewJudge(pages, s.classifier)
	if s.evidence.RDAP {
		s.registrations = registrations
	}
}

// Seen is the evidence in a host's response. It never changes, and holds for
// any request that it is attached to.
type Seen struct {
	page *page.Finding
	// addressScore is that of the URL that gave the response.
	addressScore     float64
	freshCertificate bool
}

// ReadsPagesOn reports whether a page on host could change a verdict.
func (p *Policy) ReadsPagesOn(host weburl.Host) bool {
	return p.snapshot.evidence.Pages && p.usesScores() &&
		(p.IsUnknown(host) || host.Name != "" && p.snapshot.classifier.HostsUserContent(host.Name))
}

func (p *Policy) usesScores() bool { return p.WarnAt > 0 || p.BlockAt > 0 }

// Weigh returns the evidence in the response to req, or nil if there is none.
// certificate is the origin's verified one, or nil.
func (p *Policy) Weigh(req *Request, facts *page.Facts, certificate *x509.Certificate) *Seen {
	if !p.ReadsPagesOn(req.Host) {
		return nil
	}
	seen := Seen{page: p.snapshot.pages.Weigh(facts, req.Host.Name), freshCertificate: isFreshAndFree(certificate)}
	if seen == (Seen{}) {
		return nil
	}
	seen.addressScore = p.snapshot.addressScore(req)
	return &seen
}

func isFreshAndFree(certificate *x509.Certificate) bool {
	return certificate != nil && time.Since(certificate.NotBefore) < freshCertificateAge &&
		certificate.NotAfter.Sub(certificate.NotBefore) <= freeCertificateSpan && len(certificate.Subject.Organization) == 0
}

// scoring is a request's score, and each stage on the way to it.
type scoring struct {
	address, withHost, total float64
	host                     hostEvidence
}

// hostEvidence is the strongest sign that a host is new. The signs say much the
// same, so they do not add up.
type hostEvidence struct {
	// factor is 0 for no evidence.
	factor float64
	// site is set for any host whose age means something.
	site domain.Name
	// list names the list that has the site, and age is what its registry says.
	// With neither, the evidence is the certificate.
	list string
	age  time.Duration
}

// score weighs all the evidence. It allocates nothing.
func (p *Policy) score(req *Request) (s scoring) {
	s.address = p.snapshot.addressScore(req)
	if req.Unscored || req.Seen == nil && p.snapshot.registrations == nil && !p.lists.KnowsNewSites() {
		s.withHost, s.total = s.address, s.address
		return s
	}
	var finding *page.Finding
	if req.Seen != nil {
		s.address, finding = max(s.address, req.Seen.addressScore), req.Seen.page
	}
	s.host = p.hostEvidence(req)
	s.withHost = raised(s.address, s.host.factor)
	s.total = finding.Raise(s.withHost)
	return s
}

func raised(score, factor float64) float64 {
	if factor == 0 {
		return score
	}
	return 1 - (1-score)/factor
}

func (p *Policy) hostEvidence(req *Request) (found hostEvidence) {
	parts := req.Host.Name.Split()
	// A platform's age, and its certificates', say nothing of a tenant.
	if parts.Site == "" || parts.Platform || !p.IsUnknown(req.Host) {
		return found
	}
	found.site = parts.Site
	if list := p.lists.ListingAsNew(parts.Site); list != nil {
		found.factor, found.list = newSiteFactor, list.Name
		return found
	}
	if source := p.snapshot.registrations; source != nil {
		// A date in the future means that a clock is wrong.
		if age := time.Since(source.Created(parts.Site)); age > 0 && age < youngSiteAge {
			if found.factor, found.age = youngSiteFactor, age; age < newSiteAge {
				found.factor = newSiteFactor
			}
			return found
		}
	}
	if req.Seen != nil && req.Seen.freshCertificate {
		found.factor = freshCertificateFactor
	}
	return found
}

// scoredAction returns what the score leads to. It has the site's age looked up,
// for later requests, only where that could change the action. A name that has
// not resolved may be a typo or a private one, which no registry should hear of.
func (p *Policy) scoredAction(req *Request) Action {
	s := p.score(req)
	action := p.actionFor(s.total)
	if source := p.snapshot.registrations; source != nil && len(req.Addrs) > 0 && s.host.site != "" && s.host.list == "" &&
		p.actionFor(raised(s.address, newSiteFactor)) > action {
		source.Ask(s.host.site)
	}
	return action
}

// NoteResolved is for a request that was scored before it had its addresses, and
// is not scored again. It has the site's age looked up if that matters.
func (e *Engine) NoteResolved(req *Request) {
	if e.snapshot.Load().registrations != nil {
		e.Decide(req)
	}
}

func (h hostEvidence) reason() Reason {
	text := "its certificate is under two days old and names no organisation"
	switch days := int(h.age / day); {
	case h.list != "":
		text = fmt.Sprintf("%s is newly registered, according to %s", h.site, h.list)
	case days > 1:
		text = fmt.Sprintf("%s was registered %d days ago", h.site, days)
	case h.age > 0:
		text = fmt.Sprintf("%s was registered in the last two days", h.site)
	}
	return Reason{Kind: KindHost, Text: text}
}

// notableAddress is the score from which an address is worth a reason beside
// other evidence: 1 in 20 honest ones reaches it.
const notableAddress = 0.95

// scoreReasons returns the grounds for a score that stops a request. The first
// is from the stage that took it to its action.
func (p *Policy) scoreReasons(req *Request, s scoring) []Reason {
	var ofAddress, ofHost, ofPage []Reason
	if s.address >= notableAddress || s.address == s.total {
		for _, reason := range p.snapshot.classifierReasons(req) {
			kind := KindModel
			if reason.Imitates != "" {
				kind = KindLookalike
			}
			ofAddress = append(ofAddress, Reason{kind, reason.Text, reason.Imitates})
		}
	}
	if s.host.factor > 0 {
		ofHost = []Reason{s.host.reason()}
	}
	if req.Seen != nil && req.Seen.page != nil {
		for _, reason := range req.Seen.page.Reasons {
			ofPage = append(ofPage, Reason{KindPage, reason.Text, reason.Imitates})
		}
	}
	if p.actionFor(s.withHost) < p.actionFor(s.total) {
		return slices.Concat(ofPage, ofAddress, ofHost)
	}
	return slices.Concat(ofAddress, ofHost, ofPage)
}
