package feeds

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/blocklist/format"
)

func listMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("phishguard_list_"+name, help, append([]string{"list"}, labels...), nil)
}

var (
	entriesMetric  = listMetric("entries", "Entries in force.")
	skippedMetric  = listMetric("skipped", "Entries that could not be used, by cause.", "cause")
	setAsideMetric = listMetric("set_aside", "Entries left out because they would take down a widely used site.")
	ageMetric      = listMetric("age_seconds", "Time since the source last gave or confirmed the copy in use.")
	healthyMetric  = listMetric("healthy", "1 if the list has no problem, else 0.")
)

// collector reads the statuses at each scrape, so a removed list leaves no series behind.
type collector struct{ keeper *Keeper }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{entriesMetric, skippedMetric, setAsideMetric, ageMetric, healthyMetric} {
		out <- metric
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, status := range c.keeper.Statuses() {
		gauge := func(metric *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, append([]string{status.Name}, labels...)...)
		}
		gauge(entriesMetric, float64(status.Entries))
		gauge(setAsideMetric, float64(status.SetAside))
		for cause, count := range status.SkippedBy {
			gauge(skippedMetric, float64(count), format.Cause(cause).String())
		}
		if !status.LastGood.IsZero() {
			gauge(ageMetric, time.Since(status.LastGood).Seconds())
		}
		healthy := 0.0
		if status.Problem == "" {
			healthy = 1
		}
		gauge(healthyMetric, healthy)
	}
}
