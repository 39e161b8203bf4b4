// Package classifier judges whether a name or URL looks like phishing, and says
// why. A score is 1 minus the share of honest, never-seen sites that look at
// least as bad. Scoring keeps none of its input, and only a stand-in allocates.
package classifier

import (
	"math"
	"slices"

	"phishguard/classifier/features"
	"phishguard/classifier/lookalike"
	"phishguard/classifier/modelfile"
	"phishguard/classifier/network"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// closeLookalikeShare is just inside the default warning level of 1 in 1,000.
const closeLookalikeShare = 1.0 / 1024

// Classifier is a model and the names that it protects. It is immutable and
// safe for concurrent use.
type Classifier struct {
	file      *modelfile.File
	matcher   *lookalike.Matcher
	protected []lookalike.Brand
	ownSites  map[domain.Name]bool
}

// New returns a classifier that also flags lookalikes of the protected names.
func New(model *Model, protect []config.Protected) *Classifier {
	c := &Classifier{file: model.file, ownSites: map[domain.Name]bool{}}
	famous := lookalike.Famous()
	for _, entry := range protect {
		brand := lookalike.Brand{Name: features.Split(entry.Name).Label, Protected: true}
		for _, name := range append([]domain.Name{entry.Name}, entry.Also...) {
			site := features.Split(name).Site
			brand.Domains, c.ownSites[site] = append(brand.Domains, site), true
		}
		// The most famous names are written so often that they count as words.
		if at := slices.IndexFunc(famous, func(other lookalike.Brand) bool { return other.Name == brand.Name }); at >= 0 {
			brand.Ordinary = famous[at].Ordinary
		} else {
			brand.Ordinary = c.file.Words.IsEveryday(brand.Name)
		}
		c.protected = append(c.protected, brand)
	}
	c.matcher = lookalike.NewMatcher(c.file.Glyphs, c.file.Words, append(famous, c.protected...))
	return c
}

// WellKnown reports whether a name is on a popular or protected site.
func (c *Classifier) WellKnown(name domain.Name) bool { return c.wellKnown(features.Split(name)) }

func (c *Classifier) wellKnown(parts domain.Parts) bool {
	if c.ownSites[parts.Site] || c.file.Known.Has(parts.Site, modelfile.PopularSite) {
		return true
	}
	return lookalike.IsBusinessTenant(parts) && slices.ContainsFunc(c.protected, func(brand lookalike.Brand) bool { return brand.Owns(parts) })
}

// HostsUserContent reports whether a well-known host serves what strangers put
// there, such as forms, files and short links, so that its URLs are still judged.
func (c *Classifier) HostsUserContent(name domain.Name) bool {
	return features.IsShared(name) && c.WellKnown(name)
}

// Evidence is what is known against a name or URL, before its calibration.
type Evidence struct {
	Logit int32
	// Ceiling is the highest share of honest sites that the result may claim,
	// whatever the logit: a close lookalike lowers it, and so does a URL's name.
	Ceiling float64
}

var noEvidence = Evidence{Logit: math.MinInt32, Ceiling: 1}

func (e Evidence) share(calibration *modelfile.Calibration) float64 {
	return min(e.Ceiling, calibration.Share(e.Logit))
}

// ScoreName scores a DNS name. A well-known name scores 0.
func (c *Classifier) ScoreName(name domain.Name) float64 {
	return 1 - c.NameEvidence(name).share(&c.file.Names)
}

// ScoreURL scores a URL. It never scores below its host's name.
func (c *Classifier) ScoreURL(u *weburl.URL) float64 {
	return 1 - c.URLEvidence(u).share(&c.file.URLs)
}

// NameEvidence returns what ScoreName calibrates.
func (c *Classifier) NameEvidence(name domain.Name) Evidence {
	parts := features.Split(name)
	if name == "" || c.wellKnown(parts) {
		return noEvidence
	}
	evidence, _ := c.weighName(parts, c.matcher.Find(parts))
	return evidence
}

func (c *Classifier) weighName(parts domain.Parts, match lookalike.Match) (Evidence, network.State) {
	var host features.Host
	host.Name(c.file.Words, parts, match)
	state := c.feedHost(&host)
	evidence := Evidence{Logit: c.file.Network.Logit(&state), Ceiling: 1}
	if c.file.StandIn != nil {
		evidence.Logit = c.standInLogit(subject{parts: parts}.url())
	}
	if match.Close {
		evidence.Ceiling = closeLookalikeShare
	}
	return evidence, state
}

func (c *Classifier) feedHost(host *features.Host) network.State {
	state := c.file.Network.Start()
	for slot := range host {
		var pool network.Pool
		c.file.Network.Gather(&pool, host[slot].Hashes())
		c.file.Network.Feed(&state, slot, &pool)
	}
	return state
}

// URLEvidence returns what ScoreURL calibrates.
func (c *Classifier) URLEvidence(u *weburl.URL) Evidence {
	evidence, hostState, judged := c.weighHost(u.Host)
	if !judged {
		return noEvidence
	}
	evidence.Logit = c.weighURL(hostState, u)
	return evidence
}

// weighPath returns the highest logit along a path.
func (c *Classifier) weighPath(hostState network.State, path, query string) int32 {
	var step network.Bag
	var pool network.Pool
	highest := noEvidence.Logit
	for steps := features.NewPath(path, query); steps.Next(&step); step.Reset() {
		state := hostState
		c.file.Network.Gather(&pool, step.Hashes())
		c.file.Network.Feed(&state, features.PathSlot, &pool)
		highest = max(highest, c.file.Network.Logit(&state))
	}
	return highest
}

// weighHost returns the evidence of a URL's host alone, and whether its path
// is to be judged. The LAN's own addresses are routers and printers.
func (c *Classifier) weighHost(host weburl.Host) (_ Evidence, _ network.State, judged bool) {
	var described features.Host
	if host.Addr.IsValid() {
		described.Address()
		return noEvidence, c.feedHost(&described), host.Addr.IsGlobalUnicast() && !host.Addr.IsPrivate()
	}
	parts := features.Split(host.Name)
	if !c.wellKnown(parts) {
		evidence, state := c.weighName(parts, c.matcher.Find(parts))
		return Evidence{Logit: noEvidence.Logit, Ceiling: evidence.share(&c.file.Names)}, state, true
	}
	if !features.IsShared(host.Name) {
		return noEvidence, network.State{}, false
	}
	described.Shared(host.Name)
	return noEvidence, c.feedHost(&described), true
}
