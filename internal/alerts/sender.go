// Package alerts owns telling people what needs them, by webhook: what an alert
// says, which ones are repeats, and delivery with retries. Raising one never waits.
package alerts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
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
	// quietUntil is when each subject may be raised again.
	quietUntil map[string]time.Time
	// threats counts each client's threat alerts since windowStart.
	threats     map[string]int
	windowStart time.Time
}

// NewSender returns a sender with no webhooks.
func NewSender(dial Dial, log *slog.Logger, metrics prometheus.Registerer) *Sender {
	s := &Sender{log: log, quietUntil: map[string]time.Time{}}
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
	wants := func(hook *webhook) bool { return slices.Contains(hook.Events, alert.Kind) }
	if !slices.ContainsFunc(s.hooks, wants) {
		return
	}
	if s.stamp(&alert); !s.isNews(&alert) {
		s.results.WithLabelValues(suppressed).Inc()
		return
	}
	for _, hook := range s.hooks {
		if !wants(hook) {
			continue
		}
		// Half of a queue is kept for the rarer kinds.
		if waiting := len(hook.queue); waiting == queueLength || waiting >= queueLength/2 && alert.Kind == config.AlertThreat {
			s.results.WithLabelValues(dropped).Inc()
			continue
		}
		hook.queue <- &alert
	}
}

func (s *Sender) stamp(alert *Alert) {
	alert.ID, alert.Time, alert.Gateway = rand.Text(), time.Now(), s.gateway
}

func (s *Sender) isNews(alert *Alert) bool {
	now, subject := alert.Time, string(alert.Kind)+" "+alert.subject
	if now.Before(s.quietUntil[subject]) || alert.Kind == config.AlertThreat && !s.takeShare(alert.Verdict.Client, now) {
		return false
	}
	if len(s.quietUntil) >= maxSubjects {
		maps.DeleteFunc(s.quietUntil, func(_ string, until time.Time) bool { return until.Before(now) })
	}
	if len(s.quietUntil) >= maxSubjects {
		clear(s.quietUntil) // which at worst repeats an alert
	}
	s.quietUntil[subject] = now.Add(repeatAfter)
	return true
}

func (s *Sender) takeShare(client string, now time.Time) bool {
	if now.Sub(s.windowStart) > threatWindow || len(s.threats) >= maxSubjects {
		s.threats, s.windowStart = map[string]int{}, now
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
