package config

import (
	"reflect"
	"slices"
	"strings"
)

// The bounds on what inheritance can multiply a file into.
const (
	maxPolicies         = 1000
	maxInheritedEntries = 500_000
)

// heir is a policy on its way to being complete.
type heir struct {
	*Policy
	key              string
	visiting, done   bool
	trustsCAIsStated bool // by the policy or by one that it extends
}

// resolvePolicies fills in what each policy inherits and puts "default" first.
func (l *loader) resolvePolicies(cfg *Config, lists *names) *names {
	isDefault := func(p Policy) bool { return strings.EqualFold(p.Name, DefaultPolicy) }
	defined := l.newNames("policies")
	if len(cfg.Policies) > maxPolicies {
		l.refuse("policies", "has more than %d entries; let networks share policies", maxPolicies)
		defined.partial = true
		return defined
	}
	if !slices.ContainsFunc(cfg.Policies, isDefault) {
		cfg.Policies = append(cfg.Policies, Policy{Name: DefaultPolicy})
	}
	first := slices.IndexFunc(cfg.Policies, isDefault)
	cfg.Policies[first].Name = DefaultPolicy

	heirs, byName := make([]*heir, len(cfg.Policies)), map[string]*heir{}
	for i := range cfg.Policies {
		h := &heir{Policy: &cfg.Policies[i], key: itemKey("policies", i)}
		l.define(defined, h.key+".name", h.Name)
		for j := range h.Lists {
			l.refer(lists, itemKey(h.key+".lists", j), &h.Lists[j])
		}
		if heirs[i] = h; byName[h.Name] == nil {
			byName[h.Name] = h
		}
	}
	builtIn := defaultPolicy(lists.all)
	byName[""] = &heir{Policy: &builtIn, done: true}
	for i, h := range heirs {
		switch {
		case i == first && h.Extends != "":
			l.refuse(h.key+".extends", "the default policy is what all others start from; remove this key")
			h.Extends = ""
		case i != first && h.Extends == "":
			h.Extends = DefaultPolicy
		}
		l.refer(defined, h.key+".extends", &h.Extends)
	}
	for _, h := range heirs {
		l.inherit(h, byName)
	}
	cfg.Policies = slices.Concat(cfg.Policies[first:first+1], cfg.Policies[:first], cfg.Policies[first+1:])
	return defined
}

func (l *loader) inherit(h *heir, byName map[string]*heir) {
	if h.done {
		return
	}
	h.visiting = true
	defer func() { h.visiting, h.done = false, true }()
	parent := byName[h.Extends]
	if parent == nil {
		return
	}
	if parent.visiting {
		l.refuse(h.key+".extends", "%q leads back to %q in a circle; let one of them extend default", h.Extends, h.Name)
		return
	}
	l.inherit(parent, byName)

	own, inherited := reflect.ValueOf(h.Policy).Elem(), reflect.ValueOf(parent.Policy).Elem()
	for _, f := range fieldsOf(own.Type()) {
		mine, theirs := own.FieldByIndex(f.index), inherited.FieldByIndex(f.index)
		switch {
		case f.key == "name" || f.key == "extends":
		case !l.given(childKey(h.key, f.key)):
			mine.Set(theirs)
		case f.has(traitAdds):
			if l.inherited += theirs.Len(); l.inherited > maxInheritedEntries {
				l.refuse("policies", "inherit over %d entries between them; move long runs of names to a list file", maxInheritedEntries)
				return
			}
			// With no room to spare, appending copies, and siblings share nothing.
			mine.Set(reflect.AppendSlice(theirs.Slice3(0, theirs.Len(), theirs.Len()), mine))
		}
	}
	if h.trustsCAIsStated = parent.trustsCAIsStated || l.given(h.key+".trusts_ca"); !h.trustsCAIsStated {
		h.TrustsCA = h.InspectHTTPS
	}
	if isForGuests(h.Name) && !l.given(h.key+".look_back") {
		h.LookBack = 0
	}
	l.checkThresholds(h)
}

// checkThresholds blames the policy that set a threshold, not those that inherit it.
func (l *loader) checkThresholds(h *heir) {
	if h.WarnAt == 0 || h.BlockAt <= h.WarnAt {
		return
	}
	for _, key := range []string{h.key + ".block_at", h.key + ".warn_at"} {
		if l.given(key) {
			l.refuse(key, "block_at (%g) is looser than warn_at (%g), so nothing would be warned of; "+
				"make block_at the smaller, or write warn_at: off", h.BlockAt, h.WarnAt)
			return
		}
	}
}
