// Package admin owns the admin's listener: /healthz and /metrics.
package admin

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"phishguard/internal/config"
	"phishguard/internal/listen"
)

// Options are what a Server depends on.
type Options struct {
	Metrics prometheus.Gatherer
	// Problems returns the health warnings.
	Problems func() []string
	Log      *slog.Logger
}

// Server serves the admin's endpoints.
type Server struct {
	options   Options
	http      *http.Server
	listeners listen.Group[*net.TCPListener]
}

// New returns a server that listens once Prepare's change is committed.
func New(options Options) *Server {
	s := &Server{options: options}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.serveHealth)
	mux.Handle("GET /metrics", promhttp.HandlerFor(options.Metrics, promhttp.HandlerOpts{}))
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	s.listeners.Open = listen.TCP
	s.listeners.Serve = func(listener *net.TCPListener) { _ = s.http.Serve(listener) }
	return s
}

// Prepare opens the listeners of cfg.
func (s *Server) Prepare(change *listen.Change, cfg *config.Config) error {
	return s.listeners.Prepare(change, cfg.Admin.Listen)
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
