package proxy

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/weburl"
	"phishguard/policy"
)

const (
	// A scan lasts only while its page arrives. Past these bounds pages go unscanned.
	maxScans, maxScansPerDevice = 64, 16
	// lateStopSpan outlasts the requests that a cut-off page makes by itself, so
	// that the form's is stopped too.
	lateStopSpan = 5 * time.Minute
	maxLateStops = 1024
)

// scans counts the pages that are being scanned, and remembers those that were
// stopped too late for a warning to take their place.
type scans struct {
	scanned, skipped prometheus.Counter
	// anyLate spares most requests the mutex.
	anyLate atomic.Bool

	mutex    sync.Mutex // guards the rest
	running  int
	byDevice map[policy.Client]int
	late     map[visit]lateStop
}

type visit struct {
	device policy.Client
	host   weburl.Host
}

type lateStop struct {
	seen *policy.Seen
	ends time.Time
}

func newScans(registry prometheus.Registerer) *scans {
	pages := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "phishguard_proxy_pages_total", Help: "Pages that were scanned, or skipped because too many were at once.",
	}, []string{"result"})
	return &scans{
		scanned: pages.WithLabelValues("scanned"), skipped: pages.WithLabelValues("skipped"),
		byDevice: map[policy.Client]int{}, late: map[visit]lateStop{},
	}
}

// begin reports whether there is room for a scan. If so, end must follow.
func (s *scans) begin(client policy.Client) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.running >= maxScans || s.byDevice[client.Device()] >= maxScansPerDevice {
		s.skipped.Inc()
		return false
	}
	s.running++
	s.byDevice[client.Device()]++
	s.scanned.Inc()
	return true
}

func (s *scans) end(client policy.Client) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.running--
	if s.byDevice[client.Device()]--; s.byDevice[client.Device()] == 0 {
		delete(s.byDevice, client.Device())
	}
}

// remember makes the evidence in req count against its device's next requests to its host.
func (s *scans) remember(req *policy.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.late) >= maxLateStops {
		delete(s.late, slices.MinFunc(slices.Collect(maps.Keys(s.late)), func(a, b visit) int { return s.late[a].ends.Compare(s.late[b].ends) }))
	}
	s.late[visit{req.Client.Device(), weburl.Host{Name: req.Host.Name.Clone(), Addr: req.Host.Addr}}] = lateStop{req.Seen, time.Now().Add(lateStopSpan)}
	s.anyLate.Store(true)
}

// recall adds to req what was remembered for it.
func (s *scans) recall(req *policy.Request) {
	if !s.anyLate.Load() {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	req.Seen = s.late[visit{req.Client.Device(), req.Host}].seen
}

func (s *scans) sweep(now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.late, func(_ visit, stop lateStop) bool { return now.After(stop.ends) })
	s.anyLate.Store(len(s.late) > 0)
}
