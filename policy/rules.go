package policy

import (
	"strings"

	"github.com/gaissmai/bart"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// rules is a policy's allow and block entries. The most specific one decides:
// a URL before its host, and a longer path, name or prefix before a shorter.
type rules struct {
	byName   map[domain.Name]ruling
	byPrefix bart.Table[ruling]
	byURL    map[weburl.Host][]ruling
}

// ruling is a rule and what it says. The zero value is no rule.
type ruling struct {
	*config.Rule
	action   Action
	override *Override // set where the rule is not the config's
}

// add adds entries, which take the place of equal ones added before.
func (r *rules) add(entries []config.Rule, action Action) {
	for i := range entries {
		r.insert(ruling{Rule: &entries[i], action: action})
	}
}

func (r *rules) insert(added ruling) {
	if r.byName == nil {
		r.byName, r.byURL = map[domain.Name]ruling{}, map[weburl.Host][]ruling{}
	}
	switch {
	case added.URL != nil:
		r.byURL[added.URL.Host] = append(r.byURL[added.URL.Host], added)
	case added.Prefix.IsValid():
		r.byPrefix.Insert(added.Prefix, added)
	default:
		r.byName[added.Name] = added
	}
}

// find returns the rule for a host and, if it is not nil, a URL on it.
func (r *rules) find(host weburl.Host, url *weburl.URL) ruling {
	if url != nil {
		if found := r.forURL(url); found.Rule != nil {
			return found
		}
	}
	return r.forHost(host)
}

func (r ruling) verdict() Verdict {
	return Verdict{Judged: r.action, Cause: ByRule, Override: r.override, rule: r.Rule}
}

func (r *rules) forHost(host weburl.Host) ruling {
	if host.Addr.IsValid() {
		found, _ := r.byPrefix.Lookup(host.Addr)
		return found
	}
	if len(r.byName) > 0 {
		for suffix := range host.Name.Suffixes() {
			if found, ok := r.byName[suffix]; ok {
				return found
			}
		}
	}
	return ruling{}
}

func (r *rules) forURL(url *weburl.URL) ruling {
	best, bestLength := ruling{}, 0
	for _, candidate := range r.byURL[url.Host] {
		length := len(candidate.URL.Path) + len(candidate.URL.Query)
		if length >= bestLength && covers(candidate.URL, url) {
			best, bestLength = candidate, length
		}
	}
	return best
}

// covers reports whether url is the rule's page or lies below it.
func covers(rule, url *weburl.URL) bool {
	if len(rule.Query) > len("?") {
		return url.Path == rule.Path && startsWithWhole(url.Query, rule.Query, '&')
	}
	return startsWithWhole(url.Path, strings.TrimSuffix(rule.Path, "/"), '/')
}

// startsWithWhole is strings.HasPrefix for a prefix that ends at a separator.
func startsWithWhole(text, prefix string, separator byte) bool {
	rest, found := strings.CutPrefix(text, prefix)
	return found && (rest == "" || rest[0] == separator)
}
