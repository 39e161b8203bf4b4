package dnsbench

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"phishguard/bench/harness"
)

func (s *suite) measureDelay() error {
	medians, tails := map[*server][]time.Duration{}, map[*server][]time.Duration{}
	for range s.Rounds {
		for _, each := range s.servers {
			if !s.wants(each, "delay") {
				continue
			}
			if err := s.warm(each, s.cached); err != nil {
				return err
			}
			end := time.Now().Add(s.Duration)
			result, err := paced(each.address(plainPort), cycle(s.cached), func() bool { return time.Now().Before(end) })
			if err != nil {
				return err
			}
			each.total.add(result)
			medians[each] = append(medians[each], harness.Median(result.waits))
			tails[each] = append(tails[each], harness.Quantile(result.waits, 0.99))
			s.delays.Set(each.name, "Median", "%d µs", harness.Median(medians[each]).Microseconds())
			s.delays.Set(each.name, "p99", "%d µs", harness.Median(tails[each]).Microseconds())
		}
	}
	return nil
}

// measureReload adds a name to the list, and asks for cached and listed names until it is stopped.
func (s *suite) measureReload(each *server) error {
	if err := s.warm(each, s.cached); err != nil {
		return err
	}
	for _, err := range []error{each.extendList(s.Rig, listedNames, listedNames+1), each.process.ResetPeak(), each.process.Reload()} {
		if err != nil {
			return err
		}
	}
	var took atomic.Int64
	started := time.Now()
	go func() {
		for time.Since(started) < reloadPatience && !each.stops(listedNames) {
			time.Sleep(20 * time.Millisecond)
		}
		took.Store(int64(time.Since(started)))
	}()
	sources, turn := []source{cycle(s.cached), listedSource()}, 0
	result, err := paced(each.address(plainPort), func(buffer []byte) query { turn++; return sources[turn%2](buffer) }, func() bool {
		return took.Load() == 0 || time.Since(started) < time.Duration(took.Load())+s.Duration/2
	})
	if err != nil {
		return err
	}
	if time.Duration(took.Load()) >= reloadPatience {
		return fmt.Errorf("%s did not reload its list", each.name)
	}
	each.total.add(result)
	s.delays.Set(each.name, "Reload", "%.2f s", time.Duration(took.Load()).Seconds())
	s.delays.Set(each.name, "Longest wait", "%d ms", slices.Max(append(result.waits, 0)).Milliseconds())
	s.delays.Set(each.name, "Lost", "%d", result.counts[lost])
	s.delays.Set(each.name, "Let through", "%d", result.counts[leaked])
	s.footprint.Set(each.name, "Peak of a reload", "%.1f", each.process.Usage().Peak)
	return nil
}

// measureScale runs phishguard with other list sizes, and on the load's core as well as its own.
func (s *suite) measureScale() error {
	for _, variant := range []struct {
		name, cores string
		names       int
	}{
		{"phishguard, one name", harness.ServerCore, 1},
		{"phishguard, ten million", harness.ServerCore, 10 * listedNames},
		{"phishguard, two cores", "0,1", listedNames},
	} {
		settings, cached := contestants[0], s.loads()[0]
		if settings.name = variant.name; !s.wants(&settings, cached.name) {
			continue
		}
		each, err := s.start(settings, variant.cores, variant.names)
		if err != nil {
			return err
		}
		if err := s.measure(cached, []*server{each}); err != nil {
			return err
		}
		s.footprint.Set(each.name, "10,000 cached", "%.1f", each.process.Usage().Resident)
		each.process.Stop()
	}
	return nil
}
