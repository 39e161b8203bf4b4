package policy

import (
	"slices"
	"sync/atomic"
	"time"

	"phishguard/classifier"
	"phishguard/classifier/page"
	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/lan"
)

// Snapshot is a config, its lists and a classifier, arranged for deciding.
// It never changes.
type Snapshot struct {
	classifier    *classifier.Classifier
	pages         *page.Judge
	registrations Registrations // nil unless the config allows them
	evidence      config.Evidence
	isLocal       func(domain.Name) bool
	scores        *scoreMemo
	urls          *classifier.URLScorer
	defaultPolicy *Policy
	networks      networks
	timezone      *time.Location
	overrides     *atomic.Pointer[overrideSet] // of the engine that uses it
}

// NewSnapshot arranges cfg for deciding. A list that cfg names but that is not
// loaded yet matches nothing. isLocal tells the names that are never scored.
func NewSnapshot(cfg *config.Config, lists []*blocklist.List, judge *classifier.Classifier, isLocal func(domain.Name) bool) *Snapshot {
	s := &Snapshot{classifier: judge, isLocal: isLocal, scores: newScoreMemo(), urls: judge.NewURLScorer(), timezone: cfg.Timezone}
	s.evidence, s.pages = cfg.Evidence, page.NewJudge(page.Embedded(), judge)
	policies := make(map[string]*Policy, len(cfg.Policies))
	for _, settings := range cfg.Policies {
		own := slices.DeleteFunc(slices.Clone(lists), func(list *blocklist.List) bool {
			return !slices.Contains(settings.Lists, list.Name)
		})
		policy := &Policy{Policy: settings, snapshot: s, lists: blocklist.NewGroup(own)}
		policy.rules.add(settings.Allow, Allow)
		policy.rules.add(settings.Block, Block) // second, so that a tie blocks
		policy.rules.add(settings.LockedBlock, Block)
		policy.locked.add(settings.LockedBlock, Block)
		policies[settings.Name] = policy
	}
	s.defaultPolicy = policies[config.DefaultPolicy]
	s.networks.add(cfg.Networks, policies)
	return s
}

func (s *Snapshot) policyFor(client Client) *Policy {
	network := s.networks.find(client)
	switch {
	case network == nil:
		return s.defaultPolicy
	case len(network.schedule) == 0:
		return network.policy
	}
	return network.policyAt(time.Now().In(s.timezone))
}

// addressScore returns the score of the name or URL alone, or 0 for what is never scored.
func (s *Snapshot) addressScore(req *Request) float64 {
	name := req.Host.Name
	switch {
	case req.Unscored:
		return 0
	case req.URL == nil && name != "":
		return s.scores.get(name, s.scoreName)
	case req.URL == nil, name == "" && lan.IsPrivate(req.Host.Addr), name != "" && s.isLocal(name):
		return 0
	}
	return s.urls.Score(req.URL)
}

func (s *Snapshot) scoreName(name domain.Name) float64 {
	if s.isLocal(name) {
		return 0
	}
	return s.classifier.ScoreName(name)
}
