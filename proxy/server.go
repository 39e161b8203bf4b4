// Package proxy owns the web side of the gateway: the explicit, transparent and
// page listeners, tunnels, TLS inspection, and turning a verdict into a response.
//
// A connection starts in listeners.go. Unless it is known to carry HTTP, it goes
// through stream.go, which tunnels it, refuses it or, by way of inspect.go,
// passes it on. Every HTTP request, however it came, takes the path in
// request.go. Both ask route.go whether and where they may go.
package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elazarl/goproxy"
	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
	"phishguard/internal/pages"
	"phishguard/internal/weburl"
	"phishguard/policy"
	"phishguard/proxy/internal/origin"
	"phishguard/proxy/internal/sniff"
)

const (
	// keepAliveTimeout is above the browsers' own, so that they close first.
	keepAliveTimeout = 6 * time.Minute
	// sweepInterval is how late a timeout or a new block may reach an open connection.
	sweepInterval = 5 * time.Second
	// maxStreams bounds the requests of one HTTP/2 connection.
	maxStreams = 128
	// tlsSessions lets the busiest sites' handshakes be resumed.
	tlsSessions = 256
)

// Resolver looks names up as the DNS side does, without judging them.
type Resolver interface {
	Resolve(ctx context.Context, name domain.Name) (aliases []domain.Name, addrs []netip.Addr, err error)
}

// Options are what a Server depends on.
type Options struct {
	Engine   *policy.Engine
	Events   *events.Recorder
	LAN      *lan.View
	Pages    *pages.Site
	Resolver Resolver
	Log      *slog.Logger
	Metrics  prometheus.Registerer
	// RejectsDoH, if set, is asked about the server name of each redirected connection.
	RejectsDoH func(policy.Client, domain.Name) bool
}

// network is the outside world, which tests replace.
type network struct {
	connect origin.Connector
	// aimOf returns where a redirected connection was going.
	aimOf func(*net.TCPConn) (netip.AddrPort, error)
	// roots verify origins. nil means the system's.
	roots *x509.CertPool
}

// Server serves nothing until the change from its first Prepare is committed.
type Server struct {
	options   Options
	network   network
	settings  atomic.Pointer[settings]
	metrics   *metrics
	listeners [entrances]listen.Group[*net.TCPListener]
	clients   clients
	dialed    dialLog
	origins   *origin.Pool
	inspector *inspector
	scans     *scans
	handoff   *handoff
	http      *http.Server
	chain     *goproxy.ProxyHttpServer

	start     sync.Once
	stopSweep context.CancelFunc
}

// New returns a server.
func New(options Options) *Server {
	return newServer(options, network{connect: origin.Connect, aimOf: originalDestination})
}

func newServer(options Options, outside network) *Server {
	s := &Server{options: options, network: outside, handoff: newHandoff(), stopSweep: func() {}}
	s.metrics = newMetrics(options.Metrics, &s.clients)
	s.scans = newScans(options.Metrics)
	s.inspector = newInspector(options.Log, s.metrics)
	s.origins = origin.NewPool(s.connect,
		&tls.Config{RootCAs: outside.roots, ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions)},
		keptOriginConnections())
	s.chain = s.newChain()
	s.http = &http.Server{
		Handler:                      http.HandlerFunc(s.serveHTTP),
		ConnContext:                  contextOf,
		ReadHeaderTimeout:            sniff.Timeout,
		IdleTimeout:                  keepAliveTimeout,
		MaxHeaderBytes:               sniff.MaxBytes,
		DisableGeneralOptionsHandler: true,
		HTTP2:                        &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
		ErrorLog:                     slog.NewLogLogger(serverLog{options.Log.Handler()}, slog.LevelDebug),
	}
	for door := range entrances {
		s.listeners[door].Open = listen.PlainTCP
		s.listeners[door].Serve = func(listener *net.TCPListener) { s.accept(listener, door) }
	}
	return s
}

// Prepare opens the listeners that cfg adds. Nothing changes until change is
// committed, and listeners that stay keep their clients.
func (s *Server) Prepare(change *listen.Change, cfg *config.Config) error {
	next := newSettings(cfg)
	change.OnCommit(func() {
		s.settings.Store(next)
		s.inspector.open(next, time.Now())
		s.start.Do(s.run)
	})
	for door, addresses := range listenAddresses(cfg) {
		if err := s.listeners[door].Prepare(change, addresses); err != nil {
			return entrance(door).blame(err)
		}
	}
	return nil
}

func (s *Server) run() {
	ctx, stop := context.WithCancel(context.Background())
	s.stopSweep = stop
	go func() { _ = s.http.Serve(s.handoff) }() // it ends only by Shutdown
	go func() {
		ticker := time.NewTicker(sweepInterval)
		defer ticker.Stop()
		for {
			select {
			case now := <-ticker.C:
				s.sweep(now)
			case <-ctx.Done():
				return
			}
		}
	}()
}

// sweep does all that depends on time, so that traffic sets no timers.
func (s *Server) sweep(now time.Time) {
	current := s.settings.Load()
	for _, conn := range s.clients.all() {
		if conn.isOverdue(now, current.idleTimeout) || s.isNowBlocked(conn) {
			conn.abort()
		}
	}
	s.origins.Sweep(now)
	s.scans.sweep(now)
	s.inspector.open(current, now)
}

// Shutdown stops accepting, lets requests finish until ctx ends, and then
// closes the tunnels and whatever else is left.
func (s *Server) Shutdown(ctx context.Context) error {
	for door := range entrances {
		s.listeners[door].Close()
	}
	s.stopSweep()
	err := s.http.Shutdown(ctx)
	_ = s.handoff.Close() // in case it was never served
	for _, conn := range s.clients.shut() {
		conn.abort()
	}
	s.origins.Close()
	return err
}

// Problems returns the health warnings.
func (s *Server) Problems() []string {
	return append(s.inspector.problems(), s.clients.problems(time.Now())...)
}

// Certificate returns the CA's certificate, or nil if no policy has one in use.
func (s *Server) Certificate() *x509.Certificate {
	if authority := s.inspector.authority.Load(); authority != nil {
		return authority.Certificate
	}
	return nil
}

// DialFeed is a DialContext for the daemon's own downloads. It resolves as the
// proxy does, but the admin chose the address, so it is not judged or guarded.
func (s *Server) DialFeed(ctx context.Context, _, address string) (net.Conn, error) {
	var to endpoint
	var err error
	if to.host, to.port, err = weburl.ParseAuthority(address, 0); err != nil {
		return nil, err
	}
	_, addrs, err := s.resolve(ctx, to.host)
	if err != nil {
		return nil, err
	}
	conn, _, err := s.network.connect.Race(ctx, addrs, to.port)
	if err != nil {
		return nil, err
	}
	return conn, nil
}
