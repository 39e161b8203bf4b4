package gateway

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics holds the figures about the daemon as a whole. Each part registers its own.
type metrics struct {
	reloads *prometheus.CounterVec
}

func newMetrics(registry *prometheus.Registry, g *Gateway) *metrics {
	prometheus.WrapRegistererWithPrefix("phishguard_", registry).MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "phishguard_model_age_seconds", Help: "Time since the model in use was trained.",
	}, func() float64 { return time.Since(g.setup.Load().model.Trained()).Seconds() })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "phishguard_health_warnings", Help: "The number of warnings that /healthz lists.",
	}, func() float64 { return float64(len(g.problems())) })
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "phishguard_log_lines_dropped_total", Help: "Lines that standard error was too slow to take.",
	}, func() float64 { return float64(g.log.out.dropped.Load()) })
	m := &metrics{reloads: factory.NewCounterVec(prometheus.CounterOpts{
		Name: "phishguard_reloads_total", Help: "Reloads of the config.",
	}, []string{"result"})}
	m.reloads.WithLabelValues("done")
	m.reloads.WithLabelValues("failed")
	return m
}
