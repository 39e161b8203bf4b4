// Package events owns what becomes of a verdict after it is carried out: the
// metrics, the log line, and the journal of recent stops that the pages show.
// Recording never waits for the log.
package events

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/policy"
)

// Source is the part of the gateway that saw a request.
type Source uint8

// The sources.
const (
	DNS Source = iota
	Proxy
	Pages
)

func (s Source) String() string { return [...]string{"dns", "proxy", "pages"}[s] }

const (
	// queueLength covers a stall of the log of some seconds at the full rate.
	queueLength = 4096
	// dropReportInterval keeps a flood's own summary from becoming a flood.
	dropReportInterval = 10 * time.Second
	// maxKeptURLBytes bounds what the queue and the journal hold of one URL.
	maxKeptURLBytes = 2048
)

// Event is one warning, block or continue. It owns its memory and never changes.
type Event struct {
	Time    time.Time
	Source  Source
	Request policy.Request
	Verdict policy.Verdict
	// continued is whether the user lifted the warning in Verdict.
	continued bool
}

// lane carries one class of event, so that ads cannot crowd out threats.
type lane struct {
	name       string
	queue      chan *Event
	shares     shares
	dropped    atomic.Uint64
	lastLogged uint64 // dropped at the last report; only Run uses it
}

// Recorder takes verdicts from every goroutine that serves clients.
type Recorder struct {
	Journal Journal

	log              *slog.Logger
	verdicts         [Pages][policy.Block + 1][policy.ByGrant + 1]prometheus.Counter
	continues        prometheus.Counter
	monitored        prometheus.Counter
	urgent, everyday lane
}

// NewRecorder returns a recorder whose lines reach log while Run runs.
func NewRecorder(log *slog.Logger, metrics prometheus.Registerer) *Recorder {
	r := &Recorder{log: log}
	r.urgent.name, r.everyday.name = "urgent", "everyday"
	factory := promauto.With(metrics)
	for _, l := range []*lane{&r.urgent, &r.everyday} {
		l.queue = make(chan *Event, queueLength)
		factory.NewCounterFunc(prometheus.CounterOpts{
			Name: "phishguard_events_dropped_total", ConstLabels: prometheus.Labels{"class": l.name},
			Help: "Verdicts that were counted but not logged, because of a flood or a stalled log.",
		}, func() float64 { return float64(l.dropped.Load()) })
	}
	verdicts := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "phishguard_verdicts_total", Help: "Verdicts, as judged before monitor mode.",
	}, []string{"source", "action", "cause"})
	for source := range Pages {
		for action := range policy.Block + 1 {
			for cause := range policy.ByGrant + 1 {
				if occurs(action, cause) {
					r.verdicts[source][action][cause] = verdicts.WithLabelValues(source.String(), action.String(), cause.String())
				}
			}
		}
	}
	r.monitored = factory.NewCounter(prometheus.CounterOpts{
		Name: "phishguard_monitored_total", Help: "Warnings and blocks that monitor mode let through.",
	})
	r.continues = factory.NewCounter(prometheus.CounterOpts{
		Name: "phishguard_continues_total", Help: "Warnings that a user lifted.",
	})
	return r
}

func occurs(action policy.Action, cause policy.Cause) bool {
	return cause == policy.ByRule || (action != policy.Allow) == (cause == policy.ByList || cause == policy.ByClassifier)
}

// Record takes the final verdict on one request from DNS or Proxy. It keeps
// nothing of req, and allocates only for an event that will be logged.
func (r *Recorder) Record(source Source, req *policy.Request, verdict policy.Verdict) {
	r.verdicts[source][verdict.Judged][verdict.Cause].Inc()
	if verdict.Judged == policy.Allow {
		return
	}
	if verdict.Action == policy.Allow {
		r.monitored.Inc()
	}
	l := &r.everyday
	if isUrgent(verdict) {
		l = &r.urgent
	}
	if !l.shares.take(req.Client.Addr) {
		l.dropped.Add(1)
		return
	}
	event := newEvent(source, req, verdict)
	if verdict.Action != policy.Allow {
		r.Journal.add(event)
	}
	l.send(event)
}

// RecordContinue notes that the client of req lifted the warning in verdict.
func (r *Recorder) RecordContinue(req *policy.Request, verdict policy.Verdict) {
	r.continues.Inc()
	event := newEvent(Pages, req, verdict)
	event.continued = true
	r.urgent.send(event)
}

func isUrgent(verdict policy.Verdict) bool {
	return verdict.IsThreat() || verdict.Judged == policy.Warn
}

func newEvent(source Source, req *policy.Request, verdict policy.Verdict) *Event {
	kept := *req
	if req.URL != nil {
		url := *req.URL
		url.Path, url.Query = url.Path[:min(len(url.Path), maxKeptURLBytes)], url.Query[:min(len(url.Query), maxKeptURLBytes)]
		kept.URL = &url
	}
	return &Event{Time: time.Now(), Source: source, Request: kept.Clone(), Verdict: verdict}
}

func (l *lane) send(event *Event) {
	select {
	case l.queue <- event:
	default:
		l.dropped.Add(1)
	}
}

// Run writes the log until ctx ends, and then writes what is still queued.
func (r *Recorder) Run(ctx context.Context) {
	ticker := time.NewTicker(dropReportInterval)
	defer ticker.Stop()
	for {
		select {
		case event := <-r.urgent.queue:
			r.write(event)
		case event := <-r.everyday.queue:
			r.write(event)
		case <-ticker.C:
			r.reportDrops()
		case <-ctx.Done():
			if len(r.urgent.queue)+len(r.everyday.queue) == 0 {
				r.reportDrops()
				return
			}
		}
	}
}

func (r *Recorder) reportDrops() {
	for _, l := range []*lane{&r.urgent, &r.everyday} {
		if dropped := l.dropped.Load(); dropped != l.lastLogged {
			r.log.Warn("too many verdicts to log each", "class", l.name, "dropped", dropped-l.lastLogged)
			l.lastLogged = dropped
		}
	}
}
