package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/admin"
	"phishguard/internal/alerts"
	"phishguard/internal/audit"
	"phishguard/internal/config"
	"phishguard/internal/devices"
	"phishguard/internal/events"
	"phishguard/internal/fleet"
	"phishguard/internal/logbook"
	"phishguard/internal/lookback"
	"phishguard/internal/overrides"
	"phishguard/internal/reports"
	"phishguard/internal/statefile"
)

// Version is the release, which the main package sets.
var Version = "development"

const (
	// A list is stale after this many refreshes in a row have failed.
	staleAfterRefreshes = 3
	staleCheckInterval  = 2 * time.Second
	activityVersion     = 1
)

// operations is the parts that serve the admin. No request waits for any of them.
type operations struct {
	overrides *overrides.Store
	audit     *audit.Trail
	devices   *devices.Directory
	logbook   *logbook.Book
	syslog    *logbook.Syslog
	history   *lookback.History
	reports   *reports.Inbox
	alerts    *alerts.Sender
	fleet     *fleet.Member

	build atomic.Pointer[admin.Build]
	info  *prometheus.GaugeVec
}

func (g *Gateway) wireOperations(registry *prometheus.Registry) {
	o, log := &g.operations, g.log.Logger
	o.overrides, o.audit, o.reports = overrides.NewStore(g.engine, log), audit.NewTrail(log), reports.NewInbox(log)
	o.devices = devices.NewDirectory(g.dns.ReverseName)
	o.logbook, o.syslog = logbook.New(log, registry), logbook.NewSyslog(log, registry)
	o.alerts = alerts.NewSender(g.proxy.DialFeed, log, registry)
	o.history = lookback.New(lookback.Options{
		DeviceName: o.devices.Name, Log: log, Metrics: registry,
		Raised: func(incident lookback.Incident) { o.alerts.Raise(alerts.ForIncident(incident)) },
	})
	o.fleet = fleet.New(fleet.Options{
		Engine: g.engine, Overrides: o.overrides, Log: log, Metrics: registry,
		Adopted: func(changed overrides.Override) { o.audit.Record(changed.By+", on another gateway", changed.Change()) },
	})
	o.info = promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "phishguard_config_info", Help: "Always 1, with the hashes of the whole config and of its filtering rules.",
	}, []string{"hash", "rules", "version"})
	o.overrides.Register(registry)
	g.events.Connect(events.Outlets{Take: o.take, DeviceName: o.devices.Name, History: o.history})
	g.pages.TakeReports(o.fileReport)
	g.admin = admin.New(admin.Options{
		Engine: g.engine, Events: g.events, LAN: &g.lan, Overrides: o.overrides, Audit: o.audit, Devices: o.devices,
		Logbook: o.logbook, History: o.history, Reports: o.reports, Alerts: o.alerts, Fleet: o.fleet,
		Lists: g.keeper.Statuses, Upstreams: g.dns.Upstreams, Build: o.build.Load, Problems: g.problems, Metrics: registry, Log: log,
	})
}

func (o *operations) take(entry events.Entry) {
	o.logbook.Add(&entry)
	o.syslog.Send(&entry)
	if entry.Threat {
		o.fleet.NoteThreat(&entry)
	}
	if entry.Threat || entry.Action == events.ActionContinue {
		o.alerts.Raise(alerts.ForEntry(&entry))
	}
}

func (o *operations) fileReport(report reports.Report, addr netip.Addr, mac config.MAC) bool {
	report.Client, report.Device = addr, o.devices.Name(addr, mac)
	if mac != (config.MAC{}) {
		report.MAC = mac.String()
	}
	filed, accepted := o.reports.Add(report)
	if accepted {
		o.alerts.Raise(alerts.ForReport(filed))
	}
	return accepted
}

// configureOperations cannot fail: what goes wrong with a file is a health warning.
func (g *Gateway) configureOperations(next *setup) {
	o, cfg := &g.operations, next.config
	rules := hashOf(cfg.Lists, cfg.Protect, cfg.Policies, cfg.Networks, cfg.Timezone.String())
	build := &admin.Build{Version: Version, ConfigHash: hashOf(cfg, rules), RulesHash: rules, ModelTrained: next.model.Trained()}
	if o.build.Swap(build) == nil {
		earlier, _ := statefile.Load[[]events.Period](activityPath(cfg), activityVersion) // without it the chart starts empty
		g.events.RestoreActivity(earlier)
	}
	o.info.Reset()
	o.info.WithLabelValues(build.ConfigHash, build.RulesHash, Version).Set(1)
	g.events.Configure(cfg.Log)
	o.overrides.Open(cfg.StateDir)
	o.audit.Open(cfg.StateDir)
	o.reports.Open(cfg.StateDir)
	o.devices.Configure(cfg)
	o.logbook.Configure(cfg)
	o.syslog.Configure(cfg.Log.Syslog)
	o.history.Configure(cfg)
	o.alerts.Configure(fleet.Name(cfg), cfg.Alerts)
	o.fleet.Configure(cfg, rules)
}

// hashOf goes by what settings mean, so comments and layout make no drift.
func hashOf(settings ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(settings) // a test shows that a config encodes
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

func activityPath(cfg *config.Config) string { return filepath.Join(logbook.Dir(cfg), "activity.json") }

// runEvents runs the recorder, and all that stands behind it, until ctx ends.
// The recorder stops first, so that its last entries are saved.
func (g *Gateway) runEvents(ctx context.Context) {
	o := &g.operations
	behind, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, run := range []func(context.Context){
		o.overrides.Run, o.devices.Run, o.logbook.Run, o.syslog.Run, o.history.Run, o.fleet.Run, g.watchLists,
	} {
		running.Go(func() { run(behind) })
	}
	g.events.Run(ctx)
	stop()
	if cfg := g.Config(); cfg.Log.MaxAge > 0 {
		_ = statefile.Save(activityPath(cfg), activityVersion, g.events.ActiveMinutes()) // the logbook reports its folder
	} else {
		_ = os.Remove(activityPath(cfg))
	}
	running.Wait()
	o.alerts.Configure("", nil)
}

// watchLists raises an alert for each list that has been failing for some refreshes.
func (g *Gateway) watchLists(ctx context.Context) {
	troubledSince := map[string]time.Time{}
	for ticks := time.Tick(staleCheckInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		earlier, lists := troubledSince, g.Config().Lists
		troubledSince = map[string]time.Time{}
		for _, status := range g.keeper.Statuses() {
			index := slices.IndexFunc(lists, func(list config.List) bool { return list.Name == status.Name })
			if status.Problem == "" || index < 0 {
				continue
			}
			since, known := earlier[status.Name]
			if !known {
				since = time.Now()
			}
			if !since.IsZero() && time.Since(since) >= (staleAfterRefreshes-1)*lists[index].Refresh {
				g.operations.alerts.Raise(alerts.ForStaleList(status.Name, status.Problem))
				since = time.Time{} // told, until it recovers
			}
			troubledSince[status.Name] = since
		}
	}
}

func (o *operations) problems() []string {
	return slices.Concat(o.overrides.Problems(), o.audit.Problems(), o.logbook.Problems(), o.syslog.Problems(),
		o.history.Problems(), o.reports.Problems(), o.alerts.Problems(), o.fleet.Problems())
}
