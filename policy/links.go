package policy

import "phishguard/internal/redirect"

// Hop is one link on the way to a destination, and the verdict on it.
type Hop struct {
	Link    redirect.Link
	Request Request
	Verdict Verdict
}

// DecideLink judges a link, and each destination that is wrapped in it. It
// returns the strictest verdict, and among equals the one furthest on.
func (e *Engine) DecideLink(client Client, link redirect.Link) (strictest Hop) {
	chain := link.Unwrapped()
	for i := range chain {
		// A redirector's URL looks like whatever it wraps, so only rules and lists judge it.
		hop := Hop{Link: chain[i], Request: Request{Client: client, Host: chain[i].Host, URL: &chain[i].URL, Unscored: i < len(chain)-1}}
		if hop.Verdict = e.Decide(&hop.Request); hop.Verdict.Judged >= strictest.Verdict.Judged {
			strictest = hop
		}
	}
	return strictest
}
