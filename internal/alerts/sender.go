// Package alerts owns telling people what needs them, by webhook: what an alert
// says, which ones are repeats, and delivery with retries. Raising one never waits.
package alerts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/config"
)

const (
	// An alert about the same thing is held back for this long.
	repeatAfter = time.Hour
	maxSubjects = 2048
	// One infected device must not flood a channel, nor use up what the others may send.
	threatsPerClient = 10
	threatWindow     = 10 * time.Minute
)

// What becomes of an alert.
const (
	sent       = "sent"
	failed     = "failed"
	dropped    = "dropped"
	suppressed = "suppressed"
)

// Dial opens a connection to a webhook.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Sender delivers alerts to the configured webhooks. It is safe for concurrent use.
type Sender struct {
	log     *slog.Logger
	client  *http.Client
	results *prometheus.CounterVec

	mutex   sync.Mutex // guards the rest
	gateway string
	hooks   []*webhook
	// threats counts each client's threat alerts since windowStart.
	threats     map[netip.Addr]int
	windowStart time.Time
}

// NewSender returns a sender with no webhooks.
func NewSender(dial Dial, log *slog.Logger, metrics prometheus.Registerer) *Sender {
	s := &Sender{log: log}
	s.client = &http.Client{
		Transport: &http.Transport{DialContext: dial, IdleConnTimeout: time.Minute}, Timeout: requestTimeout,
		// Following one would turn the POST into a GET, and report success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s.results = promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "phishguard_alerts_total", Help: "Alerts, by what became of them.",
	}, []string{"result"})
	for _, result := range []string{sent, failed, dropped, suppressed} {
		s.results.WithLabelValues(result)
	}
	return s
}

// Configure sets the webhooks. One that is unchanged keeps its queue, and none ends the deliveries.
func (s *Sender) Configure(gateway string, settings []config.Alert) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	old := s.hooks
	s.gateway, s.hooks = gateway, nil
	for _, wanted := range settings {
		if index := slices.IndexFunc(old, func(h *webhook) bool { return reflect.DeepEqual(h.Alert, wanted) }); index >= 0 {
			s.hooks = append(s.hooks, old[index])
			old = slices.Delete(old, index, index+1)
			continue
		}
		address, _ := url.Parse(wanted.URL) // the config has checked it
		ctx, stop := context.WithCancel(context.Background())
		hook := &webhook{Alert: wanted, name: "the webhook at " + address.Host, queue: make(chan *Alert, queueLength), stop: stop}
		s.hooks = append(s.hooks, hook)
		go s.serve(ctx, hook)
	}
	for _, hook := range old {
		hook.stop()
	}
}

// Problems returns a health warning for each webhook whose last delivery failed.
func (s *Sender) Problems() (problems []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, hook := range s.hooks {
		problems = append(problems, hook.trouble.Problems()...)
	}
	return problems
}

// Raise queues an alert for the webhooks that want its kind, unless it is a repeat.
func (s *Sender) Raise(alert Alert) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stamp(&alert)
	alert.subject = string(alert.Kind) + " " + alert.subject
	withinShare := sync.OnceValue(func() bool { return alert.Kind != config.AlertThreat || s.takeShare(alert.Verdict.Asker, alert.Time) })
	for _, hook := range s.hooks {
		switch {
		case !slices.Contains(hook.Events, alert.Kind):
		case alert.Time.Before(hook.quietUntil[alert.subject]):
			s.results.WithLabelValues(suppressed).Inc()
		case !hook.hasRoomFor(&alert):
			s.results.WithLabelValues(dropped).Inc()
		case withinShare():
			hook.enqueue(&alert)
		default:
			s.results.WithLabelValues(suppressed).Inc()
		}
	}
}

func (s *Sender) stamp(alert *Alert) {
	alert.ID, alert.Time, alert.Gateway = rand.Text(), time.Now(), s.gateway
}

func (s *Sender) takeShare(client netip.Addr, now time.Time) bool {
	if now.Sub(s.windowStart) > threatWindow || len(s.threats) >= maxSubjects {
		s.threats, s.windowStart = map[netip.Addr]int{}, now
	}
	s.threats[client]++
	return s.threats[client] <= threatsPerClient
}

// Test sends each webhook a test alert, once, and returns how many there are.
func (s *Sender) Test(ctx context.Context) (count int, err error) {
	alert := &Alert{Kind: "test", Title: "Test alert", Text: "Alerts from phishguard reach you here."}
	s.mutex.Lock()
	s.stamp(alert)
	hooks := slices.Clone(s.hooks)
	s.mutex.Unlock()
	for _, hook := range hooks {
		failure := s.post(ctx, hook, alert)
		hook.trouble.Update(s.log, hook.name+" cannot be reached", failure)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", hook.name, failure))
		}
	}
	return len(hooks), err
}
