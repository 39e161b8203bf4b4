package proxy

import (
	"net/netip"
	"slices"
	"time"

	"phishguard/internal/config"
)

// maxKeptOrigins bounds the idle connections to origins. Each takes about 10 KiB.
const maxKeptOrigins = 1024

// settings is the part of a config that the proxy goes by. It never changes.
type settings struct {
	connectPorts      []uint16
	allowDestinations []netip.Prefix
	// ownListeners are never dialled, whatever allowDestinations says.
	ownListeners   []netip.AddrPort
	maxConnections int
	idleTimeout    time.Duration
	// caDir is where the CA is kept. It is empty if no policy needs one.
	caDir string
}

func newSettings(cfg *config.Config) *settings {
	listeners := listenAddresses(cfg)
	s := &settings{
		connectPorts:      cfg.Proxy.ConnectPorts,
		allowDestinations: cfg.Proxy.AllowDestinations,
		ownListeners:      slices.Concat(append(listeners[:], cfg.Admin.Listen, cfg.DNS.Listen, cfg.DNS.TLSListen, cfg.DNS.HTTPSListen)...),
		// A connection takes two descriptors, and a quarter of all is left for DNS and the rest.
		maxConnections: min(cfg.Proxy.MaxConnections, fileLimit()/8*3),
		idleTimeout:    cfg.Proxy.IdleTimeout,
	}
	if slices.ContainsFunc(cfg.Policies, func(p config.Policy) bool { return p.InspectHTTPS || p.TrustsCA }) {
		s.caDir = cfg.StateDir
	}
	return s
}

func keptOriginConnections() int { return min(maxKeptOrigins, fileLimit()/16) }
