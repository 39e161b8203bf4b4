package policy

import (
	"fmt"
	"net/netip"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
)

// Scope is whom an override is for: the device with a MAC or an address, the
// clients of a policy or, if no field is set, everyone.
type Scope struct {
	MAC    config.MAC
	Addr   netip.Addr
	Policy string
}

func (s Scope) String() string {
	switch {
	case s.MAC != config.MAC{}:
		return "device " + s.MAC.String()
	case s.Addr.IsValid():
		return "device " + s.Addr.String()
	case s.Policy != "":
		return "policy " + s.Policy
	}
	return "everyone"
}

// Override is a rule that the admin made at run time or, without a Rule, a
// pause, which lets everything through but still logs it.
type Override struct {
	Scope  Scope
	Rule   *config.Rule
	Action Action
	// Until is only shown. Whoever calls UseOverrides drops what has expired,
	// so that no decision needs the clock.
	Until time.Time
}

func (o *Override) appendText(text []byte, verb string, zone *time.Location) []byte {
	text = fmt.Appendf(text, "%s for %s by the override %s", verb, o.Scope, o.Rule)
	if o.Until.IsZero() {
		return text
	}
	return o.Until.In(zone).AppendFormat(append(text, " until "...), "2 Jan 15:04 MST")
}

// overrideSet is the overrides in force, arranged for deciding. It never changes.
type overrideSet struct {
	everyone *layer
	byPolicy map[string]*layer
	byMAC    map[config.MAC]*layer
	byAddr   map[netip.Addr]*layer
	// withURLs holds the hosts on which any override names a URL.
	withURLs map[weburl.Host]bool
}

// layer is the overrides of one scope.
type layer struct {
	rules  rules
	paused bool
}

// layers is what applies to one client, the narrowest first. Any may be nil.
type layers [4]*layer

// UseOverrides makes all the overrides for every later decision. It keeps the slice.
func (e *Engine) UseOverrides(all []Override) {
	if len(all) == 0 {
		e.overrides.Store(nil)
		return
	}
	set := &overrideSet{
		byPolicy: map[string]*layer{}, byMAC: map[config.MAC]*layer{}, byAddr: map[netip.Addr]*layer{},
		withURLs: map[weburl.Host]bool{},
	}
	for _, action := range []Action{Allow, Block} { // in this order, so that a tie blocks
		for i := range all {
			if all[i].Action == action {
				set.add(&all[i])
			}
		}
	}
	e.overrides.Store(set)
}

func (s *overrideSet) add(override *Override) {
	target := s.layerOf(override.Scope)
	if override.Rule == nil {
		target.paused = true
		return
	}
	target.rules.insert(ruling{override.Rule, override.Action, override})
	if url := override.Rule.URL; url != nil {
		s.withURLs[url.Host] = true
	}
}

func (s *overrideSet) layerOf(scope Scope) *layer {
	switch {
	case scope.MAC != config.MAC{}:
		return layerIn(s.byMAC, scope.MAC)
	case scope.Addr.IsValid():
		return layerIn(s.byAddr, scope.Addr)
	case scope.Policy != "":
		return layerIn(s.byPolicy, scope.Policy)
	case s.everyone == nil:
		s.everyone = &layer{}
	}
	return s.everyone
}

func layerIn[Key comparable](byKey map[Key]*layer, key Key) *layer {
	if byKey[key] == nil {
		byKey[key] = &layer{}
	}
	return byKey[key]
}

// layersFor returns the overrides that have a say in req. None has where the
// config locks a block.
func (s *overrideSet) layersFor(req *Request, policy *Policy) layers {
	if s == nil {
		return layers{}
	}
	found := layers{s.byMAC[req.Client.MAC], s.byAddr[req.Client.Addr], s.byPolicy[policy.Name], s.everyone}
	if found != (layers{}) && policy.Locks(req) {
		return layers{}
	}
	return found
}

func (l *layers) paused() bool {
	for _, one := range l {
		if one != nil && one.paused {
			return true
		}
	}
	return false
}

// Locks reports whether a locked_block entry covers req or what it resolved
// to, and the policy does not itself allow it.
func (p *Policy) Locks(req *Request) bool {
	if len(p.LockedBlock) == 0 {
		return false
	}
	covered := p.locked.find(req.Host, req.URL).Rule != nil
	for index := 0; index < req.hops() && !covered; index++ {
		covered = p.locked.forHost(req.hop(index)).Rule != nil
	}
	return covered && p.judge(req, &layers{}).Judged == Block
}
