// Package admin owns the admin's listener: who may use it, /healthz, /metrics,
// the API and the dashboard. It also has the API's client, for the commands.
package admin

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"phishguard/dnsfilter/upstream"
	"phishguard/internal/alerts"
	"phishguard/internal/audit"
	"phishguard/internal/config"
	"phishguard/internal/devices"
	"phishguard/internal/events"
	"phishguard/internal/feeds"
	"phishguard/internal/fleet"
	"phishguard/internal/health"
	"phishguard/internal/lan"
	"phishguard/internal/listen"
	"phishguard/internal/logbook"
	"phishguard/internal/lookback"
	"phishguard/internal/overrides"
	"phishguard/internal/reports"
	"phishguard/policy"
)

const (
	// maxConnections is room for a dozen browsers on each listener.
	maxConnections = 128
	maxHeaderBytes = 32 << 10
	readTimeout    = 10 * time.Second
	// writeTimeout lets a slow link finish an export of the whole log.
	writeTimeout = 10 * time.Minute
	idleTimeout  = 30 * time.Second
)

// Options are what a Server depends on.
type Options struct {
	Engine    *policy.Engine
	Events    *events.Recorder
	LAN       *lan.View
	Overrides *overrides.Store
	Audit     *audit.Trail
	Devices   *devices.Directory
	Logbook   *logbook.Book
	History   *lookback.History
	Reports   *reports.Inbox
	Alerts    *alerts.Sender
	Fleet     *fleet.Member
	Lists     func() []feeds.Status
	Upstreams func() []upstream.Status
	Build     func() *Build
	Metrics   prometheus.Gatherer
	// Problems returns the health warnings of the whole daemon.
	Problems func() []string
	Log      *slog.Logger
}

// Build is what the daemon runs on now.
type Build struct {
	Version, ConfigHash, RulesHash string
	ModelTrained                   time.Time
}

// Server serves the admin's endpoints.
type Server struct {
	options   Options
	started   time.Time
	settings  atomic.Pointer[settings]
	sessions  sessions
	throttle  throttle
	http      *http.Server
	listeners listen.Group[*net.TCPListener]

	tokenTrouble, certificateTrouble health.Warning
}

// settings is what a reload replaces.
type settings struct {
	config      *config.Config
	credentials credentials
	tls         *tls.Config
}

// New returns a server that listens once Prepare's change is committed.
func New(options Options) *Server {
	s := &Server{options: options, started: time.Now()}
	s.http = &http.Server{
		Handler: s.guard(s.newMux()), MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		// Every browser that meets the self-signed certificate fails a handshake.
		ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug),
	}
	s.listeners.Open = listen.TCP
	s.listeners.Serve = func(listener *net.TCPListener) {
		_ = s.http.Serve(selectiveTLS{netutil.LimitListener(listener, maxConnections), s})
	}
	return s
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", s.openToLoopback(http.HandlerFunc(s.serveHealth)))
	// Compression would keep a megabyte of tables to save a few kilobytes.
	mux.Handle("GET /metrics", s.openToLoopback(promhttp.HandlerFor(s.options.Metrics, promhttp.HandlerOpts{DisableCompression: true})))
	addDashboard(mux)
	for _, one := range s.routes() {
		mux.Handle(one.method+" "+apiPrefix+one.path, s.serveRoute(one))
	}
	mux.Handle("/", s.serveRoute(route{needs: reader, handle: func(c *call) (any, error) {
		return nil, refusal(http.StatusNotFound, "there is no such "+c.Method+" call; see "+apiPrefix+"/openapi.yaml")
	}}))
	return mux
}

// Prepare opens the listeners of cfg. A state folder that cannot be written is
// a health warning, since filtering matters more than the dashboard.
func (s *Server) Prepare(change *listen.Change, cfg *config.Config) error {
	next := &settings{config: cfg, tls: &tls.Config{}}
	var unsaved error
	if cfg.Admin.Certificate != "" {
		certificate, err := tls.LoadX509KeyPair(cfg.Admin.Certificate, cfg.Admin.Key)
		if err != nil {
			return fmt.Errorf("admin.certificate and admin.key must be a PEM certificate and its key: %w", err)
		}
		next.tls.Certificates = []tls.Certificate{certificate}
	}
	change.OnCommit(func() {
		if cfg.Admin.Certificate == "" && needsTLS(cfg.Admin) {
			next.tls.Certificates = make([]tls.Certificate, 1)
			next.tls.Certificates[0], unsaved = s.selfSigned(cfg)
		}
		s.certificateTrouble.Update(s.options.Log, "the dashboard's certificate cannot be saved", unsaved)
		s.use(next)
	})
	return s.listeners.Prepare(change, cfg.Admin.Listen)
}

func (s *Server) config() *config.Config { return s.settings.Load().config }

func (s *Server) use(next *settings) {
	var err error
	if len(next.config.Admin.Listen) > 0 {
		next.credentials, err = loadCredentials(next.config)
	}
	s.tokenTrouble.Update(s.options.Log, "the API has no token", err)
	if old := s.settings.Swap(next); old != nil && old.credentials != next.credentials {
		s.sessions.close(func(session) bool { return true })
	}
}

// Problems returns the server's own health warnings.
func (s *Server) Problems() []string {
	return append(s.tokenTrouble.Problems(), s.certificateTrouble.Problems()...)
}

// Shutdown stops listening and waits for the requests in flight.
func (s *Server) Shutdown(ctx context.Context) error { return s.http.Shutdown(ctx) }

// serveHealth answers 200 even with warnings: a gateway with a stale list is
// still better than none, so nothing should restart it or route around it.
func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, "ok")
	for _, problem := range s.options.Problems() {
		fmt.Fprintln(w, "warning:", problem)
	}
}
