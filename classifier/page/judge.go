package page

import (
	"cmp"
	"slices"
	"sync"

	"phishguard/classifier"
	"phishguard/internal/domain"
)

const (
	// statedEvidence is the least that a signal adds for a reason to state it.
	statedEvidence = 0.5
	maxStated      = 3
)

// Judge weighs pages. It is safe for concurrent use.
type Judge struct {
	model *Model
	// directory is built at the first page, which a DNS-only gateway never sees.
	directory func() *directory
}

// NewJudge returns a judge that takes its brands and popular sites from names.
func NewJudge(model *Model, names *classifier.Classifier) *Judge {
	return &Judge{model, sync.OnceValue(func() *directory { return newDirectory(names) })}
}

// Finding is the evidence against one page. It never changes, and is small
// enough to keep with a verdict.
type Finding struct {
	// Reasons starts with the main one.
	Reasons  []classifier.Reason
	evidence float64
	model    *Model
}

// Weigh returns the evidence against a page that host served, or nil for none.
// A page that asks for no secret has none, however it is built.
func (j *Judge) Weigh(facts *Facts, host domain.Name) *Finding {
	if !facts.AsksForSecrets() {
		return nil
	}
	build := facts.Build(host)
	evidence, claim := j.model.Evidence(&build, j.Claims(facts, host))
	if evidence == 0 {
		return nil
	}
	main := classifier.Reason{Text: "the page asks for " + facts.asks.String()}
	if claim != nil {
		main = classifier.Reason{Text: main.Text + " in the name of " + string(claim.Site) + ", but is not on that site", Imitates: claim.Site}
		// The claim says what these would.
		build[ForeignLinks], build[ForeignResources], build[ForeignIcon] = 0, 0, 0
	}
	return &Finding{append([]classifier.Reason{main}, j.reasonsIn(&build)...), evidence, j.model}
}

func (j *Judge) reasonsIn(build *Signals) (reasons []classifier.Reason) {
	added := func(signal Signal) float64 { return build[signal] * j.model.Weights[signal] }
	var stated []Signal
	for signal := range AnyClaim {
		if added(signal) >= statedEvidence && phrases[signal] != "" {
			stated = append(stated, signal)
		}
	}
	slices.SortStableFunc(stated, func(a, b Signal) int { return cmp.Compare(added(b), added(a)) })
	for _, signal := range stated[:min(len(stated), maxStated)] {
		reasons = append(reasons, classifier.Reason{Text: phrases[signal]})
	}
	return reasons
}

// Raise returns the score of an address together with its page. It is never
// below the address's own, and no finding leaves that as it is.
func (f *Finding) Raise(score float64) float64 {
	if f == nil {
		return score
	}
	return max(score, 1-f.model.share(1-score, f.evidence))
}

func (s secrets) String() string {
	switch {
	case s&recoveryPhrase != 0:
		return "a wallet's recovery phrase"
	case s&password != 0:
		return "a password"
	}
	return "card details"
}
