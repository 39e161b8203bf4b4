package intercept

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/firewall"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
	"phishguard/policy"
)

const (
	// renewInterval lets several renewals fail before the lease ends.
	renewInterval = firewall.Lease / 6
	// rejectionQueue is a few seconds of what the table reports at most.
	rejectionQueue = 256
	// closedMarker, in cache_dir, says that rules which never lapse may be installed.
	closedMarker = "fails-closed"
)

// Options are what a Keeper works with.
type Options struct {
	Engine *policy.Engine
	Events *events.Recorder
	LAN    *lan.View
	Lists  func() []*blocklist.List
	// Responsive returns an error unless the daemon answers its clients.
	Responsive func(context.Context) error
	// SecureDNS is told of a device whose own encrypted DNS was rejected.
	SecureDNS func(policy.Client)
	Log       *slog.Logger
	Metrics   prometheus.Registerer
}

// Keeper installs the rules, and keeps them in force while the daemon answers.
// It does nothing under a config that intercepts nothing.
type Keeper struct {
	options    Options
	changes    chan struct{}
	rejections chan firewall.Packet
	attempts   attempts
	rejectsDoH atomic.Bool
	problems   atomic.Pointer[[]string]
	packets    *prometheus.CounterVec
	installs   prometheus.Counter
	inForce    prometheus.Gauge

	mutex       sync.Mutex     // guards the rest
	config      *config.Config // nil while nothing is intercepted
	gate        *gate
	planner     planner
	installed   *firewall.Plan
	fingerprint firewall.Fingerprint
	passages    passageWatch
}

// gate is an open firewall.Gate.
type gate struct {
	*firewall.Gate
	ports  firewall.Ports
	failed atomic.Pointer[error]
}

// New returns a keeper that starts work when Prepare's change is committed.
func New(options Options) *Keeper {
	factory := promauto.With(options.Metrics)
	return &Keeper{
		options: options, changes: make(chan struct{}, 1), rejections: make(chan firewall.Packet, rejectionQueue),
		attempts: attempts{logged: map[attempt]time.Time{}},
		packets: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "phishguard_intercept_packets_total", Help: "Connections and queries that the firewall took, or reported as rejected.",
		}, []string{"kind"}),
		installs: factory.NewCounter(prometheus.CounterOpts{
			Name: "phishguard_intercept_installs_total", Help: "Times that the nftables table was installed or replaced.",
		}),
		inForce: factory.NewGauge(prometheus.GaugeOpts{
			Name: "phishguard_intercept_interfaces", Help: "Interfaces on which interception is in force.",
		}),
	}
}

// Prepare completes cfg for the parts that are prepared after it, and leaves
// the rules to the change's Commit.
func (k *Keeper) Prepare(change *listen.Change, cfg *config.Config) error {
	Complete(cfg, k.options.LAN.Links())
	k.mutex.Lock()
	next := k.gate
	k.mutex.Unlock()
	if ports := firewall.PortsFrom(cfg.Intercept.FirstPort); !IsOn(cfg) {
		next = nil
	} else if next == nil || next.ports != ports || next.failed.Load() != nil {
		var err error
		if next, err = k.openGate(ports); err != nil {
			return err
		}
		change.OnAbort(func() { _ = next.Close() })
	}
	change.OnCommit(func() { k.use(cfg, next) })
	return nil
}

func (k *Keeper) openGate(ports firewall.Ports) (*gate, error) {
	opened, err := firewall.OpenGate(ports)
	if err != nil {
		return nil, err
	}
	g, taken := &gate{Gate: opened, ports: ports}, k.packets.WithLabelValues(string(firewall.Taken))
	go func() {
		err := g.Run(func(packet firewall.Packet) {
			if packet.MAC != (config.MAC{}) {
				k.options.LAN.Hear(packet.Source, packet.MAC)
			}
			if packet.Kind == firewall.Taken {
				taken.Inc()
				return
			}
			select {
			case k.rejections <- packet:
			default: // a device that is rejected tries again
			}
		})
		if err != nil {
			_ = g.Close() // so that a reload can open another
			g.failed.Store(&err)
		}
	}()
	return g, nil
}

func (k *Keeper) use(cfg *config.Config, next *gate) {
	k.options.LAN.Name(cfg.Intercept.Interfaces)
	k.rejectsDoH.Store(IsOn(cfg) && cfg.Intercept.RejectDoH)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	marker := filepath.Join(cfg.CacheDir, closedMarker)
	if _, err := os.Stat(marker); !IsOn(cfg) && (k.config != nil || err == nil) {
		k.removeRules(marker)
	}
	if k.gate != nil && k.gate != next {
		defer k.gate.Close() // once no rule leads to it
	}
	k.config, k.gate, k.passages = nil, next, newPassageWatch()
	k.planner = planner{engine: k.options.Engine, lists: k.options.Lists}
	if !IsOn(cfg) {
		return
	}
	if cfg.Intercept.FailClosed {
		// Without it, only `phishguard firewall remove` ends rules that a crash has left.
		_ = errors.Join(os.MkdirAll(cfg.CacheDir, 0o700), os.WriteFile(marker, nil, 0o600))
	}
	k.config, k.installed = cfg, nil // a reload mends whatever has become of the table
	k.keep(nil)
}

func (k *Keeper) removeRules(marker string) {
	k.installed = nil
	k.inForce.Set(0)
	if err := firewall.Remove(); err != nil {
		k.report([]string{err.Error() + "; run `phishguard firewall remove`"})
		return
	}
	k.report(nil)
	_ = os.Remove(marker) // there is one only after fail_closed
}

// Changed makes the keeper look at the interfaces and the lists again.
func (k *Keeper) Changed() {
	select {
	case k.changes <- struct{}{}:
	default: // Run has yet to see an earlier change, and will see this one with it
	}
}

// Run keeps the rules until ctx ends. Stop then removes them.
func (k *Keeper) Run(ctx context.Context) {
	ticker := time.NewTicker(renewInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case packet := <-k.rejections:
			k.noteRejection(packet)
			continue
		case <-ticker.C:
		case <-k.changes:
		}
		k.mutex.Lock()
		if k.config != nil {
			if unresponsive := k.options.Responsive(ctx); ctx.Err() == nil {
				k.keep(unresponsive)
			}
		}
		k.mutex.Unlock()
	}
}

// Stop removes the rules, so that traffic flows as if there were no daemon.
func (k *Keeper) Stop() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.config != nil {
		k.removeRules(filepath.Join(k.config.CacheDir, closedMarker))
		_ = k.gate.Close() // it may have failed and closed before
		k.config = nil
	}
}

// keep brings the rules up to date and renews their lease, unless the daemon
// cannot serve what they bring.
func (k *Keeper) keep(unresponsive error) {
	if failed := k.gate.failed.Load(); failed != nil {
		unresponsive = *failed
	}
	if unresponsive != nil {
		k.report([]string{"interception is lapsing, as the daemon does not answer: " + unresponsive.Error()})
		return
	}
	plan, problems := k.planner.plan(k.config, k.options.LAN.Links())
	if found, _ := firewall.Installed(); k.installed != nil && found != k.fingerprint { // what cannot be read is installed again
		k.options.Log.Warn("something changed or removed the nftables table; installing it again")
		k.installed = nil
	}
	if k.installed != nil && !plan.FailClosed {
		if passages, err := firewall.Passages(); err == nil {
			k.passages.update(passages)
		}
	}
	excused := k.passages.excused()
	if len(excused) > 0 {
		problems = append(problems, "the router's firewall stops some devices' redirected traffic, so they are not filtered, and `phishguard doctor` names them; "+Remedy)
	}
	if !reflect.DeepEqual(plan, k.installed) || firewall.Renew(plan, excused) != nil {
		if err := firewall.Install(plan, excused); err != nil {
			k.report(append(problems, err.Error()))
			return
		}
		k.fingerprint, _ = firewall.Installed() // without it, the next round installs again
		k.installs.Inc()
		k.passages.restart()
	}
	k.installed = plan // also where it is equal, so that older lists can be freed
	k.inForce.Set(float64(len(plan.Interfaces)))
	k.report(problems)
}

// report logs the problems that are new.
func (k *Keeper) report(problems []string) {
	for _, problem := range problems {
		if !slices.Contains(k.Problems(), problem) {
			k.options.Log.Warn(problem)
		}
	}
	k.problems.Store(&problems)
}

// Problems returns the health warnings.
func (k *Keeper) Problems() []string {
	if problems := k.problems.Load(); problems != nil {
		return *problems
	}
	return nil
}
