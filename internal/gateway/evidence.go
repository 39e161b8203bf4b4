package gateway

import (
	"context"
	"log/slog"
	"net"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/dnsfilter"
	"phishguard/internal/config"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
	"phishguard/proxy"
)

// GuardedDialer returns a DialContext that resolves and guards as the proxy
// does, for a command that runs without the daemon. It opens no listener.
func GuardedDialer(cfg *config.Config) (func(context.Context, string, string) (net.Conn, error), error) {
	view := &lan.View{}
	if err := view.Refresh(); err != nil {
		return nil, err // the guard would not know the LAN
	}
	resolver := dnsfilter.New(dnsfilter.Options{Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry()})
	silent := *cfg
	silent.DNS.Listen, silent.DNS.TLSListen, silent.DNS.HTTPSListen, silent.DNS.QUICListen, silent.DNS.Certificate = nil, nil, nil, nil, ""
	var change listen.Change
	if err := resolver.Prepare(&change, &silent); err != nil {
		return nil, err
	}
	change.Commit()
	return proxy.GuardedDialer(cfg, view, resolver), nil
}
