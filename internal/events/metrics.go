package events

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/policy"
)

// counters are plain atomics, since the dashboard reads them as well as Prometheus.
type counters struct {
	verdicts                               [Pages][policy.Block + 1][policy.ByGrant + 1]atomic.Uint64
	stopped, threats, monitored, continues atomic.Uint64
}

func (r *Recorder) register(metrics prometheus.Registerer) {
	counter := func(value *atomic.Uint64, name, help string, labels prometheus.Labels) {
		if metrics != nil {
			metrics.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels},
				func() float64 { return float64(value.Load()) }))
		}
	}
	for source := range Pages {
		for action := range policy.Block + 1 {
			for cause := range policy.ByGrant + 1 {
				if occurs(action, cause) {
					counter(&r.counts.verdicts[source][action][cause], "phishguard_verdicts_total", "Verdicts, as judged before monitor mode and pauses.",
						prometheus.Labels{"source": source.String(), "action": action.String(), "cause": cause.String()})
				}
			}
		}
	}
	for class, dropped := range map[string]*atomic.Uint64{
		r.urgent.name: &r.urgent.dropped, r.everyday.name: &r.everyday.dropped, r.allowed.name: &r.allowed.dropped, "visit": &r.visits.dropped,
	} {
		counter(dropped, "phishguard_events_dropped_total",
			"Verdicts that were counted but not logged or remembered, because of a flood or a stalled log.", prometheus.Labels{"class": class})
	}
	counter(&r.counts.threats, "phishguard_threats_total", "Warnings and blocks by the classifier or a phishing list.", nil)
	counter(&r.counts.monitored, "phishguard_monitored_total", "Warnings and blocks that monitor mode or a pause let through.", nil)
	counter(&r.counts.continues, "phishguard_continues_total", "Warnings that a user lifted.", nil)
}

func occurs(action policy.Action, cause policy.Cause) bool {
	return cause == policy.ByRule || (action != policy.Allow) == (cause != policy.NoCause && cause != policy.ByGrant)
}

// Totals returns the counts since the daemon started.
func (r *Recorder) Totals() Counts {
	totals := Counts{Stopped: r.counts.stopped.Load(), Threats: r.counts.threats.Load()}
	for source := range Pages {
		for action := range policy.Block + 1 {
			for cause := range policy.ByGrant + 1 {
				totals.Requests += r.counts.verdicts[source][action][cause].Load()
			}
		}
	}
	return totals
}
