// Package dnsbench owns the DNS benchmark: phishguard beside Unbound, dnsmasq
// and dnsdist, each on one core with a million listed names. It checks every reply.
package dnsbench

import (
	"crypto/tls"
	"fmt"
	"slices"
	"time"

	"phishguard/bench/harness"
)

const (
	firstPort = 5310
	// mixClients is how many addresses the mixed load comes from.
	mixClients = 200
	// reloadPatience is more than the slowest reload takes.
	reloadPatience = 30 * time.Second
)

type suite struct {
	*harness.Rig
	servers                         []*server
	nextPort                        uint16
	cached, mixed                   []query
	rates, costs, delays, footprint harness.Table
}

// load is one way of keeping a server as busy as it can be.
type load struct {
	name string
	// warm is asked first, so that it is cached.
	warm       []query
	needStream bool
	run        func(s *server, end time.Time) (tally, error)
}

// Run runs the suite. It fails if phishguard loses a query or gives a wrong reply.
func Run(rig *harness.Rig) error {
	s := &suite{Rig: rig, nextPort: firstPort, cached: plainQueries(cachedKind, cachedNames), mixed: mixedQueries()}
	s.rates.Title = "DNS: right answers a second, in thousands"
	s.costs.Title = "DNS: microseconds of processor time an answer, server / load (how busy the server's core was)"
	s.delays.Title = "DNS: delay at 10,000 queries a second, and a reload at that rate"
	s.footprint.Title = "DNS: start, and resident memory in MiB"
	stopUpstream, err := startUpstream()
	if err != nil {
		return err
	}
	defer stopUpstream()
	defer func() {
		for _, each := range s.servers {
			each.process.Stop()
		}
	}()
	for _, step := range []func() error{func() error { return writeCertificate(rig) }, s.startAll, s.measureAll, s.measureScale} {
		if err := step(); err != nil {
			return err
		}
	}
	fmt.Print(&s.rates, &s.costs, &s.delays, &s.footprint)
	return s.reportReplies()
}

func (s *suite) wants(each *server, what string) bool {
	return s.Wants(each.name+"/"+what) && (!each.isBare || what == "cached")
}

func (s *suite) start(each server, cores string, names int) (*server, error) {
	each.port, s.nextPort = s.nextPort, s.nextPort+ports
	if err := each.start(s.Rig, cores, names); err != nil {
		return nil, err
	}
	s.servers = append(s.servers, &each)
	s.footprint.Set(each.name, "Filtering after", "%.2f s", each.process.StartTime.Seconds())
	return &each, nil
}

func (s *suite) startAll() error {
	names := []string{"delay", "reload"}
	for _, l := range s.loads() {
		names = append(names, l.name)
	}
	for _, each := range contestants {
		wanted := slices.ContainsFunc(names, func(name string) bool { return s.wants(&each, name) })
		if wanted && (each.name == "phishguard" || harness.Installed(each.program)) {
			if _, err := s.start(each, harness.ServerCore, listedNames); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *suite) loads() []load {
	overUDP := func(clients int, newSource func(*server) source) func(*server, time.Time) (tally, error) {
		return func(each *server, end time.Time) (tally, error) {
			return flood(each.address(plainPort), clients, newSource(each), func(int) bool { return time.Now().Before(end) })
		}
	}
	overStreams := func(port uint16, d dialer) func(*server, time.Time) (tally, error) {
		return func(each *server, end time.Time) (tally, error) {
			return d.floodStreams(each.address(port), s.cached, end)
		}
	}
	// The certificate was made a moment ago, for servers in this namespace.
	secure := func(protocols ...string) *tls.Config {
		return &tls.Config{InsecureSkipVerify: true, NextProtos: protocols}
	}
	return []load{
		{"cached", s.cached, false, overUDP(1, func(*server) source { return cycle(s.cached) })},
		{"blocked", nil, false, overUDP(1, func(*server) source { return listedSource() })},
		{"mix", s.mixed, false, overUDP(mixClients, func(each *server) source { return withMisses(cycle(s.mixed), each.misses) })},
		{"miss", nil, false, overUDP(1, func(each *server) source { return each.misses })},
		{"tcp", s.cached, true, overStreams(plainPort, dialer{nil, newFramed})},
		{"dot", s.cached, true, overStreams(tlsPort, dialer{secure(), newFramed})},
		{"doh", s.cached, true, overStreams(httpsPort, dialer{secure("h2"), newPosts})},
	}
}

func (s *suite) measureAll() error {
	memoryAfter := map[string]string{"cached": "10,000 cached", "miss": "After the misses"}
	for _, l := range s.loads() {
		taking := slices.DeleteFunc(slices.Clone(s.servers), func(each *server) bool {
			return !s.wants(each, l.name) || l.needStream && !each.hasStreams
		})
		if err := s.measure(l, taking); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		for _, each := range taking {
			if column, noted := memoryAfter[l.name]; noted {
				s.footprint.Set(each.name, column, "%.1f", each.process.Usage().Resident)
			}
		}
	}
	if err := s.measureDelay(); err != nil {
		return err
	}
	for _, each := range s.servers {
		if each.reloads && s.wants(each, "reload") {
			if err := s.measureReload(each); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *suite) warm(each *server, queries []query) error {
	result, err := flood(each.address(plainPort), 1, cycle(queries), func(sent int) bool { return sent < len(queries) })
	each.total.add(result)
	return err
}

// measure lets the servers take turns, so that a slow spell of the machine hits all alike.
func (s *suite) measure(l load, servers []*server) error {
	type sums struct {
		rates                 []float64
		answers               float64
		server, load, elapsed time.Duration
	}
	all := make([]sums, len(servers))
	for round := range s.Rounds {
		for i, each := range servers {
			if round == 0 {
				if err := s.warm(each, l.warm); err != nil {
					return err
				}
			}
			serverBefore, loadBefore := each.process.Usage().CPU, harness.OwnUsage().CPU
			result, err := l.run(each, time.Now().Add(s.Duration))
			if err != nil {
				return fmt.Errorf("%s: %w", each.name, err)
			}
			each.total.add(result)
			sum, answers := &all[i], float64(result.counts[right])
			sum.rates = append(sum.rates, answers/result.elapsed.Seconds())
			sum.answers, sum.elapsed = sum.answers+answers, sum.elapsed+result.elapsed
			sum.server += each.process.Usage().CPU - serverBefore
			sum.load += harness.OwnUsage().CPU - loadBefore
		}
	}
	for i, sum := range all {
		s.rates.Set(servers[i].name, l.name, "%.1f", harness.Median(sum.rates)/1000)
		s.costs.Set(servers[i].name, l.name, "%.1f / %.1f (%.0f%%)", float64(sum.server.Microseconds())/sum.answers,
			float64(sum.load.Microseconds())/sum.answers, 100*sum.server.Seconds()/sum.elapsed.Seconds())
	}
	return nil
}

func (s *suite) reportReplies() error {
	table := harness.Table{Title: "DNS: every reply of the run"}
	var err error
	for _, each := range s.servers {
		for v, column := range [verdicts]string{"Right", "Stopped by the model", "Let through", "Wrong", "Lost"} {
			table.Set(each.name, column, "%d", each.total.counts[v])
		}
		if counts := each.total.counts; each.program == contestants[0].program && counts[leaked]+counts[wrong]+counts[lost] > 0 {
			err = fmt.Errorf("%s lost queries or gave wrong replies", each.name)
		}
	}
	fmt.Print(&table)
	return err
}
