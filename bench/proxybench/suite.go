// Package proxybench measures the proxy beside Squid: requests, tunnels, memory
// for idle tunnels, and inspected HTTPS. Both hold the same list of names, and
// phishguard runs its classifier as well.
package proxybench

import (
	"fmt"
	"slices"
	"time"

	"phishguard/bench/harness"
)

const (
	warmUp      = 300 * time.Millisecond
	idleTunnels = 5000
)

// load is one column of the table.
type load struct {
	name, column, format string
	work                 worker
	workers              int
	// costScale turns seconds of processor time per unit of work into costColumn's unit.
	costScale  float64
	costColumn string
}

var (
	plainLoads = []load{
		{"get", "GET /s", "%.0f", keepAliveGets, clients, 1e6, "µs a GET"},
		{"connect", "CONNECT /s", "%.0f", connects, clients, 1e6, "µs a CONNECT"},
		{"tunnel", "Tunnel GB/s", "%.2f", download, 1, 1e3, "ms a GB"},
		{"tunnels", "8 tunnels GB/s", "%.2f", download, 8, 1e3, "ms a GB in 8"},
	}
	inspectedLoads = []load{
		{"inspected-get", "Inspected GET /s", "%.0f", inspectedGets, clients, 1e6, "µs an inspected GET"},
		{"inspected-connect", "Inspected connections /s", "%.0f", inspectedConnections, clients, 1e6, "µs an inspected connection"},
	}
	starters = []struct {
		name  string
		start starter
	}{{"squid", startSquid}, {"phishguard", startPhishguard}}
)

// suite gathers the results.
type suite struct {
	*harness.Rig
	world              *world
	speed, costs, load harness.Table
}

// Run measures, and prints the tables.
func Run(rig *harness.Rig) error {
	w, err := newWorld(rig)
	if err != nil {
		return err
	}
	defer w.close()
	s := &suite{Rig: rig, world: w}
	s.speed.Title, s.costs.Title = "The proxy on one core", "The proxy's processor time and memory"
	s.load.Title = "How busy the load's core was. Near 100%, the proxy was not the limit"
	defer func() { fmt.Print(&s.speed, &s.costs, &s.load) }()
	for _, l := range plainLoads {
		if err := s.with(l.name, false, func(proxies []*proxy) error { return s.compare(proxies, l) }); err != nil {
			return err
		}
	}
	for _, l := range inspectedLoads {
		if err := s.with(l.name, true, func(proxies []*proxy) error { return s.compare(proxies, l) }); err != nil {
			return err
		}
	}
	return s.with("idle", false, s.holdTunnels)
}

// with starts the proxies afresh for one measurement.
func (s *suite) with(name string, inspect bool, measure func([]*proxy) error) error {
	var proxies []*proxy
	for _, peer := range starters {
		if !s.Wants(peer.name + "/" + name) {
			continue
		}
		p, err := peer.start(s.Rig, s.world, inspect)
		if err != nil {
			return err
		} else if p != nil {
			defer p.Stop()
			proxies = append(proxies, p)
		}
	}
	return measure(proxies)
}

// compare lets the proxies take turns, so that a slow spell of the machine hits all alike.
func (s *suite) compare(proxies []*proxy, l load) error {
	rates, costs, busy := map[*proxy][]float64{}, map[*proxy][]float64{}, map[*proxy][]float64{}
	for _, duration := range append([]time.Duration{warmUp}, slices.Repeat([]time.Duration{s.Duration}, s.Rounds)...) {
		for _, p := range proxies {
			before, ownBefore, began := p.Usage().CPU, harness.OwnUsage().CPU, time.Now()
			done, err := drive(p, l.work, l.workers, duration)
			if err != nil {
				return fmt.Errorf("%s/%s: %w\n%s", p.name, l.name, err, p.Log())
			}
			rates[p] = append(rates[p], done/time.Since(began).Seconds())
			busy[p] = append(busy[p], (harness.OwnUsage().CPU-ownBefore).Seconds()/time.Since(began).Seconds())
			costs[p] = append(costs[p], (p.Usage().CPU-before).Seconds()/done*l.costScale)
		}
	}
	for _, p := range proxies {
		s.speed.Set(p.name, l.column, l.format, harness.Median(rates[p][1:]))
		s.load.Set(p.name, l.column, "%.0f%%", 100*harness.Median(busy[p][1:]))
		s.costs.Set(p.name, l.costColumn, "%.1f", harness.Median(costs[p][1:]))
	}
	if len(proxies) == len(starters) {
		s.speed.Set("ratio", l.column, "%.2f", harness.Median(rates[proxies[1]][1:])/harness.Median(rates[proxies[0]][1:]))
	}
	return nil
}

// holdTunnels measures how much the resident memory grows for each idle tunnel.
func (s *suite) holdTunnels(proxies []*proxy) error {
	for _, p := range proxies {
		growth, err := memoryForTunnels(p)
		if err != nil {
			return fmt.Errorf("%s/idle: %w", p.name, err)
		}
		s.costs.Set(p.name, fmt.Sprintf("KiB an idle tunnel, at %d", idleTunnels), "%.1f", growth*1024/idleTunnels)
	}
	return nil
}

func memoryForTunnels(p *proxy) (mebibytes float64, err error) {
	before := p.Usage().Resident
	for range idleTunnels {
		tunnel, err := p.tunnel(greetPort)
		if err != nil {
			return 0, err
		}
		defer tunnel.Close()
	}
	return p.Usage().Resident - before, nil
}
