package rdap

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/domain"
)

const bootstrapFile = `{"version": "1.0", "services": [
	[["example", "test"], ["http://registry.invalid/rdap/", "https://registry.invalid/rdap/"]],
	[["sub.example", "other"], ["https://second.invalid"]], [["empty"], []]]}`

var registered = time.Date(1999, 12, 29, 10, 0, 0, 0, time.UTC)

// world is IANA and two registries. It stands in for the transport, so that the
// tests can run on a fake clock.
type world struct {
	*Client
	asked     []string
	bootstrap string
	ianaDown  bool
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	w.asked = append(w.asked, r.URL.String())
	reply := httptest.NewRecorder()
	name := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]
	switch label, _, _ := strings.Cut(name, "."); {
	case !strings.Contains(r.Header.Get("Accept"), "application/rdap+json"), label == "dns" && w.ianaDown:
		reply.WriteHeader(http.StatusInternalServerError)
	case label == "dns":
		fmt.Fprint(reply, bootstrapFile)
	case label == "absent":
		reply.WriteHeader(http.StatusNotFound)
	case label == "busy":
		reply.Header().Set("Retry-After", "3600")
		reply.WriteHeader(http.StatusTooManyRequests)
	case label == "moved":
		http.Redirect(reply, r, "https://second.invalid/domain/new.example", http.StatusFound)
	case label == "loop":
		http.Redirect(reply, r, r.URL.String(), http.StatusFound)
	case label == "silent":
		<-r.Context().Done()
		return nil, r.Context().Err()
	case label == "huge":
		fmt.Fprint(reply, strings.Repeat(" ", maxBytes)+`{"events": [{"eventAction": "registration", "eventDate": "1999-12-29T10:00:00Z"}]}`)
	case label == "undated":
		fmt.Fprint(reply, `{"objectClassName": "domain"}`)
	case label == "retaken":
		fmt.Fprint(reply, `{"events": [{"eventAction": "reregistration", "eventDate": "1999-12-29T10:00:00Z"},
			{"eventAction": "registration", "eventDate": "1990-01-01T00:00:00Z"}]}`)
	default:
		_, _ = io.WriteString(reply, `{"objectClassName": "domain", "events": [{"eventAction": "expiration", "eventDate": "2001-01-01T00:00:00Z"},
			{"eventAction": "registration", "eventDate": "1999-12-29T12:00:00.0+02:00"}]}`)
	}
	return reply.Result(), nil
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{bootstrap: "https://iana.invalid/dns.json"}
		w.Client = New(Options{Bootstrap: func() string { return w.bootstrap }, Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry()})
		w.registries.http.Transport = w
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go w.Run(ctx)
		test(t, w)
	})
}

// ask returns the requests that asking about sites leads to.
func (w *world) ask(sites ...domain.Name) []string {
	synctest.Wait()
	w.asked = nil
	for _, site := range sites {
		w.Ask(site)
	}
	time.Sleep(2 * time.Minute)
	synctest.Wait()
	return w.asked
}

func TestAnswers(t *testing.T) {
	for site, known := range map[domain.Name]bool{
		"new.example": true, "moved.example": true, "retaken.example": true, "absent.example": false, "undated.example": false,
		"huge.example": false, "loop.example": false, "silent.example": false, "new.unlisted": false, "new.empty": false,
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.ask(site)
			if got := w.Created(site); got.Equal(registered) != known || got.IsZero() == known {
				t.Errorf("%s was created at %v", site, got)
			}
		})
	}
}

func TestEachSiteIsAskedOnceAtItsOwnRegistry(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sites := []domain.Name{"new.example", "new.example", "new.sub.example", "absent.test"}
		want := []string{"https://iana.invalid/dns.json", "https://registry.invalid/rdap/domain/new.example",
			"https://second.invalid/domain/new.sub.example", "https://registry.invalid/rdap/domain/absent.test"}
		if got := w.ask(sites...); !slices.Equal(got, want) {
			t.Errorf("asked %q", got)
		}
		time.Sleep(time.Hour)
		if got := w.ask(sites...); got != nil {
			t.Errorf("asked again: %q", got)
		}
		time.Sleep(keepAnswer)
		if got := w.ask(sites...); !slices.Equal(got, want) {
			t.Errorf("a week later, asked %q", got)
		}
	})
}

func TestARefusalPausesOnlyThatServerForAsLongAsItSays(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.ask("busy.example")
		time.Sleep(50 * time.Minute)
		if got := w.ask("new.test", "new.other"); !slices.Equal(got, []string{"https://second.invalid/domain/new.other"}) {
			t.Errorf("during the pause, asked %q", got)
		}
		time.Sleep(keepFailure)
		if w.ask("new.test"); !w.Created("new.test").Equal(registered) {
			t.Error("no answer after the pause")
		}
	})
}

func TestTheBootstrapFileIsNotHammeredAndOutlivesAFailure(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.ianaDown = true
		if got := w.ask("a.example", "b.example"); len(got) != 1 {
			t.Errorf("asked %q", got)
		}
		time.Sleep(keepFailure)
		w.ianaDown = false
		w.ask("a.example")
		time.Sleep(keepBootstrap)
		w.ianaDown = true
		if w.ask("c.example"); !w.Created("c.example").Equal(registered) {
			t.Error("the old file was not used")
		}
	})
}

func TestNothingIsAskedOnceItIsTurnedOff(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.bootstrap = ""
		if got := w.ask("new.example"); got != nil {
			t.Errorf("asked %q", got)
		}
	})
}

func TestAFloodNeitherWaitsNorGrows(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		start := time.Now()
		for i := range 2 * maxRecords {
			w.Ask(domain.Name(fmt.Sprintf("silent.%d.example", i)))
		}
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if time.Since(start) > 0 || len(w.records) > queueLength+1 {
			t.Errorf("it took %v and left %d records", time.Since(start), len(w.records))
		}
		for i := range 2 * maxRecords {
			w.keep(domain.Name(fmt.Sprint(i)), record{})
		}
		if len(w.records) != maxRecords {
			t.Errorf("it keeps %d records", len(w.records))
		}
	})
}
