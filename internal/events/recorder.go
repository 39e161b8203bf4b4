// Package events owns what becomes of a verdict after it is carried out: the
// counts, the log line, the journal of recent stops that the pages show, and
// the way to the logbook and the look-back history. Recording never waits for the log.
package events

import (
	"context"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/config"
	"phishguard/internal/lookback"
	"phishguard/policy"
)

// Source is the part of the gateway that saw a request.
type Source uint8

// The sources.
const (
	DNS Source = iota
	Proxy
	Firewall
	Pages
)

func (s Source) String() string { return [...]string{"dns", "proxy", "firewall", "pages"}[s] }

const (
	// queueLength covers a stall of the log of some seconds at the full rate.
	queueLength = 4096
	// dropReportInterval keeps a flood's own summary from becoming a flood.
	dropReportInterval = 10 * time.Second
	clockStep          = 250 * time.Millisecond
	// maxKeptURLBytes bounds what the queue and the journal hold of one URL.
	maxKeptURLBytes = 2048
)

// Event is one verdict or continue. It owns its memory and never changes.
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

// Outlets are where a recorder's findings go, beyond its log and its metrics.
type Outlets struct {
	// Take gets each entry, from one goroutine. It must not block.
	Take func(Entry)
	// DeviceName must not block.
	DeviceName func(netip.Addr, config.MAC) string
	History    *lookback.History
}

// Recorder takes verdicts from every goroutine that serves clients.
type Recorder struct {
	Journal Journal

	log                       *slog.Logger
	outlets                   Outlets
	logsQueries, masksClients atomic.Bool

	started time.Time
	// clock is the time since started. Run advances it, which spares each query a look at the real one.
	clock atomic.Int64

	counts                    counters
	urgent, everyday, allowed lane
	visits                    visitGate
	clients                   clientTable
	activity                  activity
}

// NewRecorder returns a recorder whose lines reach log while Run runs.
func NewRecorder(log *slog.Logger, metrics prometheus.Registerer) *Recorder {
	r := &Recorder{log: log, started: time.Now()}
	r.outlets = Outlets{Take: func(Entry) {}, DeviceName: func(netip.Addr, config.MAC) string { return "" }}
	r.urgent.open("urgent", stopLimits)
	r.everyday.open("everyday", stopLimits)
	r.allowed.open("allowed", queryLimits)
	r.visits.shares.limits = visitLimits
	r.register(metrics)
	return r
}

// Connect sets all the outlets. It is called before the recorder is in use.
func (r *Recorder) Connect(outlets Outlets) { r.outlets = outlets }

// Configure applies the log's settings.
func (r *Recorder) Configure(settings config.Log) {
	r.logsQueries.Store(settings.Queries)
	r.masksClients.Store(settings.MaskClients)
}

// Record takes the final verdict on one request from DNS or Proxy. It keeps
// nothing of req, and allocates only for a new client or an event that will be logged.
func (r *Recorder) Record(source Source, req *policy.Request, verdict policy.Verdict) {
	r.counts.verdicts[source][verdict.Judged][verdict.Cause].Add(1)
	now, clientHash := time.Duration(r.clock.Load()), hashOf(req.Client.Addr)
	client := r.clients.of(&req.Client, clientHash, now)
	client.requests.Add(1)
	if verdict.Action != policy.Block && r.outlets.History != nil && verdict.Policy.LookBack > 0 && !req.Unscored && source != Firewall {
		r.noteVisit(source, req, verdict, clientHash, now)
	}
	l := &r.allowed
	if verdict.Judged != policy.Allow {
		l = r.countStop(client, verdict)
	} else if !r.logsQueries.Load() {
		return
	}
	if !l.shares.take(clientHash, now) {
		l.dropped.Add(1)
		return
	}
	event := newEvent(source, req, verdict)
	if verdict.Action != policy.Allow {
		r.Journal.add(event)
	}
	l.send(event)
}

// countStop returns the lane of a warning or a block.
func (r *Recorder) countStop(client *tally, verdict policy.Verdict) *lane {
	if verdict.Action == policy.Allow {
		r.counts.monitored.Add(1)
	}
	if verdict.IsThreat() {
		r.counts.threats.Add(1)
		client.threats.Add(1)
	} else {
		r.counts.stopped.Add(1)
		client.stopped.Add(1)
	}
	if isUrgent(verdict) {
		return &r.urgent
	}
	return &r.everyday
}

// RecordContinue notes that the client of req lifted the warning in verdict.
func (r *Recorder) RecordContinue(req *policy.Request, verdict policy.Verdict) {
	r.counts.continues.Add(1)
	if r.outlets.History != nil {
		r.outlets.History.Note(req.Client, req.Host, verdict.Policy, lookback.Warned|lookback.Continued)
	}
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

func (l *lane) open(name string, limits limits) {
	l.name, l.queue, l.shares.limits = name, make(chan *Event, queueLength), limits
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
	go r.keepTime(ctx)
	for reports := time.Tick(dropReportInterval); ; {
		select {
		case event := <-r.urgent.queue:
			r.write(event)
		case event := <-r.everyday.queue:
			r.write(event)
		case event := <-r.allowed.queue:
			r.write(event)
		case <-reports:
			r.reportDrops()
		case <-ctx.Done():
			if len(r.urgent.queue)+len(r.everyday.queue)+len(r.allowed.queue) == 0 {
				r.reportDrops()
				return
			}
		}
	}
}

// keepTime runs apart from the log, so that shares are renewed while that stalls.
func (r *Recorder) keepTime(ctx context.Context) {
	for ticks := time.Tick(clockStep); ; {
		select {
		case <-ticks:
			r.clock.Store(int64(time.Since(r.started)))
			r.sampleActivity()
		case <-ctx.Done():
			return
		}
	}
}

func (r *Recorder) reportDrops() {
	for _, l := range []*lane{&r.urgent, &r.everyday, &r.allowed} {
		if dropped := l.dropped.Load(); dropped != l.lastLogged {
			r.log.Warn("too many verdicts to log each", "class", l.name, "dropped", dropped-l.lastLogged)
			l.lastLogged = dropped
		}
	}
}
