package proxy

import (
	"context"
	"log/slog"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	plainRequests, inspectedRequests, tunnels prometheus.Counter
	failures                                  [troubles]prometheus.Counter
	certificateRefusals                       prometheus.Counter
	originSeconds                             prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer, table *clients) *metrics {
	factory := promauto.With(registry)
	forwarded := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "phishguard_proxy_forwarded_total", Help: "Requests and tunnels that went on to their origins.",
	}, []string{"kind"})
	m := &metrics{
		plainRequests:     forwarded.WithLabelValues("http"),
		inspectedRequests: forwarded.WithLabelValues("https"),
		tunnels:           forwarded.WithLabelValues("tunnel"),
		certificateRefusals: factory.NewCounter(prometheus.CounterOpts{
			Name: "phishguard_proxy_certificate_refusals_total", Help: "Handshakes that a client broke off on seeing the gateway's certificate.",
		}),
		originSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "phishguard_proxy_origin_seconds", Help: "Time from forwarding a request to its response's headers.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}),
	}
	failures := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "phishguard_proxy_failures_total", Help: "Connections and requests that failed for another reason than a verdict.",
	}, []string{"reason"})
	for why := range troubles {
		m.failures[why] = failures.WithLabelValues(explanations[why].label)
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "phishguard_proxy_connections", Help: "Open connections from clients, tunnels included.",
	}, func() float64 { return float64(table.count()) })
	return m
}

// serverLog takes net/http's messages. Any client can cause those, so only a
// panic is more than a debug line.
type serverLog struct{ slog.Handler }

func (serverLog) Enabled(context.Context, slog.Level) bool { return true }

func (l serverLog) Handle(ctx context.Context, line slog.Record) error {
	if strings.Contains(line.Message, "panic serving") {
		line.Level = slog.LevelError
	}
	if !l.Handler.Enabled(ctx, line.Level) {
		return nil
	}
	return l.Handler.Handle(ctx, line)
}
