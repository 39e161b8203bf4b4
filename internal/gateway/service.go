package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/blocklist"
	"phishguard/internal/firewall"
	"phishguard/internal/intercept"
	"phishguard/internal/pulse"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// This file is the daemon as a part of a router: its firewall and its init system.

// watchdogChecks in each watchdog period let a few of them fail.
const watchdogChecks = 5

func (g *Gateway) newInterceptor(metrics prometheus.Registerer) *intercept.Keeper {
	keeper := intercept.New(intercept.Options{
		Engine: g.engine, Events: g.events, LAN: &g.lan, Responsive: g.responsive, SecureDNS: g.pages.NoteSecureDNS,
		Lists: func() []*blocklist.List { return g.keeper.Lists() }, Log: g.log.Logger, Metrics: metrics,
	})
	g.lan.Changed = keeper.Changed
	return keeper
}

// responsive asks the daemon's own listeners, and its engine, for a sign of life.
func (g *Gateway) responsive(ctx context.Context) error {
	cfg := g.Config()
	g.engine.Decide(&policy.Request{Host: weburl.Host{Name: policy.WarnTestName}}) // it returns, or we hang with it
	if intercept.IsOn(cfg) {
		ports := firewall.PortsFrom(cfg.Intercept.FirstPort)
		return errors.Join(pulse.DNS(ctx, pulse.Loopback(ports.DNS)), pulse.Pages(ctx, pulse.Loopback(ports.Pages)))
	}
	for _, listener := range cfg.DNS.Listen {
		// An address that is not up yet cannot answer, and no restart would change that.
		if listener.Port() != 0 && (listener.Addr().IsUnspecified() || g.lan.IsOwn(listener.Addr())) {
			return pulse.DNS(ctx, listener)
		}
	}
	return nil
}

// notify tells systemd how things stand. Under any other init it does nothing.
func (g *Gateway) notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		g.log.Warn("cannot notify systemd", "error", err)
	}
}

func (g *Gateway) notifyReloading() {
	g.notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
}

func (g *Gateway) notifyReady() {
	status := "Serving"
	if g.reloadProblem.Load() != nil {
		status += " the earlier config, as the last reload failed"
	}
	g.notify(daemon.SdNotifyReady + "\nSTATUS=" + status)
}

// runService keeps the rules and the watchdog going until ctx ends. stop then
// removes the rules, which must come before the listeners close.
func (g *Gateway) runService(ctx context.Context) (stop func()) {
	var running sync.WaitGroup
	running.Go(func() { g.interceptor.Run(ctx) })
	running.Go(func() { g.feedWatchdog(ctx) })
	g.notifyReady()
	return func() {
		g.notify(daemon.SdNotifyStopping)
		running.Wait()
		g.interceptor.Stop()
	}
}

func (g *Gateway) feedWatchdog(ctx context.Context) {
	period, _ := daemon.SdWatchdogEnabled(false) // zero unless systemd asks for it
	for period > 0 {
		if err := g.responsive(ctx); err == nil {
			g.notify(daemon.SdNotifyWatchdog)
		} else if ctx.Err() == nil {
			g.log.Warn("the daemon did not answer its own check", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(period / watchdogChecks):
		}
	}
}
