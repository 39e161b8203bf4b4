package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"slices"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// maxContinues bounds what a gateway offers to one that was away. Past it the
// oldest goes, which only brings a warning back there.
const maxContinues = 256

// report is one gateway's field in the store.
type report struct {
	Gateway
	Continues []sharedGrant `json:"continues"` // oldest first
}

type sharedGrant struct {
	Addr netip.Addr `json:"addr"`
	MAC  config.MAC `json:"mac,omitzero"`
	// IDHash stands for a client id, which is a secret.
	IDHash string    `json:"id_hash,omitempty"`
	Host   string    `json:"host"`
	Given  time.Time `json:"given"`
}

func hashOfID(id string) string {
	if id == "" {
		return ""
	}
	hash := sha256.Sum256([]byte(id))
	return hex.EncodeToString(hash[:16])
}

func (m *Member) shareGrant(grant policy.Grant) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.config.Fleet.Store == "" {
		return
	}
	m.keepContinues(sharedGrant{grant.Client.Addr, grant.Client.MAC, hashOfID(grant.Client.ID), grant.Host.String(), grant.Given})
	m.continued.raise()
}

// keepContinues adds to this gateway's own, and drops those that no policy still honours.
func (m *Member) keepContinues(added ...sharedGrant) {
	var longest config.Span
	for _, settings := range m.config.Policies {
		longest = max(longest, settings.ContinueFor)
	}
	all := slices.DeleteFunc(append(m.own.Continues, added...), func(g sharedGrant) bool { return time.Since(g.Given) > time.Duration(longest) })
	m.own.Continues = all[max(len(all)-maxContinues, 0):]
}

// adopt gives the engine the continues in a report.
func (m *Member) adopt(continues []sharedGrant, cfg *config.Config) {
	for _, shared := range continues[max(len(continues)-maxContinues, 0):] {
		host, err := weburl.ParseHost(shared.Host)
		id, known := idWithHash(shared.IDHash, cfg)
		if err == nil && known && shared.Addr.IsValid() {
			m.options.Engine.AdoptGrant(policy.Grant{Client: policy.Client{Addr: shared.Addr, MAC: shared.MAC, ID: id}, Host: host, Given: shared.Given})
		}
	}
}

func idWithHash(hash string, cfg *config.Config) (id string, known bool) {
	if hash == "" {
		return "", true
	}
	for _, network := range cfg.Networks {
		for _, client := range network.Clients {
			if hashOfID(client.ID) == hash {
				return client.ID, true
			}
		}
	}
	return "", false
}
