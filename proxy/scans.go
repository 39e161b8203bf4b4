package proxy

import (
	"io"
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
	// A scan lasts only while its page arrives. At these bounds a new page waits
	// for a scan to end or stall, and failing that goes unscanned.
	maxScans, maxScansPerDevice = 64, 16
	// A page has stalled once stallSpan has brought less than stallBytes, which is slower than a modem.
	stallSpan, stallBytes = 2 * time.Second, 4 << 10
	roomPolls             = 40
	// lateStopSpan outlasts the requests that a cut-off page makes by itself, so
	// that the form's is stopped too.
	lateStopSpan = 5 * time.Minute
	maxLateStops = 1024
)

// scans holds the pages that are being scanned, and remembers those that were
// stopped too late for a warning to take their place.
type scans struct {
	scanned, skipped, stalled prometheus.Counter
	// anyLate spares most requests the mutex.
	anyLate atomic.Bool

	mutex   sync.Mutex // guards the rest
	running []*scan    // the oldest first
	late    map[visit]lateStop
}

// scan is the body of a page that is being scanned.
type scan struct {
	io.ReadCloser
	device policy.Client
	// waiting is whether a read is waiting for the origin.
	waiting atomic.Bool
	// advanced is when the last stallBytes were complete, and fresh counts those since.
	advanced atomic.Pointer[time.Time]
	fresh    int
}

func (s *scan) Read(buffer []byte) (int, error) {
	s.waiting.Store(true)
	n, err := s.ReadCloser.Read(buffer)
	s.waiting.Store(false)
	if s.fresh += n; s.fresh >= stallBytes {
		s.fresh = 0
		s.advanced.Store(new(time.Now()))
	}
	return n, err
}

func (s *scan) hasStalled() bool {
	return s.waiting.Load() && time.Since(*s.advanced.Load()) >= stallSpan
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
		Name: "phishguard_proxy_pages_total", Help: "Pages that were scanned, and those skipped or cut off as stalled because too many were at once.",
	}, []string{"result"})
	return &scans{
		scanned: pages.WithLabelValues("scanned"), skipped: pages.WithLabelValues("skipped"), stalled: pages.WithLabelValues("stalled"),
		late: map[visit]lateStop{},
	}
}

// begin returns the scan through which body is to be read, or nil if there is no
// room for one. end must follow.
func (s *scans) begin(client policy.Client, body io.ReadCloser) *scan {
	next := &scan{ReadCloser: body, device: client.Device()}
	for polls := 0; ; polls++ {
		admitted, displaced := s.admit(next)
		if displaced != nil {
			s.stalled.Inc()
			displaced.Close() // its rest must not pass unscanned
		}
		if admitted {
			s.scanned.Inc()
			return next
		}
		if polls == roomPolls {
			s.skipped.Inc()
			return nil
		}
		time.Sleep(stallSpan / roomPolls)
	}
}

// admit makes room, where it must, by displacing the oldest stalled scan: one of
// the same device if there is any.
func (s *scans) admit(next *scan) (admitted bool, displaced *scan) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	own := slices.DeleteFunc(slices.Clone(s.running), func(other *scan) bool { return other.device != next.device })
	if len(own) >= maxScansPerDevice || len(s.running) >= maxScans {
		candidates := own
		if len(own) < maxScansPerDevice {
			candidates = slices.Concat(own, s.running)
		}
		at := slices.IndexFunc(candidates, (*scan).hasStalled)
		if at < 0 {
			return false, nil
		}
		displaced = candidates[at]
		s.remove(displaced)
	}
	next.advanced.Store(new(time.Now()))
	s.running = append(s.running, next)
	return true, displaced
}

func (s *scans) end(ended *scan) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.remove(ended)
}

// remove needs the mutex.
func (s *scans) remove(ended *scan) {
	s.running = slices.DeleteFunc(s.running, func(other *scan) bool { return other == ended })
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
