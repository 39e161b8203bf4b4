// Package fleet owns what several gateways share through Valkey or Redis:
// overrides, continues and recent threats. The store is only a meeting place.
// Each gateway keeps all that it needs, and fills the store again if it is lost.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/health"
	"phishguard/internal/overrides"
	"phishguard/internal/statefile"
	"phishguard/policy"
)

const (
	// reconnectAfter is short, since one try costs a lone packet.
	reconnectAfter = 500 * time.Millisecond
	maxThreats     = 50
	idFile         = "gateway.id"
)

// Options are what a Member depends on.
type Options struct {
	Engine    *policy.Engine
	Overrides *overrides.Store
	// Adopted is told of each change to the overrides that another gateway made.
	Adopted func(overrides.Override)
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Gateway is what a gateway says of itself.
type Gateway struct {
	Name string `json:"name"`
	// Rules is the hash of its lists, policies and networks.
	Rules string `json:"rules"`
	// Seen is when it last reported, by its own clock.
	Seen time.Time `json:"seen"`
	// Threats are its latest ones, the latest first, with one for each client and host.
	Threats []events.Entry `json:"threats"`
}

// Member is this gateway's place in a fleet. It is safe for concurrent use.
type Member struct {
	options   Options
	connected atomic.Bool
	trouble   health.Warning
	// Each of these holds a wake-up for the session.
	reconfigured, overridesChanged, continued signal
	hasNewThreats                             atomic.Bool

	mutex  sync.Mutex // guards the rest
	config *config.Config
	own    report
	peers  map[string]Gateway
}

type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// New returns a member that is on its own until it is configured with a store.
// It is called before the engine and the overrides are in use.
func New(options Options) *Member {
	m := &Member{options: options, reconfigured: make(signal, 1), overridesChanged: make(signal, 1), continued: make(signal, 1)}
	m.own.Threats = []events.Entry{}
	options.Engine.ShareGrants(m.shareGrant)
	options.Overrides.OnChange(m.overridesChanged.raise)
	promauto.With(options.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "phishguard_fleet_store_down", Help: "1 while a configured Valkey or Redis server cannot be reached, else 0.",
	}, func() float64 { return float64(len(m.Problems())) })
	return m
}

// Name returns what a gateway is called.
func Name(cfg *config.Config) string {
	hostname, _ := os.Hostname()
	return cmp.Or(cfg.Fleet.Name, hostname, "phishguard")
}

// Configure applies cfg, whose filtering rules have the given hash.
func (m *Member) Configure(cfg *config.Config, rulesHash string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.config != nil && m.config.Fleet != cfg.Fleet {
		m.peers = nil
		m.reconfigured.raise()
	}
	m.config, m.own.Name, m.own.Rules = cfg, Name(cfg), rulesHash
	m.hasNewThreats.Store(true) // so that the others see the new hash
}

// identity tells this gateway from another of the same name, across restarts if state_dir can be written.
func identity(stateDir, name string) string {
	path := filepath.Join(stateDir, idFile)
	saved, _ := os.ReadFile(path)
	id := strings.TrimSpace(string(saved))
	if id == "" {
		id = rand.Text()
		_ = statefile.Replace(path, []byte(id+"\n")) // the admin listener reports the folder
	}
	return id + " " + name // the name sets cloned disks apart
}

// Problems returns the member's health warnings.
func (m *Member) Problems() []string { return m.trouble.Problems() }

// Connected reports whether the store is in use now.
func (m *Member) Connected() bool { return m.connected.Load() }

// NoteThreat adds to what this gateway tells the others.
func (m *Member) NoteThreat(entry *events.Entry) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	kept := slices.DeleteFunc(m.own.Threats, func(old events.Entry) bool {
		return old.Client == entry.Client && old.Host == entry.Host && old.Action == entry.Action
	})
	m.own.Threats = slices.Insert(kept[:min(len(kept), maxThreats-1)], 0, *entry)
	m.hasNewThreats.Store(true)
}

// Peers returns the other gateways as last heard of, by name.
func (m *Member) Peers() []Gateway {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.SortedFunc(maps.Values(m.peers), func(a, b Gateway) int { return cmp.Compare(a.Name, b.Name) })
}

// Run keeps in step with the store, whenever there is one, until ctx ends.
func (m *Member) Run(ctx context.Context) {
	for ctx.Err() == nil {
		m.mutex.Lock()
		cfg := m.config
		m.mutex.Unlock()
		var err error
		var retry <-chan time.Time
		if cfg.Fleet.Store != "" {
			err = m.runSession(ctx, cfg)
			m.connected.Store(false)
			retry = time.After(reconnectAfter)
		}
		if ctx.Err() == nil {
			m.trouble.Update(m.options.Log, "the fleet's store cannot be reached, so changes stay on this gateway until it is back", err)
		}
		select {
		case <-ctx.Done():
		case <-retry:
		case <-m.reconfigured:
		}
	}
}
