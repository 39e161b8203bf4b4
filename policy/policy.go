package policy

import (
	"slices"

	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/lan"
	"phishguard/internal/redirect"
	"phishguard/internal/weburl"
)

// These names are always stopped, so that anyone can try the gateway safely.
const (
	BlockTestName domain.Name = "block.phishguard.internal"
	WarnTestName  domain.Name = "warn.phishguard.internal"
)

// Policy is one policy of a snapshot, with its settings.
type Policy struct {
	config.Policy
	snapshot *Snapshot
	rules    rules
	locked   rules
	lists    blocklist.Group
}

// judge is the decision, before continues, pauses and monitor mode soften it.
func (p *Policy) judge(req *Request, overrides *layers) Verdict {
	if found := p.ruleFor(req.Host, req.URL, overrides); found.Rule != nil {
		return found.verdict()
	}
	switch req.Host.Name {
	case BlockTestName:
		return Verdict{Judged: Block, Cause: ByRule}
	case WarnTestName:
		return Verdict{Judged: Warn, Cause: ByRule}
	}
	verdict := p.listVerdict(req.Host)
	if req.URL != nil {
		page := verdictOf(p.lists.MatchURL(req.URL))
		page.listedURL = true
		verdict = stricter(verdict, page)
	}
	verdict = stricter(verdict, p.chainVerdict(req, overrides))
	if verdict.Judged == Block || !p.usesScores() {
		return verdict
	}
	if action := p.scoredAction(req); action > verdict.Judged {
		return Verdict{Judged: action, Cause: ByClassifier}
	}
	return verdict
}

// ruleFor returns the admin's word: the overrides', and then the config's.
func (p *Policy) ruleFor(host weburl.Host, url *weburl.URL, overrides *layers) ruling {
	for _, layer := range overrides {
		if layer == nil {
			continue
		}
		if found := layer.rules.find(host, url); found.Rule != nil {
			return found
		}
	}
	return p.rules.find(host, url)
}

func (p *Policy) listVerdict(host weburl.Host) Verdict {
	if host.Addr.IsValid() {
		return verdictOf(p.lists.MatchAddr(host.Addr))
	}
	match := p.lists.MatchName(host.Name)
	if match.List != nil && p.snapshot.isLocal(host.Name) {
		return Verdict{} // as with private addresses, no feed can break the LAN
	}
	return verdictOf(match)
}

// chainVerdict checks what the host resolved to against rules and lists.
// An allowed alias covers the rest of its chain.
func (p *Policy) chainVerdict(req *Request, overrides *layers) (verdict Verdict) {
	for index := range req.hops() {
		host := req.hop(index)
		var found Verdict
		switch rule := p.ruleFor(host, nil, overrides); {
		case rule.Rule == nil:
			found = p.listVerdict(host)
			// Phishing shares addresses with the largest sites, which no feed may take down.
			if host.Addr.IsValid() && found.IsThreat() && p.snapshot.classifier.IsTopHost(req.Host.Name) {
				found = Verdict{}
			}
		case rule.action == Block:
			found = rule.verdict()
		case host.Name != "":
			return verdict
		}
		found.hop = hop(index + 1)
		verdict = stricter(verdict, found)
	}
	return verdict
}

func verdictOf(match blocklist.Match) Verdict {
	switch {
	case match.List == nil:
		return Verdict{}
	case match.List.Warn:
		return Verdict{Judged: Warn, Cause: ByList, list: match.List}
	}
	return Verdict{Judged: Block, Cause: ByList, list: match.List}
}

// stricter returns the stricter verdict. Between equals it prefers a threat,
// which raises an alert, and then the first.
func stricter(first, second Verdict) Verdict {
	if second.Judged > first.Judged || second.Judged == first.Judged && second.IsThreat() && !first.IsThreat() {
		return second
	}
	return first
}

func (p *Policy) actionFor(score float64) Action {
	switch {
	case score == 0: // well known or never scored, whatever the budget
		return Allow
	case p.BlockAt > 0 && score >= 1-float64(p.BlockAt):
		return Block
	case p.WarnAt > 0 && score >= 1-float64(p.WarnAt):
		return Warn
	}
	return Allow
}

// InspectionHelps reports whether seeing the URLs on host could change a
// verdict. Where it cannot, HTTPS stays private even under inspect_https.
func (p *Policy) InspectionHelps(host weburl.Host) bool {
	if p.JudgesURLsOn(host) {
		return true
	}
	if rule := p.rules.forHost(host); rule.Rule != nil && rule.action == Allow {
		return false
	}
	return p.IsUnknown(host) || host.Name != "" && (p.snapshot.classifier.HostsUserContent(host.Name) || redirect.OnlyRedirects(host.Name))
}

// IsUnknown reports whether host is public and not on a well-known site.
func (p *Policy) IsUnknown(host weburl.Host) bool {
	if host.Addr.IsValid() {
		return !lan.IsPrivate(host.Addr)
	}
	return !p.snapshot.isLocal(host.Name) && !p.snapshot.classifier.WellKnown(host.Name)
}

// JudgesURLsOn reports whether a rule, an override or a list names a URL on host.
func (p *Policy) JudgesURLsOn(host weburl.Host) bool {
	if overrides := p.snapshot.overrides.Load(); overrides != nil && overrides.withURLs[host] {
		return true
	}
	return len(p.rules.byURL[host]) > 0 || p.lists.HasURLsOn(host)
}

// ExemptsFromInspection reports whether the admin's inspect_except covers name.
func (p *Policy) ExemptsFromInspection(name domain.Name) bool {
	return slices.ContainsFunc(p.InspectExcept, name.Under)
}
