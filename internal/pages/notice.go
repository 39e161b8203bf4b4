package pages

import (
	"fmt"
	"time"

	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/policy"
)

// notice is a stop as a page presents it.
type notice struct {
	Host string
	// LooksLike is an international name as browsers draw it, or empty.
	LooksLike string
	// Path is set where one page was stopped rather than its site.
	Path     string
	Blocked  bool
	Threat   bool
	Imitates domain.Name
	Reasons  []policy.Reason
	Policy   string
	Time     time.Time

	// At most one of Token and ContinueLink is set. A page on a foreign origin
	// only ever has the link.
	Token        string
	ContinueLink string
	ContinueFor  string
	Shared       bool
	// The same holds for ReportToken and ReportLink.
	ReportToken, ReportLink string
	ReportExpanded          bool
	// Expanded shows the button at once, to someone who already asked for it.
	Expanded bool
}

// maxShownPath keeps a padded URL from pushing the advice off the screen.
const maxShownPath = 120

func newNotice(req *policy.Request, verdict policy.Verdict) *notice {
	n := &notice{
		Host: req.Host.String(), Blocked: verdict.Action == policy.Block, Threat: verdict.IsThreat(),
		Reasons: verdict.Explain(req).Reasons, Policy: verdict.Policy.Name, Time: time.Now(),
		ContinueFor: inWords(time.Duration(verdict.Policy.ContinueFor)),
	}
	if drawn := req.Host.Name.Unicode(); drawn != string(req.Host.Name) {
		n.LooksLike = drawn
	}
	if req.URL != nil && req.URL.Path != "/" {
		if n.Path = req.URL.Path; len(n.Path) > maxShownPath {
			n.Path = n.Path[:maxShownPath] + "…"
		}
	}
	for _, reason := range n.Reasons {
		if n.Imitates == "" {
			n.Imitates = reason.Imitates
		}
	}
	return n
}

// Headline is the page's title.
func (n *notice) Headline() string {
	switch {
	case n.Blocked && n.Threat:
		return "This site was blocked to keep you safe"
	case n.Blocked:
		return "This site is blocked on this network"
	case n.Threat:
		return "This site may be a fake"
	}
	return "Take care with this site"
}

// Age says how long ago the stop was.
func (n *notice) Age() string {
	if age := time.Since(n.Time); age >= time.Minute {
		return inWords(age.Truncate(time.Minute)) + " ago"
	}
	return "just now"
}

// line is the notice for programs, on one line.
func (n *notice) line() string {
	verb := "warns about"
	if n.Blocked {
		verb = "blocked"
	}
	return fmt.Sprintf("phishguard %s %s: %s.", verb, n.Host, events.ReasonText(n.Reasons))
}

// inWords writes a duration in the largest unit that measures it exactly.
func inWords(d time.Duration) string {
	count, name := max(d/time.Second, 1), "second"
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Minute, "minute"}, {time.Hour, "hour"}, {24 * time.Hour, "day"}} {
		if d >= unit.size && d%unit.size == 0 {
			count, name = d/unit.size, unit.name
		}
	}
	if count == 1 {
		return "1 " + name
	}
	return fmt.Sprintf("%d %ss", count, name)
}
