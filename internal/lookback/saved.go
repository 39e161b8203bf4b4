package lookback

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/statefile"
)

const (
	fileName    = "look-back.json"
	fileVersion = 1
)

type saved struct {
	Visits    []savedVisit `json:"visits"`
	Incidents []Incident   `json:"incidents"`
}

type savedVisit struct {
	Host   string     `json:"host"`
	Client netip.Addr `json:"client"`
	MAC    config.MAC `json:"mac,omitzero"`
	Policy string     `json:"policy"`
	First  uint32     `json:"first"`
	Last   uint32     `json:"last"`
	Marks  Marks      `json:"marks,omitempty"`
}

// The caller of each method here holds working.

func (h *History) snapshot() (visits []savedVisit) {
	h.each(func(p *page, r *record) {
		visits = append(visits, savedVisit{
			string(p.host(r)), r.device.address(), r.device.mac, h.policies[r.policy].policy, r.first, r.last, r.marks,
		})
	})
	return visits
}

func (h *History) restore(visits []savedVisit) {
	for _, v := range visits {
		if len(v.Host) > domain.MaxLength {
			continue
		}
		h.mutex.Lock()
		who := device{v.Client.As16(), v.MAC}
		r := h.ring.recordFor(who, []byte(v.Host))
		if r.last == 0 || v.First < r.first {
			r.first = v.First
		}
		r.last, r.device, r.policy, r.marks = max(r.last, v.Last), who, h.policyIndex(v.Policy), r.marks|v.Marks
		h.mutex.Unlock()
	}
}

// useFile reads the saved history when saving is first asked for, and deletes it when it no longer is.
func (h *History) useFile(cfg *config.Config) {
	path := filepath.Join(cfg.StateDir, fileName)
	if !cfg.LookBack.Save {
		h.path = ""
		_ = os.Remove(path) // there is rarely one
		h.trouble.Update(h.options.Log, "", nil)
		return
	}
	if path == h.path {
		return
	}
	h.path = path
	earlier, err := statefile.Load[saved](path, fileVersion)
	h.trouble.Update(h.options.Log, "the saved look-back history cannot be read", err)
	h.restore(earlier.Visits)
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.incidents = slices.Concat(h.incidents, earlier.Incidents)
	h.incidents = h.incidents[:min(len(h.incidents), maxIncidents)]
}

func (h *History) save() {
	if h.path != "" {
		err := statefile.Save(h.path, fileVersion, saved{h.snapshot(), h.Incidents()})
		h.trouble.Update(h.options.Log, "the look-back history cannot be saved", err)
	}
}
