package events_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/lookback"
	"phishguard/internal/testkit/judge"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// wired is a recorder with all its outlets.
type wired struct {
	*events.Recorder
	*judge.Bench
	history *lookback.History
	entries []events.Entry
}

func newWired(t testing.TB, settings string) *wired {
	log := slog.New(slog.DiscardHandler)
	name := func(netip.Addr, config.MAC) string { return "laptop" }
	w := &wired{Recorder: events.NewRecorder(log, nil), Bench: judge.New(t, settings)}
	w.history = lookback.New(lookback.Options{DeviceName: name, Log: log})
	w.history.Configure(w.Config)
	w.Configure(w.Config.Log)
	w.Connect(events.Outlets{Take: func(e events.Entry) { w.entries = append(w.entries, e) }, DeviceName: name, History: w.history})
	return w
}

func (w *wired) ask(client, name string) {
	req := judge.Request(client, name)
	req.Client.MAC = config.MAC{2, 0, 0, 0, 0, 1}
	w.Record(events.DNS, req, w.Engine.Decide(req))
}

func (w *wired) drain() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	w.Run(ctx)
}

func TestWhatReachesTheOutlets(t *testing.T) {
	for settings, want := range map[string]string{
		"":                          "block 192.168.1.20 02:00:00:00:00:01 laptop ads.example",
		"log: {mask_clients: true}": "block 192.168.1.0/24   ads.example",
		"log: {queries: true}":      "allow 192.168.1.20 02:00:00:00:00:01 laptop news.example",
	} {
		w := newWired(t, settings)
		w.ask("192.168.1.20", "ads.example")
		w.ask("192.168.1.20", "news.example")
		w.drain()
		var got []string
		for _, e := range w.entries {
			got = append(got, fmt.Sprint(e.Action, " ", e.Client, " ", e.MAC, " ", e.Device, " ", e.Host))
		}
		if all := strings.Join(got, "\n"); !strings.Contains(all, want) || (len(got) == 2) != w.Config.Log.Queries {
			t.Errorf("%q gave:\n%s\nwant %s", settings, all, want)
		}
	}
}

func TestAFloodOfVisitsLeavesOthersTheirShare(t *testing.T) {
	w := newWired(t, "")
	for i := range 20000 {
		w.ask("192.168.1.66", fmt.Sprint("n", i, ".garden.example"))
	}
	w.ask("192.168.1.20", "news.example")
	hosts, _ := w.history.Hosts("default")
	// Two addresses share a slot once in 2,048 runs, so a second one stands by.
	w.ask("192.168.1.21", "news.example")
	if len(hosts) > 2001 || len(w.history.Visits(weburl.Host{Name: "news.example"})) == 0 {
		t.Errorf("%d hosts are remembered, and the quiet devices' visit is lost or the flood unbounded", len(hosts))
	}
}

func TestActivityAndTallies(t *testing.T) {
	w := newWired(t, "")
	synctest.Test(t, func(t *testing.T) {
		for _, name := range []string{"ads.example", "bad.example", "news.example"} {
			w.ask("192.168.1.20", name)
		}
		w.Activity(1, 1)
		time.Sleep(2 * time.Minute)
		w.ask("192.168.1.21", "news.example")
		var got []events.Counts
		for _, period := range w.Activity(4, 1) {
			got = append(got, period.Counts)
		}
		if fmt.Sprint(got) != "[{0 0 0} {3 1 1} {0 0 0} {1 0 0}]" {
			t.Errorf("activity: %v", got)
		}
		time.Sleep(25 * time.Hour)
		if old := w.ActiveMinutes(); len(old) > 0 {
			t.Errorf("a day later there is still %v", old)
		}
	})
	for _, tally := range w.Clients() {
		if got := fmt.Sprint(tally.Client.Addr, tally.Requests, tally.Stopped, tally.Threats); got != "192.168.1.20 3 1 1" && got != "192.168.1.21 1 0 0" {
			t.Errorf("tally: %s", got)
		}
	}
	for i := range 20000 {
		w.ask(netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}).String(), "ads.example")
	}
	if count := len(w.Clients()); count < 3000 || count > 4096 {
		t.Errorf("%d clients are kept", count)
	}
}

// allowedRequests returns more distinct names than the gate's filter holds.
func allowedRequests(w *wired) ([]*policy.Request, policy.Verdict) {
	requests := make([]*policy.Request, 10000)
	for i := range requests {
		requests[i] = &policy.Request{Client: policy.Client{Addr: netip.MustParseAddr("192.168.1.20")}}
		requests[i].Host.Name = domain.Name(fmt.Sprint("www.garden", i, ".example"))
	}
	return requests, w.Engine.Decide(judge.Request("192.168.1.20", "news.example"))
}

func TestRememberingVisitsAllocatesNothing(t *testing.T) {
	w := newWired(t, "")
	requests, verdict := allowedRequests(w)
	// The first run makes the client's tally and the first page. The second has 100 new visits.
	if allocations := testing.AllocsPerRun(1, func() {
		for _, req := range requests[:100] {
			w.Record(events.DNS, req, verdict)
		}
		requests = requests[100:]
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
	if hosts, _ := w.history.Hosts("default"); len(hosts) != 200 {
		t.Errorf("%d hosts are remembered", len(hosts))
	}
}

func BenchmarkRecordAllowed(b *testing.B) {
	w := newWired(b, "")
	go w.Run(b.Context())
	requests, verdict := allowedRequests(w)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		w.Record(events.DNS, requests[i%len(requests)], verdict)
	}
}
