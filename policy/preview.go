package policy

import (
	"slices"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
)

// PolicyNamed returns a policy that some client can have, or nil.
func (e *Engine) PolicyNamed(name string) *Policy {
	s := e.snapshot.Load()
	all := []*network{{policy: s.defaultPolicy}}
	for _, known := range s.networks.byID {
		all = append(all, known.network)
	}
	for _, named := range s.networks.byMAC {
		all = append(all, named)
	}
	for _, named := range s.networks.byPrefix.All() {
		all = append(all, named)
	}
	for _, n := range all {
		if n.policy.Name == name {
			return n.policy
		}
		if index := slices.IndexFunc(n.schedule, func(p period) bool { return p.policy.Name == name }); index >= 0 {
			return n.schedule[index].policy
		}
	}
	return nil
}

// Preview judges a host under the policy as it is, and as it would be with
// another warn_at. Devices' own overrides and continues play no part.
func (p *Policy) Preview(host weburl.Host, warnAt config.Budget) (score float64, now, then Action) {
	req := &Request{Host: host}
	overrides := p.snapshot.overrides.Load().layersFor(req, p)
	verdict := p.judge(req, &overrides)
	verdict.Policy = p
	score, now = verdict.Explain(req).Score, verdict.Judged
	if now == Block || verdict.Cause == ByRule || verdict.Cause == ByList {
		return score, now, now
	}
	changed := Policy{Policy: config.Policy{WarnAt: warnAt}}
	return score, now, changed.actionFor(score)
}
