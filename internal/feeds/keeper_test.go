package feeds

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/config"
)

// pipes is a network in memory, as a fake clock cannot wait on real sockets.
type pipes struct {
	// answer returns the handler for the nth dial of a host, or nil for no route.
	answer func(host string, n int) http.HandlerFunc
	mu     sync.Mutex
	dials  map[string][]time.Time
}

func (p *pipes) dial(_ context.Context, _, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	p.mu.Lock()
	handler := p.answer(host, len(p.dials[host]))
	p.dials[host] = append(p.dials[host], time.Now())
	p.mu.Unlock()
	if handler == nil {
		return nil, errors.New("network is unreachable")
	}
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		request, err := http.ReadRequest(bufio.NewReader(server))
		if err != nil {
			return
		}
		recorder := httptest.NewRecorder()
		handler(recorder, request)
		if recorder.Code == stalls {
			_, _ = io.WriteString(server, "HTTP/1.1 200 OK\r\n\r\na.example\n")
			_, _ = io.Copy(io.Discard, server)
			return
		}
		response := recorder.Result()
		defer response.Body.Close()
		_ = response.Write(server)
	}()
	return client, nil
}

// stalls is a status for which pipes starts a list and never ends it.
const stalls = 999

func (p *pipes) times(host string) []time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.dials[host])
}

func feed(host string) config.List {
	return config.List{Name: host, Source: "http://" + host + "/list", Refresh: time.Hour}
}

// running is a Keeper that runs under a fake clock.
type running struct {
	*Keeper
	network *pipes
	cfg     *config.Config
	changes atomic.Int32
}

func run(t *testing.T, answer func(string, int) http.HandlerFunc, lists ...config.List) *running {
	r := &running{network: &pipes{answer: answer, dials: map[string][]time.Time{}}, cfg: &config.Config{CacheDir: t.TempDir(), Lists: lists}}
	r.Keeper = NewKeeper(Options{Dial: r.network.dial, Changed: func() { r.changes.Add(1) }})
	if err := r.Apply(r.cfg, fakeSites{}); err != nil {
		t.Fatal(err)
	}
	var done sync.WaitGroup
	done.Go(func() { r.Run(t.Context()) })
	t.Cleanup(done.Wait)
	synctest.Wait()
	return r
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestTheSchedule(t *testing.T) {
	const second, minute, hour = time.Second, time.Minute, time.Hour
	good, broken := serving("a.example\n"), answering(http.StatusBadGateway)
	for name, c := range map[string]struct {
		answers []http.HandlerFunc
		waits   []time.Duration // after each answer
	}{
		"healthy":            {[]http.HandlerFunc{good, good}, []time.Duration{hour, hour}},
		"no network at boot": {[]http.HandlerFunc{nil, nil, nil, good, nil}, []time.Duration{2 * second, 4 * second, 8 * second, hour, 2 * second}},
		"a failing server": {
			slices.Repeat([]http.HandlerFunc{broken}, 8),
			[]time.Duration{minute, 2 * minute, 4 * minute, 8 * minute, 16 * minute, 32 * minute, hour, hour},
		},
		"Retry-After": {
			[]http.HandlerFunc{
				answering(http.StatusTooManyRequests, "Retry-After", "7200"),
				answering(http.StatusServiceUnavailable, "Date", "Fri, 02 Jan 2026 03:00:00 GMT", "Retry-After", "Fri, 02 Jan 2026 06:00:00 GMT"),
				answering(http.StatusTooManyRequests, "Retry-After", "99999999999999"),
				answering(http.StatusTooManyRequests, "Retry-After", "soon"),
			},
			[]time.Duration{2 * hour, 3 * hour, 24 * hour, 8 * minute},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := run(t, func(_ string, n int) http.HandlerFunc {
					if n < len(c.answers) {
						return c.answers[n]
					}
					return good
				}, feed("feed.test"))
				pass(36 * hour)
				times, jittered := r.network.times("feed.test"), false
				for i, want := range c.waits {
					got := times[i+1].Sub(times[i])
					if jittered = jittered || got != want; got < want || got > want+want/10 {
						t.Errorf("wait %d is %v, want %v to a tenth more", i, got, want)
					}
				}
				if status := r.Statuses()[0]; !jittered || r.changes.Load() != 1 || status.Problem != "" {
					t.Errorf("jittered: %v, %d changes, %+v", jittered, r.changes.Load(), status)
				}
			})
		})
	}
}

func stallingUnless(good string) func(string, int) http.HandlerFunc {
	return func(host string, _ int) http.HandlerFunc {
		if host == good {
			return serving("good.example\n")
		}
		return answering(stalls)
	}
}

func TestAStalledFeedHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := run(t, stallingUnless("good.test"), feed("stalled.test"), feed("good.test"))
		if !blocked(r.Lists(), "good.example") {
			t.Error("the good feed waits")
		}
		pass(stallTimeout)
		if status := r.Statuses()[0]; status.Entries != 0 || !strings.Contains(status.Problem, "nothing arrived") {
			t.Errorf("got %+v", status)
		}
	})
}

func TestAReloadEndsTheDownloadOfAReplacedSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := run(t, stallingUnless("good.test"), feed("stalled.test"))
		r.cfg.Lists[0].Source = feed("good.test").Source
		if err := r.Apply(r.cfg, fakeSites{}); err != nil {
			t.Fatal(err)
		}
		if synctest.Wait(); !blocked(r.Lists(), "good.example") || r.Statuses()[0].Problem != "" {
			t.Errorf("got %+v", r.Statuses())
		}
	})
}

func TestAReloadAsksOnlyFeedsThatMayBeAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handlers := map[string]http.HandlerFunc{
			"good.test": serving("a.example\n"), "broken.test": answering(http.StatusBadGateway),
			"busy.test": answering(http.StatusTooManyRequests, "Retry-After", "600"),
		}
		r := run(t, func(host string, _ int) http.HandlerFunc { return handlers[host] }, feed("good.test"), feed("broken.test"), feed("busy.test"))
		if err := r.Apply(r.cfg, fakeSites{}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		for host, want := range map[string]int{"good.test": 2, "broken.test": 2, "busy.test": 1} {
			if got := len(r.network.times(host)); got != want {
				t.Errorf("%s was asked %d times, want %d", host, got, want)
			}
		}
	})
}

func TestLocalFilesAreRefreshed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := localList(t, "own", "a.example")
		r := run(t, nil, own)
		pass(90 * time.Minute)
		writeFile(t, own.Source, "b.example")
		if pass(time.Hour); r.changes.Load() != 1 || !blocked(r.Lists(), "b.example") {
			t.Errorf("%d changes, %+v", r.changes.Load(), r.Statuses())
		}
		os.Remove(own.Source)
		if pass(2 * time.Hour); !blocked(r.Lists(), "b.example") || !strings.Contains(r.Statuses()[0].Problem, "last good copy") {
			t.Errorf("got %+v", r.Statuses())
		}
	})
}

func TestAFileBeingWrittenIsLeftToSettle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := localList(t, "own", "a.example\n")
		r := run(t, nil, own)
		pass(time.Hour - settleTime/2)
		if err := os.Chtimes(writeFile(t, own.Source, ""), time.Time{}, time.Now()); err != nil {
			t.Fatal(err)
		}
		if pass(settleTime); !blocked(r.Lists(), "a.example") {
			t.Error("the emptied file was read")
		}
		writeFile(t, own.Source, "b.example\n")
		if pass(settleTime); !blocked(r.Lists(), "b.example") {
			t.Error("the finished file was not read")
		}
	})
}

func TestApplyIsAllOrNothingAndKeepsUnchangedLists(t *testing.T) {
	r := newRig(t)
	edited := localList(t, "edited", "a.example")
	r.cfg.Lists = append(r.cfg.Lists, localList(t, "same", "same.example"), edited)
	r.reload()
	r.mustRefresh(serving("feed.example\n"))
	before, written := r.Lists(), stat(t, edited.Source).ModTime()
	// Neither the size nor the time gives this edit away.
	if err := os.Chtimes(writeFile(t, edited.Source, "b.example"), written, written); err != nil {
		t.Fatal(err)
	}
	bad := &config.Config{CacheDir: r.cfg.CacheDir, Lists: []config.List{edited, localList(t, "bad", "<html>")}}
	if err := r.Apply(bad, fakeSites{}); err == nil || !slices.Equal(r.Lists(), before) {
		t.Errorf("a bad reload gave %v and %+v", err, r.Statuses())
	}
	r.reload()
	if after := r.Lists(); !slices.Equal(after[:2], before[:2]) || !blocked(after, "b.example") || blocked(after, "a.example") {
		t.Errorf("got %+v", r.Statuses())
	}
}

func TestMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewPedanticRegistry()
		own := localList(t, "own", "a.example\nb.example\ngithub.com\ncom\n")
		own.Category = config.CategoryPhishing
		cfg := &config.Config{CacheDir: t.TempDir(), Lists: []config.List{own, feed("feed.test")}}
		if err := NewKeeper(Options{Metrics: registry}).Apply(cfg, fakeSites{}); err != nil {
			t.Fatal(err)
		}
		pass(time.Minute)
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]float64{}
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				series := []string{strings.TrimPrefix(family.GetName(), "phishguard_list_")}
				for _, label := range metric.GetLabel() {
					series = append(series, label.GetValue())
				}
				got[strings.Join(series, " ")] = metric.GetGauge().GetValue()
			}
		}
		for series, want := range map[string]float64{
			"entries own": 2, "set_aside own": 1, "skipped suffix own": 1, "age_seconds own": 60, "healthy own": 1, "entries feed.test": 0, "healthy feed.test": 0,
		} {
			if value, found := got[series]; !found || value != want {
				t.Errorf("%s is %v (found: %v), want %v", series, value, found, want)
			}
		}
	})
}
