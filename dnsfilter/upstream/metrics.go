package upstream

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/config"
)

// Metrics counts for the upstreams of every group, across reloads.
type Metrics struct {
	seconds  *prometheus.HistogramVec
	failures *prometheus.CounterVec
}

type memberMetrics struct {
	seconds  prometheus.Observer
	failures prometheus.Counter
}

// NewMetrics registers the upstreams' metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory, labels := promauto.With(registry), []string{"upstream"}
	return &Metrics{
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "phishguard_dns_upstream_duration_seconds", Help: "How long each upstream took to answer.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 12),
		}, labels),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "phishguard_dns_upstream_failures_total", Help: "Queries that an upstream refused, lost or answered too late.",
		}, labels),
	}
}

func (m *Metrics) of(upstream config.Upstream) memberMetrics {
	return memberMetrics{m.seconds.WithLabelValues(upstream.String()), m.failures.WithLabelValues(upstream.String())}
}
