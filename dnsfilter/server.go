// Package dnsfilter owns the DNS side of the gateway: the listeners, resolving
// through local records, the cache and the upstreams, and turning a verdict
// into an answer. A query goes from a listener (udp.go, stream.go, https.go,
// quic.go) through exchange.go, which asks resolver.go and the policy, to the
// reply that package wire writes.
package dnsfilter

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"hash/maphash"
	"log/slog"
	"net/netip"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/dnsfilter/upstream"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/listen"
	"phishguard/policy"
)

// Pages is what DNS needs to know of the block and warning pages.
type Pages interface {
	// Addresses returns the page addresses that a client can reach. Either may be zero.
	Addresses(client, askedAt netip.Addr) (v4, v6 netip.Addr)
	// Claims reports whether name is one of the gateway's own.
	Claims(name domain.Name, client policy.Client) bool
}

// Options is what a Server works with.
type Options struct {
	Engine  *policy.Engine
	Events  *events.Recorder
	Pages   Pages
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Server answers DNS queries. Prepare and Shutdown are called by one goroutine
// at a time, and the rest by any.
type Server struct {
	options   Options
	metrics   *metrics
	setup     atomic.Pointer[setup]
	exchanges sync.Pool
	workers   workers
	// now is the cache's clock, and roots are the certificates that upstreams
	// are checked against, or nil for the system's.
	now   func() time.Duration
	roots *x509.CertPool

	waiting     quota // queries that wait for an upstream
	connections quota
	strangers   quota // connections that only a client id can get served
	lastPanic   atomic.Int64
	impostors   impostors

	udp             listen.Group[*udpListener]
	tcp, tls, https listen.Group[*streamListener]
	quic            listen.Group[*quicListener]
}

// setup is what one config makes of the server. It never changes.
type setup struct {
	config.DNS
	local         *LocalNames
	resolver      *resolver
	certificate   *tls.Certificate
	interceptsTLS bool
}

// New returns a server that does nothing until its first change is committed.
func New(options Options) *Server {
	started := time.Now()
	s := &Server{options: options, now: func() time.Duration { return time.Since(started) }}
	s.metrics = newMetrics(s)
	s.impostors.seed = maphash.MakeSeed()
	s.exchanges.New = func() any { return &exchange{server: s} }
	s.workers.idle = make(chan *exchange)
	s.waiting.total, s.waiting.each = maxWaiting, maxWaitingPerClient
	s.connections.total, s.connections.each = maxConnections, maxConnectionsPerClient
	s.strangers.total, s.strangers.each = maxStrangers, maxConnectionsPerStranger
	s.udp = listen.Group[*udpListener]{Open: s.openUDP, Serve: (*udpListener).serve}
	s.tcp = listen.Group[*streamListener]{Open: s.openTCP, Serve: (*streamListener).serve}
	s.tls = listen.Group[*streamListener]{Open: s.openTLS, Serve: (*streamListener).serve}
	s.https = listen.Group[*streamListener]{Open: s.openHTTPS, Serve: (*streamListener).serve}
	s.quic = listen.Group[*quicListener]{Open: s.openQUIC, Serve: (*quicListener).serve}
	return s
}

// Prepare does all that can fail in putting cfg into effect, and leaves the
// rest to the change's Commit.
func (s *Server) Prepare(change *listen.Change, cfg *config.Config) error {
	local, err := NewLocalNames(cfg.DNS)
	if err != nil {
		return err
	}
	next := &setup{DNS: cfg.DNS, local: local, interceptsTLS: len(cfg.Proxy.TransparentListen) > 0}
	if next.Certificate != "" {
		certificate, err := tls.LoadX509KeyPair(next.Certificate, next.Key)
		if err != nil {
			return fmt.Errorf("dns.certificate and dns.key: %w; give a PEM certificate chain and its key", err)
		}
		next.certificate = &certificate
	}
	if old := s.setup.Load(); old != nil && resolveAlike(&old.DNS, &next.DNS) {
		next.resolver = old.resolver
	} else {
		next.resolver = s.newResolver(&next.DNS)
	}
	change.OnCommit(func() {
		if old := s.setup.Swap(next); old != nil && old.resolver != next.resolver {
			time.AfterFunc(upstream.MaxDuration, old.resolver.close) // once its queries have ended
		}
	})
	return s.prepareListeners(change, &next.DNS)
}

func (s *Server) prepareListeners(change *listen.Change, cfg *config.DNS) error {
	if err := s.udp.Prepare(change, cfg.Listen); err != nil {
		return fmt.Errorf("dns.listen: %w", err)
	}
	if err := s.tcp.Prepare(change, cfg.Listen); err != nil {
		return fmt.Errorf("dns.listen: %w", err)
	}
	if err := s.tls.Prepare(change, cfg.TLSListen); err != nil {
		return fmt.Errorf("dns.tls_listen: %w", err)
	}
	if err := s.https.Prepare(change, cfg.HTTPSListen); err != nil {
		return fmt.Errorf("dns.https_listen: %w", err)
	}
	if err := s.quic.Prepare(change, cfg.QUICListen); err != nil {
		return fmt.Errorf("dns.quic_listen: %w", err)
	}
	return nil
}

// Shutdown takes on no more work, lets the queries in flight finish while ctx
// lasts, and closes the listeners.
func (s *Server) Shutdown(ctx context.Context) (err error) {
	select {
	case <-s.waiting.drain():
	case <-ctx.Done():
		err = fmt.Errorf("finishing the DNS queries in flight: %w", ctx.Err())
	}
	s.udp.Close()
	s.tcp.Close()
	s.tls.Close()
	s.https.Close()
	s.quic.Close()
	if current := s.setup.Load(); current != nil {
		current.resolver.close()
	}
	return err
}

// Problems returns the health warnings: failing upstreams and forwarding loops.
func (s *Server) Problems() (problems []string) {
	for _, status := range s.Upstreams() {
		if !status.Healthy {
			problems = append(problems, "DNS upstream "+status.Name+" is failing: "+status.Problem)
		}
	}
	if current := s.setup.Load(); current != nil {
		for _, r := range current.resolver.routes {
			problems = append(problems, r.loop.problems(r.key)...)
		}
	}
	return problems
}

// UpstreamStatus is the health of one upstream.
type UpstreamStatus = upstream.Status

// Upstreams returns the health of the upstreams, those of forwarded zones last.
func (s *Server) Upstreams() (statuses []UpstreamStatus) {
	if current := s.setup.Load(); current != nil {
		for _, r := range current.resolver.routes {
			statuses = append(statuses, r.group.Statuses()...)
		}
	}
	return statuses
}

// notePanic reports a fault that one query ran into, at most once a second.
func (s *Server) notePanic(cause any) {
	s.metrics.panics.Inc()
	if now := time.Now().Unix(); s.lastPanic.Swap(now) != now {
		s.options.Log.Error("a DNS query met a bug; please report it", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
	}
}

// tlsConfig serves whichever certificate is current.
func (s *Server) tlsConfig(protocols ...string) *tls.Config {
	return &tls.Config{NextProtos: protocols, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return s.setup.Load().certificate, nil
	}}
}

// idInServerName returns the label before dns.server_name, if that is what a client asked for.
func (s *Server) idInServerName(serverName string) string {
	name, err := domain.Parse(serverName)
	if own := s.setup.Load().ServerName; err == nil && own != "" && name.Parent() == own {
		return string(name[:len(name)-len(own)-1])
	}
	return ""
}
