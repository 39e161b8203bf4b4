package classifier

import (
	"cmp"
	"slices"
	"strings"

	"phishguard/classifier/features"
	"phishguard/classifier/lookalike"
	"phishguard/classifier/network"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// Reason is one thing that raised a score.
type Reason struct {
	// Text is a plain phrase in lower case. It quotes nothing but a known suffix or brand.
	Text string
	// Imitates is the real site, if the reason is a likeness to one.
	Imitates domain.Name
}

const (
	// A part of the input is a reason if the logit falls by this much without it.
	noticeable = network.LogitOne * 3 / 4
	maxReasons = 3
	// plainLabel stands in for a label, to see what the label itself adds.
	plainLabel = "garden"
)

// ExplainName says what raised a name's score, weightiest first. It is never empty.
func (c *Classifier) ExplainName(name domain.Name) []Reason {
	return c.explain(subject{parts: features.Split(name)})
}

// ExplainURL says what raised a URL's score, weightiest first. It is never empty.
func (c *Classifier) ExplainURL(u *weburl.URL) []Reason {
	parts := features.Split(u.Name)
	if u.Addr.IsValid() || c.wellKnown(parts) {
		return c.explain(subject{fixedHost: u.Host, path: u.Path, query: u.Query})
	}
	return c.explain(subject{parts: parts, path: u.Path, query: u.Query})
}

// subject is an input that can be taken apart and weighed again.
type subject struct {
	parts domain.Parts
	// fixedHost is set instead of parts where the host's name is not judged.
	fixedHost   weburl.Host
	path, query string // path is empty for a DNS name
}

func (c *Classifier) logitOf(s subject) int32 {
	if c.file.StandIn != nil {
		return c.standInLogit(s.url())
	}
	if s.fixedHost != (weburl.Host{}) {
		_, state, _ := c.weighHost(s.fixedHost)
		return c.weighPath(state, s.path, s.query)
	}
	evidence, state := c.weighName(s.parts, c.matcher.Find(s.parts))
	if s.path == "" {
		return evidence.Logit
	}
	return c.weighPath(state, s.path, s.query)
}

// inquiry finds reasons by changing one part of a subject at a time, and seeing
// how far the logit falls.
type inquiry struct {
	*Classifier
	subject  subject
	logit    int32
	findings []finding
}

type finding struct {
	text   string
	weight int32
}

func (q *inquiry) fall(change func(*subject)) int32 {
	changed := q.subject
	change(&changed)
	return q.logit - q.logitOf(changed)
}

func (q *inquiry) note(text string, weight int32) {
	if weight >= noticeable {
		q.findings = append(q.findings, finding{text, weight})
	}
}

func (c *Classifier) explain(s subject) []Reason {
	q := inquiry{Classifier: c, subject: s, logit: c.logitOf(s)}
	reasons := q.likeness()
	q.examinePlace()
	if len(reasons) == 0 && s.parts.Label != "" {
		q.examineName()
	}
	if len(s.path) > 1 || s.query != "" {
		q.note("the rest of its address resembles those of phishing pages", q.fall(func(s *subject) { s.path, s.query = "/", "" }))
	}
	slices.SortStableFunc(q.findings, func(a, b finding) int { return cmp.Compare(b.weight, a.weight) })
	for _, found := range q.findings[:min(len(q.findings), maxReasons-len(reasons))] {
		reasons = append(reasons, Reason{Text: found.text})
	}
	if len(reasons) == 0 {
		return []Reason{{Text: "its address as a whole resembles those of phishing sites"}}
	}
	return reasons
}

// likeness names the brand that the host, or else the path, imitates, if that matters.
func (q *inquiry) likeness() []Reason {
	match := q.matcher.Find(q.subject.parts)
	matters := match.Close
	if match.Kind != lookalike.None && !matters {
		matters = q.fall(func(s *subject) {
			switch {
			case match.InSubdomain:
				s.parts.Sub = ""
			case strings.Contains(s.parts.Label, match.Brand.Name):
				s.parts.Label = strings.ReplaceAll(s.parts.Label, match.Brand.Name, plainLabel)
			default:
				s.parts.Label = plainLabel
			}
		}) >= noticeable
	}
	if !matters {
		match, matters = q.likenessInPath()
	}
	if !matters {
		return nil
	}
	imitated := match.Brand.Domains[0]
	return []Reason{{Text: "imitates " + string(imitated), Imitates: imitated}}
}

func (q *inquiry) likenessInPath() (lookalike.Match, bool) {
	path := q.subject.pathStart()
	for word := range strings.FieldsFuncSeq(path, func(r rune) bool { return r < 'a' || r > 'z' }) {
		match := q.matcher.Find(domain.Parts{Label: word, Site: features.Split(q.subject.fixedHost.Name).Site})
		if match.Kind == lookalike.OtherSuffix && !match.Brand.Ordinary &&
			q.fall(func(s *subject) { s.path = strings.ReplaceAll(path, word, plainLabel) }) >= noticeable {
			return match, true
		}
	}
	return lookalike.Match{}, false
}

// pathStart returns, in lower case, the part of the path in which words are looked for.
func (s subject) pathStart() string {
	return strings.ToLower(s.path[:min(len(s.path), features.MaxPathText)])
}

// examinePlace says where the site lives and what it asks for, in one phrase if both matter.
func (q *inquiry) examinePlace() {
	theme, themeWeight := q.theme()
	place, placeWeight := "", int32(0)
	switch parts := q.subject.parts; {
	case q.subject.fixedHost.Addr.IsValid():
		place, placeWeight = "a page at a bare internet address", noticeable
	case q.subject.fixedHost.Name != "":
		place, placeWeight = "a page on a service where anyone can publish", noticeable
	default:
		place = "a site under ." + string(parts.Suffix) + ", an ending that phishing often uses"
		if theme != "" {
			place = "a site under ." + string(parts.Suffix)
		}
		if parts.Platform {
			place = "a page on a free host"
		}
		// The commonest suffixes say nothing to a reader.
		if parts.Platform || parts.Suffix.IsRegistrySuffix() && parts.Suffix != "com" && parts.Suffix != "net" {
			placeWeight = q.fall(func(s *subject) { s.parts.Suffix, s.parts.Platform = "org", false })
		}
	}
	switch {
	case theme == "":
		q.note(place, placeWeight)
	case placeWeight < noticeable:
		q.note("an address that "+theme, themeWeight)
	default:
		q.note(place+" that "+theme, placeWeight+themeWeight)
	}
}

// theme returns what the weightiest lure word is about.
func (q *inquiry) theme() (theme string, weight int32) {
	parts, path := q.subject.parts, q.subject.pathStart()
	words := strings.FieldsFunc(parts.Sub+"."+parts.Label+path, func(r rune) bool { return strings.ContainsRune("./-_", r) })
	for _, lure := range lookalike.Lures {
		if !slices.ContainsFunc(words, func(word string) bool { return lure.In([]byte(word)) }) {
			continue
		}
		without := strings.NewReplacer(lure.Word, plainLabel)
		fall := q.fall(func(s *subject) {
			s.parts.Sub, s.parts.Label, s.path = without.Replace(parts.Sub), without.Replace(parts.Label), without.Replace(path)
		})
		if fall >= noticeable && fall > weight {
			theme, weight = lure.Theme, fall
		}
	}
	return theme, weight
}

func (q *inquiry) examineName() {
	text := "its name is worded like those of phishing sites"
	if features.Gibberish(q.file.Words, q.subject.parts.Label) {
		text = "its name is a jumble of characters, as throwaway sites' names are"
	}
	q.note(text, q.fall(func(s *subject) { s.parts.Label = plainLabel }))
	if q.subject.parts.Sub != "" {
		q.note("the start of its name resembles those of phishing sites", q.fall(func(s *subject) { s.parts.Sub = "" }))
	}
}
