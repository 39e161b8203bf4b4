package overrides

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

// Register adds the store's metrics.
func (s *Store) Register(metrics prometheus.Registerer) {
	for _, action := range []Action{Allow, Block, Pause} {
		metrics.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "phishguard_overrides", Help: "Run-time overrides in force.", ConstLabels: prometheus.Labels{"action": string(action)},
		}, func() float64 {
			return float64(len(slices.DeleteFunc(s.InForce(), func(o Override) bool { return o.Action != action })))
		}))
	}
}
