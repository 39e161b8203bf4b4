// Package lookback owns the memory of which device reached which unknown site,
// and the incidents that arise when a feed later lists one. That is browsing
// history: it is bounded, kept by policy, and saved only if the admin asks.
package lookback

import (
	"cmp"
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/health"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// Marks is what was seen of a visit, beyond the look-up.
type Marks uint8

// The marks.
const (
	Connected Marks = 1 << iota
	Warned
	Continued
	// These are set once a phishing list has the host, or a page on it, so that each is news only once.
	hostListed
	pageListed
)

const (
	sweepInterval = time.Minute
	// saveInterval spares a router's flash. A clean stop saves as well.
	saveInterval = time.Hour
)

// Visit is what one device did with one host.
type Visit struct {
	Host   string     `json:"host"`
	Client netip.Addr `json:"client"`
	MAC    string     `json:"mac,omitempty"`
	Device string     `json:"device,omitempty"`
	Policy string     `json:"policy"`
	First  time.Time  `json:"first"`
	Last   time.Time  `json:"last"`
	// Connected is false where only a look-up was seen, which a browser may
	// have made ahead of a click that never came.
	Connected bool `json:"connected"`
	Warned    bool `json:"warned"`
	Continued bool `json:"continued"`
}

// Summary says what the device did, as in "looked up, and was warned".
func (v Visit) Summary() string {
	did := "looked up"
	if v.Connected {
		did = "connected"
	}
	switch {
	case v.Continued:
		return did + ", and continued past a warning"
	case v.Warned:
		return did + ", and was warned"
	}
	return did + ", and was not warned"
}

// Options are what a History depends on.
type Options struct {
	// DeviceName must not block.
	DeviceName func(netip.Addr, config.MAC) string
	// Raised is told of each new incident, and must not block.
	Raised  func(Incident)
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// History is the visits and the incidents. It is safe for concurrent use once it is configured.
type History struct {
	options Options
	raised  prometheus.Counter
	trouble health.Warning
	// working is held through whatever walks the ring, which takes mutex for one
	// page at a time so that queries do not wait.
	working sync.Mutex
	path    string // guarded by working, and empty unless the admin asked for saving

	mutex     sync.Mutex // guards the rest
	ring      *ring
	memory    config.ByteSize
	policies  []retention
	lists     []phishingList
	incidents []Incident // the latest first

}

// retention is how long the visits made under a policy are kept.
type retention struct {
	policy string
	span   time.Duration
}

// New returns a history that remembers nothing until it is configured.
func New(options Options) *History {
	h := &History{options: options}
	factory := promauto.With(options.Metrics)
	h.raised = factory.NewCounter(prometheus.CounterOpts{
		Name: "phishguard_incidents_total", Help: "Hosts that a feed listed after a device had reached them.",
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "phishguard_incidents_open", Help: "Incidents that no admin has dismissed.",
	}, func() float64 { return float64(len(h.Incidents())) })
	return h
}

// Configure applies cfg. Visits that it no longer allows are erased at once.
func (h *History) Configure(cfg *config.Config) {
	h.working.Lock()
	defer h.working.Unlock()
	var kept []savedVisit
	resized := h.memory != cfg.LookBack.Memory
	if resized {
		kept = h.snapshot()
	}
	h.mutex.Lock()
	if resized {
		h.ring, h.memory = newRing(int(cfg.LookBack.Memory)), cfg.LookBack.Memory
	}
	for i := range h.policies {
		h.policies[i].span = 0
	}
	for _, settings := range cfg.Policies {
		index := h.policyIndex(settings.Name)
		h.policies[index].span = time.Duration(settings.LookBack)
	}
	h.mutex.Unlock()
	h.restore(kept)
	h.useFile(cfg)
	h.sweep()
}

func (h *History) policyIndex(name string) uint16 {
	index := slices.IndexFunc(h.policies, func(r retention) bool { return r.policy == name })
	if index < 0 {
		index, h.policies = len(h.policies), append(h.policies, retention{policy: name})
	}
	return uint16(index)
}

// Note remembers that a client reached host just now. It keeps no reference to
// host, and allocates nothing once the ring has its pages.
func (h *History) Note(client policy.Client, host weburl.Host, under *policy.Policy, marks Marks) {
	if under.LookBack == 0 || len(host.Name) > domain.MaxLength || !under.IsUnknown(host) {
		return
	}
	var buffer [domain.MaxLength]byte
	text := append(buffer[:0], host.Name...)
	if host.Addr.IsValid() {
		text = host.Addr.WithZone("").AppendTo(text)
	}
	now := uint32(time.Now().Unix())
	h.mutex.Lock()
	defer h.mutex.Unlock()
	who := device{client.Addr.As16(), client.MAC}
	r := h.ring.recordFor(who, text)
	if r.last == 0 {
		_, listed := h.listOf(host)
		r.first, marks = now, marks|listed
	}
	r.last, r.device, r.policy, r.marks = now, who, h.policyIndex(under.Name), r.marks|marks
}

// each calls visit for every record, the oldest first, with mutex held. The caller holds working.
func (h *History) each(visit func(*page, *record)) {
	if h.ring == nil {
		return
	}
	h.mutex.Lock()
	oldest := h.ring.current + 1
	h.mutex.Unlock()
	for step := range h.ring.pages {
		h.mutex.Lock()
		if p := h.ring.pages[(oldest+step)%len(h.ring.pages)]; p != nil {
			for i := range p.count {
				if p.records[i].last != 0 {
					visit(p, &p.records[i])
				}
			}
		}
		h.mutex.Unlock()
	}
}

func (h *History) sweep() {
	now := time.Now()
	h.each(func(p *page, r *record) {
		if now.Sub(time.Unix(int64(r.last), 0)) >= h.policies[r.policy].span {
			p.erase(r)
		}
	})
}

func (h *History) visitOf(p *page, r *record) Visit {
	v := Visit{
		Host: string(p.host(r)), Client: r.device.address(), Policy: h.policies[r.policy].policy,
		First: time.Unix(int64(r.first), 0), Last: time.Unix(int64(r.last), 0),
		Connected: r.marks&Connected != 0, Warned: r.marks&Warned != 0, Continued: r.marks&Continued != 0,
	}
	if r.device.mac != (config.MAC{}) {
		v.MAC = r.device.mac.String()
	}
	return v
}

// join adds v to visits, or to the one in it that has the same device and host.
func join(visits []Visit, v Visit) []Visit {
	index := slices.IndexFunc(visits, func(other Visit) bool {
		return other.Host == v.Host && (other.Client == v.Client || v.MAC != "" && other.MAC == v.MAC)
	})
	if index < 0 {
		return append(visits, v)
	}
	same := &visits[index]
	same.First, same.Last = time.Unix(min(same.First.Unix(), v.First.Unix()), 0), time.Unix(max(same.Last.Unix(), v.Last.Unix()), 0)
	same.MAC = cmp.Or(same.MAC, v.MAC)
	same.Connected, same.Warned, same.Continued = same.Connected || v.Connected, same.Warned || v.Warned, same.Continued || v.Continued
	return visits
}

// finish puts the latest visit first, and names the devices.
func (h *History) finish(visits []Visit) []Visit {
	slices.SortStableFunc(visits, func(a, b Visit) int { return b.Last.Compare(a.Last) })
	for i, v := range visits {
		client, _ := config.ParseClient(v.MAC)
		visits[i].Device = h.options.DeviceName(v.Client, client.MAC)
	}
	return visits
}

// maxFound is more visits to one site than anyone reads.
const maxFound = 500

// Visits returns the visits to a host and to its subdomains, the latest first.
func (h *History) Visits(host weburl.Host) []Visit {
	wanted := domain.Name(strings.Trim(host.String(), "[]"))
	var found []Visit
	h.working.Lock()
	h.each(func(p *page, r *record) {
		if domain.Name(p.host(r)).Under(wanted) {
			found = join(found[max(len(found)+1-maxFound, 0):], h.visitOf(p, r))
		}
	})
	h.working.Unlock()
	return h.finish(found)
}

// Hosts returns every host that was visited under a policy, and when the oldest visit was.
func (h *History) Hosts(policyName string) (hosts []weburl.Host, since time.Time) {
	seen := map[string]bool{}
	h.working.Lock()
	defer h.working.Unlock()
	h.each(func(p *page, r *record) {
		if h.policies[r.policy].policy != policyName || seen[string(p.host(r))] {
			return
		}
		text := string(p.host(r))
		seen[text], hosts = true, append(hosts, hostOf(text))
		if first := time.Unix(int64(r.first), 0); since.IsZero() || first.Before(since) {
			since = first
		}
	})
	return hosts, since
}

// hostOf reads a host as Note wrote it.
func hostOf(text string) weburl.Host {
	if strings.Trim(text, "0123456789abcdef.:") == "" {
		if addr, err := netip.ParseAddr(text); err == nil {
			return weburl.Host{Addr: addr}
		}
	}
	return weburl.Host{Name: domain.Name(text)}
}

// Problems returns the history's health warnings.
func (h *History) Problems() []string { return h.trouble.Problems() }

// Run erases old visits and saves the rest, if that was asked for, until ctx ends.
func (h *History) Run(ctx context.Context) {
	sweeps, saves := time.Tick(sweepInterval), time.Tick(saveInterval)
	for ctx.Err() == nil {
		work := h.save
		select {
		case <-sweeps:
			work = h.sweep
		case <-saves:
		case <-ctx.Done():
		}
		h.working.Lock()
		work()
		h.working.Unlock()
	}
}
