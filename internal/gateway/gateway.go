// Package gateway wires the parts of the daemon together, and owns their
// start, reload and stop.
package gateway

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/dnsfilter"
	"phishguard/internal/admin"
	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/feeds"
	"phishguard/internal/intercept"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
	"phishguard/internal/pages"
	"phishguard/internal/rdap"
	"phishguard/policy"
	"phishguard/proxy"
)

const (
	// drainTimeout lets requests finish, and ends before init systems lose patience.
	drainTimeout = 4 * time.Second
	// logFlushTimeout keeps a stalled log from holding up the exit.
	logFlushTimeout = 500 * time.Millisecond
)

// Gateway is the running daemon.
type Gateway struct {
	configPath string
	log        *daemonLog
	metrics    *metrics

	lan      lan.View
	engine   *policy.Engine
	events   *events.Recorder
	keeper   *feeds.Keeper
	rdap     *rdap.Client
	pages    *pages.Site
	dns      *dnsfilter.Server
	proxy    *proxy.Server
	admin    *admin.Server
	newLists chan struct{}

	interceptor *intercept.Keeper
	operations  operations

	setup         atomic.Pointer[setup]
	reloadProblem atomic.Pointer[string]
}

// Start loads the config at configPath ("" for the defaults) and the saved
// lists, and begins to serve. It does not wait for the network.
func Start(configPath string, logTo io.Writer) (*Gateway, error) {
	tuneCollector()
	g := &Gateway{configPath: configPath, log: newDaemonLog(logTo), newLists: make(chan struct{}, 1)}
	g.wire()
	if err := g.lan.Refresh(); err != nil {
		g.reportLAN(err)
	}
	if err := g.load(); err != nil {
		g.log.flush()
		return nil, err
	}
	return g, nil
}

func (g *Gateway) wire() {
	registry, log := prometheus.NewRegistry(), g.log.Logger
	g.metrics = newMetrics(registry, g)
	g.engine = policy.NewEngine(&g.lan)
	g.events = events.NewRecorder(log, registry)
	g.pages = pages.New(pages.Options{Engine: g.engine, Events: g.events, LAN: &g.lan, Certificate: g.certificate})
	g.dns = dnsfilter.New(dnsfilter.Options{
		Engine: g.engine, Events: g.events, Pages: g.pages, Log: log, Metrics: registry,
	})
	g.interceptor = g.newInterceptor(registry)
	g.proxy = proxy.New(proxy.Options{
		Engine: g.engine, Events: g.events, LAN: &g.lan, Pages: g.pages, Resolver: g.dns, Log: log, Metrics: registry,
		RejectsDoH: g.interceptor.RejectsDoH,
	})
	g.rdap = rdap.New(rdap.Options{Dial: g.proxy.DialGuarded, DialTrusted: g.proxy.DialFeed, Bootstrap: g.rdapBootstrap, Log: log, Metrics: registry})
	g.keeper = feeds.NewKeeper(feeds.Options{Dial: g.proxy.DialFeed, Log: log, Metrics: registry, Changed: g.noteNewLists})
	g.wireOperations(registry)
}

func (g *Gateway) certificate() *x509.Certificate { return g.proxy.Certificate() }

func (g *Gateway) rdapBootstrap() string {
	if evidence := g.Config().Evidence; evidence.RDAP {
		return evidence.RDAPBootstrap
	}
	return ""
}

// Config returns the config in force.
func (g *Gateway) Config() *config.Config { return g.setup.Load().config }

func (g *Gateway) isStarting() bool { return g.setup.Load() == nil }

// load puts the config file into effect, wholly or not at all. At the start
// there is nothing to fall back on, so a broken list file is only a health warning.
func (g *Gateway) load() error {
	read := config.Load
	if g.isStarting() {
		read = config.LoadAtStart
	}
	cfg, err := read(g.configPath, RecordCheck)
	if err != nil {
		return err
	}
	next, err := newSetup(cfg)
	if err != nil {
		return err
	}
	var change listen.Change
	change.OnCommit(func() { // first, so that no listener serves without it
		g.log.configure(cfg.Log)
		g.setup.Store(next)
		g.configureOperations(next)
		g.useLists()
	})
	if err := g.prepare(&change, next); err != nil {
		change.Abort()
		return err
	}
	change.Commit()
	return nil
}

func (g *Gateway) prepare(change *listen.Change, next *setup) error {
	cfg := *next.config
	cfg.Pages.TLSListen = g.pages.Prepare(change, &cfg)
	if err := g.interceptor.Prepare(change, &cfg); err != nil {
		return err
	}
	if err := g.dns.Prepare(change, &cfg); err != nil {
		return fmt.Errorf("dns: %w", err)
	}
	if err := g.proxy.Prepare(change, &cfg); err != nil {
		return fmt.Errorf("proxy and pages: %w", err)
	}
	if err := g.admin.Prepare(change, &cfg); err != nil {
		return fmt.Errorf("admin: %w", err)
	}
	// Last, because it cannot be undone.
	if g.isStarting() {
		g.keeper.Start(&cfg, next.listSites())
		return nil
	}
	return g.keeper.Apply(&cfg, next.listSites())
}

func (g *Gateway) useLists() {
	g.engine.Use(g.setup.Load().snapshot(g.keeper.Lists(), g.rdap))
	g.operations.history.UseLists(g.keeper.Lists())
	// A replaced list is the largest garbage there is, and routers need it back.
	go debug.FreeOSMemory()
}

func (g *Gateway) noteNewLists() {
	select {
	case g.newLists <- struct{}{}:
	default: // Run has yet to see an earlier change, and will see this one with it
	}
}

// Run keeps the gateway going until ctx ends, reloading it for each value on
// reloads. It then drains the requests in flight.
func (g *Gateway) Run(ctx context.Context, reloads <-chan os.Signal) {
	logging, stopLogging := context.WithCancel(context.Background())
	logged := make(chan struct{})
	go func() { g.runEvents(logging); close(logged) }()
	var background sync.WaitGroup
	background.Go(func() { g.keeper.Run(ctx) })
	background.Go(func() { trimMemory(ctx) })
	background.Go(func() { g.rdap.Run(ctx) })
	background.Go(func() { g.lan.Run(ctx, g.reportLAN) })
	stopService := g.runService(ctx)
	g.announce("serving")

	for ctx.Err() == nil {
		select {
		case <-reloads:
			g.reload()
		case <-g.newLists:
			g.useLists()
		case <-ctx.Done():
		}
	}

	stopService()
	g.drain()
	background.Wait()
	stopLogging()
	select {
	case <-logged:
	case <-time.After(logFlushTimeout):
	}
	g.log.flush()
}

func (g *Gateway) reload() {
	g.notifyReloading()
	defer g.notifyReady()
	if err := g.load(); err != nil {
		problem := "the last reload failed, and the earlier config is still in force: " + err.Error()
		g.reloadProblem.Store(&problem)
		g.metrics.reloads.WithLabelValues("failed").Inc()
		g.log.Error("reload failed; nothing changed", "error", err)
		return
	}
	g.reloadProblem.Store(nil)
	g.metrics.reloads.WithLabelValues("done").Inc()
	g.announce("reloaded")
}

func (g *Gateway) announce(what string) {
	cfg := g.Config()
	g.log.Info(what, "dns", cfg.DNS.Listen, "proxy", cfg.Proxy.Listen, "pages", cfg.Pages.Listen, "admin", cfg.Admin.Listen,
		"lists", len(g.keeper.Lists()), "model_trained", g.setup.Load().model.Trained().Format(time.DateOnly))
	for _, problem := range g.pages.Problems() {
		g.log.Warn(problem)
	}
}

func (g *Gateway) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	// The proxy goes before DNS, through which it resolves.
	for _, shutdown := range []func(context.Context) error{g.admin.Shutdown, g.proxy.Shutdown, g.dns.Shutdown} {
		if err := shutdown(ctx); err != nil {
			g.log.Debug("some requests were cut short", "error", err)
		}
	}
}

func (g *Gateway) reportLAN(err error) {
	g.log.Warn("cannot see the LAN, so its public IPv6 prefixes and MAC addresses may be unknown", "error", err)
}

// problems returns every health warning.
func (g *Gateway) problems() []string {
	problems := slices.Concat(listProblems(g.keeper.Statuses()), g.dns.Problems(), g.proxy.Problems(), g.pages.Problems(), g.interceptor.Problems(),
		g.admin.Problems(), g.operations.problems())
	if problem := g.reloadProblem.Load(); problem != nil {
		problems = append(problems, *problem)
	}
	return problems
}
