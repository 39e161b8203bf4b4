// Package rdap owns when sites were registered. It asks their registries over
// RDAP (RFC 9082, 9083 and 9224), in the background and one at a time, and
// remembers the answers. Nothing that calls it ever waits for the network.
package rdap

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/domain"
)

const (
	queueLength = 64
	maxRecords  = 8192
	// pace is the pause after each question. Registries ban those who ask faster.
	pace = time.Second
	// keepAnswer is short enough to notice that a name has lapsed and been taken again.
	keepAnswer = 7 * 24 * time.Hour
	// keepUnknown is for a registry that does not know or does not say.
	keepUnknown = 24 * time.Hour
	keepFailure = 10 * time.Minute
)

// Options are what a Client depends on.
type Options struct {
	// Dial refuses internal addresses. DialTrusted is for the hosts that the admin chose.
	Dial, DialTrusted func(ctx context.Context, network, address string) (net.Conn, error)
	// Bootstrap returns the address of the file that lists the registries, or
	// nothing once the admin has turned RDAP off.
	Bootstrap func() string
	Log       *slog.Logger
	Metrics   prometheus.Registerer
}

// Client is safe for concurrent use. It asks nothing until Run runs.
type Client struct {
	options    Options
	registries *registries
	queue      chan domain.Name
	lookups    *prometheus.CounterVec

	mutex   sync.RWMutex // guards records
	records map[domain.Name]record
}

// record has no creation time for a site that is queued, or whose age is unknown.
type record struct{ created, expires time.Time }

// New returns a client.
func New(options Options) *Client {
	return &Client{
		options: options, registries: newRegistries(options),
		queue: make(chan domain.Name, queueLength), records: map[domain.Name]record{},
		lookups: promauto.With(options.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "phishguard_rdap_lookups_total", Help: "Sites whose age was looked up.",
		}, []string{"result"}),
	}
}

// Created returns when a site was registered, or zero if that is not known yet.
func (c *Client) Created(site domain.Name) time.Time {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.records[site].created
}

// Ask has a site looked up, unless that was done lately or too many are waiting.
func (c *Client) Ask(site domain.Name) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now, known := time.Now(), c.records[site]
	if now.Before(known.expires) || len(c.queue) == cap(c.queue) {
		return
	}
	site = site.Clone()
	c.keep(site, record{known.created, now.Add(keepFailure)})
	c.queue <- site // only this method sends, and it holds the mutex
}

// keep needs the mutex. When the table is full, a record chosen by chance goes.
func (c *Client) keep(site domain.Name, fresh record) {
	if _, known := c.records[site]; !known && len(c.records) >= maxRecords {
		for victim := range c.records {
			delete(c.records, victim)
			break
		}
	}
	c.records[site] = fresh
}

// Run answers what is asked until ctx ends.
func (c *Client) Run(ctx context.Context) {
	for {
		select {
		case site := <-c.queue:
			c.lookUp(ctx, site)
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(pace):
		case <-ctx.Done():
		}
	}
}

func (c *Client) lookUp(ctx context.Context, site domain.Name) {
	bootstrap := c.options.Bootstrap()
	if bootstrap == "" {
		return
	}
	created, err := c.registries.created(ctx, bootstrap, site)
	result, lifetime := "found", keepAnswer
	switch status, _ := errors.AsType[statusError](err); {
	case errors.Is(err, errPaused), status.code == http.StatusTooManyRequests:
		c.lookups.WithLabelValues("limited").Inc()
		return
	case err != nil:
		c.lookups.WithLabelValues("failed").Inc()
		c.options.Log.Debug("no answer over RDAP", "site", site, "error", err)
		return
	case created.IsZero():
		result, lifetime = "unknown", keepUnknown
	}
	c.mutex.Lock()
	c.keep(site, record{created, time.Now().Add(lifetime)})
	c.mutex.Unlock()
	c.lookups.WithLabelValues(result).Inc()
}
