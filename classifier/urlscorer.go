package classifier

import (
	"hash/maphash"
	"sync/atomic"

	"phishguard/classifier/network"
	"phishguard/internal/weburl"
)

// rememberedHosts is more than an office has pages loading from at one time.
const rememberedHosts = 1024

// URLScorer scores URLs as its classifier does, and remembers the host's part
// of the work, which is most of it. It is safe for concurrent use.
type URLScorer struct {
	classifier *Classifier
	seed       maphash.Seed
	slots      [rememberedHosts]atomic.Pointer[weighedHost]
}

type weighedHost struct {
	host     weburl.Host
	evidence Evidence
	state    network.State
	judged   bool
}

// NewURLScorer returns a scorer that remembers nothing yet.
func (c *Classifier) NewURLScorer() *URLScorer {
	return &URLScorer{classifier: c, seed: maphash.MakeSeed()}
}

// Score returns what ScoreURL would.
func (s *URLScorer) Score(u *weburl.URL) float64 {
	c, slot := s.classifier, &s.slots[maphash.Comparable(s.seed, u.Host)%rememberedHosts]
	known := slot.Load()
	if known == nil || known.host != u.Host {
		known = &weighedHost{host: weburl.Host{Name: u.Name.Clone(), Addr: u.Addr}}
		known.evidence, known.state, known.judged = c.weighHost(known.host)
		slot.Store(known)
	}
	evidence := noEvidence
	if known.judged {
		evidence = known.evidence
		evidence.Logit = c.weighURL(known.state, u)
	}
	return 1 - evidence.share(&c.file.URLs)
}
