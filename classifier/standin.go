package classifier

import (
	"cmp"
	"math"
	"strings"

	"phishguard/classifier/network"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// weighURL returns the logit of a URL whose host has been weighed.
func (c *Classifier) weighURL(hostState network.State, u *weburl.URL) int32 {
	if c.file.StandIn != nil {
		return c.standInLogit(*u)
	}
	return c.weighPath(hostState, u.Path, u.Query)
}

// standInLogit scores a URL with the file's model from phishlab compare.
func (c *Classifier) standInLogit(u weburl.URL) int32 {
	const limit = 1 << 16 // far past any threshold, and well within 32 bits when scaled
	logit := c.file.StandIn.Logit(u)
	if math.IsNaN(float64(logit)) {
		logit = -limit
	}
	return int32(min(max(logit, -limit), limit) * network.LogitOne)
}

// url returns the subject for a stand-in, which knows only URLs. A name is its home page.
func (s subject) url() weburl.URL {
	host := s.fixedHost
	if host == (weburl.Host{}) {
		host.Name = domain.Name(strings.Trim(s.parts.Sub+"."+s.parts.Label+"."+string(s.parts.Suffix), "."))
	}
	return weburl.URL{Host: host, Path: cmp.Or(s.path, "/"), Query: s.query, Port: 443, Secure: true}
}
