package dnsfilter

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/dnsfilter/upstream"
)

// outcome is how a query was dealt with.
type outcome uint8

const (
	fromCache outcome = iota
	fromStaleCache
	fromUpstream
	fromLocal
	stopped
	failed
	overloaded
	refused
	malformed
	outcomes
)

var outcomeNames = [outcomes]string{"cached", "stale", "upstream", "local", "stopped", "failed", "overloaded", "refused", "malformed"}

type metrics struct {
	queries    [protocols][outcomes]prometheus.Counter
	waits      prometheus.Histogram
	rebindings prometheus.Counter
	prefetches prometheus.Counter
	merged     prometheus.Counter
	panics     prometheus.Counter
	upstreams  *upstream.Metrics
}

func newMetrics(s *Server) *metrics {
	factory := promauto.With(s.options.Metrics)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: "phishguard_dns_" + name + "_total", Help: help})
	}
	m := &metrics{
		waits: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "phishguard_dns_wait_duration_seconds", Help: "How long the queries took that could not be answered at once.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 13),
		}),
		rebindings: counter("rebindings", "Answers from which rebinding protection took private addresses."),
		prefetches: counter("cache_prefetches", "Cached answers that were fetched again shortly before they expired."),
		merged:     counter("merged", "Queries that shared an equal one's trip upstream."),
		panics:     counter("panics", "Queries that met a bug."),
		upstreams:  upstream.NewMetrics(s.options.Metrics),
	}
	queries := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "phishguard_dns_queries_total", Help: "DNS queries, by how they came and how they were dealt with.",
	}, []string{"protocol", "outcome"})
	for p := range protocols {
		for o := range outcomes {
			m.queries[p][o] = queries.WithLabelValues(protocolNames[p], outcomeNames[o])
		}
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "phishguard_dns_cache_bytes", Help: "The bytes of answers in the cache.",
	}, func() float64 {
		if current := s.setup.Load(); current != nil {
			return float64(current.resolver.cache.Used())
		}
		return 0
	})
	return m
}
